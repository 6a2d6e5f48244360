"""SpineCanalMeasure: the canal at each level."""

from functools import partial

import numpy as np
import slicer
from slicer.i18n import tr as _

from spinemri.anatomy import DISCS
from spinemri.canal.landmarks import LANDMARKS
from spinemri.errors import InputError
from spinemri.gui import application, views
from spinemri.gui.elastix import Registration
from spinemri.gui.layouts import Layout
from spinemri.gui.logic import ModuleLogic
from spinemri.gui.panel import Panel
from spinemri.gui.result_table import ResultTable
from spinemri.gui.widgets import set_text
from spinemri.results.result import CANAL_PREFIX, Result, Row, level_of
from spinemri.results.tables import CANAL_CAVEATS
from spinemri.scene.nodes import Role
from spinemri.scene.run import ChosenSlices
from spinemri.study.demographics import Demographics

FIRST_SHOWN = "L4-L5"
SEXES = (None, "F", "M")


class CanalPanel(Panel):
    layout = Layout.CANAL

    def __init__(self, logic: ModuleLogic, ui_path: str) -> None:
        super().__init__(logic, ui_path)
        ui = self.ui
        headings = {
            "level": _("Level"),
            "sac_area_mm2": _("Sac\nmm²"),
            "sac_ap_mm": _("Sac AP\nmm"),
            "ap_diameter_mm": _("Canal\nAP mm"),
            "right_foramen_mm": _("Right\ngap mm"),
            "left_foramen_mm": _("Left\ngap mm"),
            "herniation": _("Herni-\nation"),
            "area_percentile": _("Percen-\ntile"),
        }
        self.table, self.level = ResultTable(ui.canalTable, headings, self._pick), FIRST_SHOWN
        self._patient: Demographics | None = None
        ui.caveatLabel.text = " ".join(CANAL_CAVEATS)
        ui.levelBox.addItems(DISCS)
        ui.levelBox.currentText = FIRST_SHOWN
        self.on_click(ui.contrastBox, lambda: self._go_to_level(move_sagittal=False))
        self.on_click(ui.refineButton, self._refine)
        self.on_click(ui.placeButton, self._place_missing)
        self.on_click(ui.sliceButton, self._measure_in_view)
        self.on_click(ui.nameButton, self._name)
        self.bind_setting(ui.normsPath, application.NORMS, self._use_norms)
        for field in (ui.ageBox, ui.heightBox):
            field.connect("valueChanged(int)", lambda _value: self._patient_typed())
        ui.sexBox.connect("activated(int)", lambda _index: self._patient_typed())

    def apply(self) -> None:
        self._start()

    def edited_part(self) -> str | None:
        name = CANAL_PREFIX + self.level
        return name if self.case and name in self.case.result.segmentations else None

    def is_shown(self, part: str, role: Role) -> bool:
        return part in ("spine", self.edited_part())

    def go_to_result(self) -> None:
        self.go_to_spine()
        measured = [level for name in self.need_case().result.segmentations if (level := level_of(name))]
        self.level = self.level if self.level in measured or not measured else measured[len(measured) // 2]
        self._go_to_level(move_sagittal=False)

    def show_result(self, result: Result) -> None:
        ui = self.ui
        ui.results.visible = "canal" in result.tables
        self.table.show(result.tables.get("canal"))
        levels = [row["level"] for row in self.table.rows]
        self.table.grid.select(levels.index(self.level) if self.level in levels else -1)
        set_text(ui.detailLabel, _details(self.table.current or {}))
        set_text(ui.reasonLabel, self.table.reasons())
        part = self.edited_part()
        ui.refineButton.enabled = ui.nameButton.enabled = part is not None
        ui.placeButton.enabled = part is not None and len(result.landmarks[part]) < len(LANDMARKS)
        self._show_patient()

    def _start(self, slices: ChosenSlices | None = None) -> None:
        elastix = Registration() if self.logic.getParameterNode().useElastix else None
        self.runs.start(partial(self.logic.start, None, slices, elastix or False), elastix.cancel if elastix else None)

    def _pick(self, row: Row) -> None:
        self.level = str(row["level"])
        with slicer.util.RenderBlocker():
            self._go_to_level(move_sagittal=True)

    def _go_to_level(self, move_sagittal: bool) -> None:
        case = self.need_case()
        case.show_level(self.level)
        self.refresh()
        self.show_parts()
        if self.level in DISCS:
            self.ui.levelBox.currentText = self.level
        disc = next((disc for disc in case.draft.view.discs() if disc.level == self.level), None)
        if disc and move_sagittal:
            self.go_to_spine(disc.back)
        if name := self.edited_part():
            points, grid = case.result.landmarks[name], case.result.segmentations[name].image.grid
            centre = points.get("q'", disc.back if disc else grid.centre)
            views.show_plane(views.AXIAL, self._volume_to_show(name, centre), grid, centre, views.AXIAL_VIEW_MM)
        elif disc:
            views.show_nearest_axial(self.logic.volumes(), disc.back)

    def _volume_to_show(self, part: str, point: np.ndarray) -> slicer.vtkMRMLScalarVolumeNode | None:
        source = self.need_case().source(part)
        other = views.nearest_axial([node for node in self.logic.volumes() if node is not source], point)
        self.ui.contrastBox.enabled = other is not None
        return other[0] if other and self.ui.contrastBox.checked else source

    def _refine(self) -> None:
        self.editor.remember()
        self.need_case().refine(self.level)

    def _place_missing(self) -> None:
        """Slicer's place mode fills the unplaced points in their order."""
        case, name = self.need_case(), CANAL_PREFIX + self.level
        first = next(label for label in LANDMARKS if label not in case.result.landmarks[name])
        views.start_placing(case.node(name, Role.LANDMARKS), repeatedly=False)
        self.say(_("Click {landmark} in the axial view.").format(landmark=first))

    def _measure_in_view(self) -> None:
        level, (volume, point) = self.ui.levelBox.currentText, views.in_axial_view()
        if not volume:
            raise InputError(_("show an axial slice in the red view first"))
        edits = self.need_case().draft.edits
        question = _("Discard your corrections to the present slice of {level}?").format(level=level)
        if CANAL_PREFIX + level not in edits.labels | edits.points or slicer.util.confirmOkCancelDisplay(question):
            self.level = level
            self._start(slices={level: (volume, point)})

    def _name(self) -> None:
        self.need_case().name_level(self.level, self.ui.levelBox.currentText)
        self.level = self.ui.levelBox.currentText
        self._go_to_level(move_sagittal=True)

    def _use_norms(self) -> None:
        norms = None
        try:
            norms = application.norms()
        finally:
            for case in self.logic.workspace.cases:
                case.set_norms(norms)

    def _show_patient(self) -> None:
        ui, draft = self.ui, self.case.draft if self.case else None
        patient = draft.patient if draft else Demographics()
        ui.patientFields.enabled = draft is not None
        set_text(ui.normsLabel, "; ".join(draft.norms.doubts(patient)) if draft and draft.norms else "")
        if patient != self._patient:
            self._patient = None  # What follows is not typed.
            ui.ageBox.value, ui.heightBox.value = round(patient.age or 0), round(patient.height_cm or 0)
            ui.sexBox.currentIndex, self._patient = SEXES.index(patient.sex), patient

    def _patient_typed(self) -> None:
        ui = self.ui
        if self._patient and self.case:
            height = ui.heightBox.value if ui.heightBox.value > ui.heightBox.minimum else None
            self._patient = Demographics(ui.ageBox.value or None, SEXES[ui.sexBox.currentIndex], height)
            self.case.set_norms(self.case.draft.norms, self._patient)


def _details(row: Row) -> str:
    """What the table has no room for."""
    texts = {
        "herniation_ratio": _("herniation ratio {herniation_ratio:.2f}"),
        "herniation_side": _("the margin projects {herniation_size_mm:.0f} mm ({herniation_side}, {herniation_zone})"),
        "right_recess_mm": _("right recess {right_recess_mm:.1f} mm"),
        "left_recess_mm": _("left recess {left_recess_mm:.1f} mm"),
        "untilted_area_mm2": _("sac in the disc's plane {untilted_area_mm2:.0f} mm²"),
        "second_area_mm2": _("sac by the second opinion {second_area_mm2:.0f} mm²"),
        "contrast": _("on series {series}, from {contrast}"),
    }
    parts = [text.format_map(row) for key, text in texts.items() if row.get(key) is not None]
    return f"{row['level']}: {', '.join(parts)}." if parts else ""
