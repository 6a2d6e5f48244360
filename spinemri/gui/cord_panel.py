"""KSegCord: the cord, the CSF and the conus."""

from itertools import groupby

import numpy as np
import slicer
from slicer.i18n import tr as _

from spinemri.cord.levels import row_point
from spinemri.cord.table import cord_reasons
from spinemri.errors import InputError
from spinemri.geometry import Plane, Volume
from spinemri.gui import views
from spinemri.gui.layouts import Layout
from spinemri.gui.logic import ModuleLogic
from spinemri.gui.panel import Panel
from spinemri.gui.result_table import ResultTable
from spinemri.gui.widgets import fit_to_page, set_text
from spinemri.results.result import Result, Row, Table
from spinemri.results.review import reasons_of, with_reasons
from spinemri.results.summary import conus_text
from spinemri.scene.nodes import Role

CROSS_SECTION_MM = 60.0


class CordPanel(Panel):
    layout = Layout.CORD

    def __init__(self, logic: ModuleLogic, ui_path: str) -> None:
        super().__init__(logic, ui_path)
        ui = self.ui
        sizes = {
            "cord_area_mm2": _("Cord\nmm²"),
            "cord_ap_mm": _("AP\nmm"),
            "cord_transverse_mm": _("Width\nmm"),
            "canal_area_mm2": _("Canal\nmm²"),
        }
        means = {f"level_{key}": title for key, title in sizes.items()} | {"level_cord_area_z": _("Area\nz-score")}
        self.levels = ResultTable(ui.levelTable, {"level": _("Level"), **means}, self._pick)
        self.slices = ResultTable(ui.sliceTable, {"slice": _("Slice"), "level": _("Level"), **sizes}, self._pick)
        fit_to_page(ui.tabs)
        ui.tabs.connect("currentChanged(int)", lambda _index: self.refresh())
        self.on_click(ui.plotButton, self._show_plot)
        self.on_click(ui.conusButton, self._place_conus)
        self.on_click(ui.drawButton, self._draw)
        self.on_click(ui.rerunButton, self._run_from_centreline)

    def edited_part(self) -> str | None:
        draft = self.case.draft if self.case else None
        return "cord" if draft and ("cord" in draft.automatic.segmentations or draft.edits.resettable("cord")) else None

    def is_shown(self, part: str, role: Role) -> bool:
        return part == "cord" or role == Role.LEVEL_NAMES

    def go_to_result(self) -> None:
        result = self.need_case().result
        if not (rows := result.tables["cord"].rows if "cord" in result.tables else []):
            self.go_to_spine()
            return
        if slicer.app.layoutManager().layout == Layout.CORD:
            self._show_plot()
        points = np.array([row_point(row) for row in rows])
        cord = [row for row in rows if row.get("cord_area_mm2")] or rows
        middle = (points.min(0) + points.max(0)) / 2
        middle[0] = np.median([row_point(row)[0] for row in cord])
        self._go_to(row_point(cord[len(cord) // 2]), middle, np.ptp(points[:, 2]) + 30)

    def show_result(self, result: Result) -> None:
        ui, table = self.ui, result.tables.get("cord")
        ui.results.visible = table is not None
        ui.drawButton.enabled = bool(self.logic.workspace.scene.GetNumberOfNodesByClass("vtkMRMLScalarVolumeNode"))
        ui.conusButton.enabled = "cord" not in result.landmarks
        ui.rerunButton.enabled = bool(self.case and self.case.node("cord", Role.CENTRELINE))
        self.levels.show(table and _by_level(table))
        ui.tabs.setTabEnabled(ui.tabs.indexOf(ui.levelsTab), bool(self.levels.rows) or not table)
        self.slices.show(table if ui.tabs.currentWidget() == ui.slicesTab else None)
        if table:
            reasons = cord_reasons(table.rows, result.landmarks.get("cord", {}).get("Conus"))
            set_text(ui.conusLabel, "\n".join([f"{_('Cord')}: {conus_text(result)}.", *(f"⚠ {r}." for r in reasons)]))
        self._show_reasons()

    def _show_reasons(self) -> None:
        table = self.slices if self.ui.tabs.currentWidget() == self.ui.slicesTab else self.levels
        rows = [table.current] if table.current else table.rows
        set_text(
            self.ui.reasonLabel, "\n".join(dict.fromkeys(f"⚠ {text}." for row in rows for text in reasons_of(row)))
        )

    def _pick(self, row: Row) -> None:
        self._show_reasons()
        self._go_to(row_point(row), row_point(row))

    def _go_to(self, point: np.ndarray, sagittal_centre: np.ndarray, height_mm: float | None = None) -> None:
        """Both views show the volume that the cord lies on, along its own axes."""
        case = self.need_case()
        volume, grid = case.source("cord"), case.result.segmentations["cord"].image.grid
        sagittal, axial = (
            Volume.blank(grid).reordered(plane.directions).grid for plane in (Plane.SAGITTAL, Plane.AXIAL)
        )
        views.show_plane(views.SAGITTAL, volume, sagittal, sagittal_centre, height_mm)
        views.show_plane(views.AXIAL, volume, axial, point, CROSS_SECTION_MM)
        views.show_crossing(volume, point)

    def _show_plot(self) -> None:
        if chart := self.need_case().node("cord", Role.PLOT):
            if slicer.app.layoutManager().layout == Layout.CORD:
                view = slicer.mrmlScene.GetSingletonNode("PlotView1", "vtkMRMLPlotViewNode")
                view.SetPlotChartNodeID(chart.GetID())
            else:
                slicer.modules.plots.logic().ShowChartInLayout(chart)

    def _place_conus(self) -> None:
        if node := self.need_case().node("cord", Role.LANDMARKS):
            views.start_placing(node, repeatedly=False)
            self.say(_("Click the tip of the conus."))

    def _draw(self) -> None:
        """Also where no cord was found."""
        if not (volumes := self.logic.volumes()):
            raise InputError(_("no volume is loaded: load a lumbar MRI first"))
        self.case = self.case or self.logic.workspace.new_case(volumes)
        curve = self.case.centreline()
        curve.RemoveAllControlPoints()
        self.show_parts()
        views.start_placing(curve, repeatedly=True)
        self.say(_("Click along the canal, then right-click."))

    def _run_from_centreline(self) -> None:
        case = self.need_case()
        case.read_edits()
        if case.draft.edits.touch("cord"):
            if not slicer.util.confirmOkCancelDisplay(_("Discard your corrections to the cord's outlines and conus?")):
                return
            case.reset("cord", keep_centreline=True)
        self.apply()


def _by_level(table: Table) -> Table:
    """The middle slice of each level, with the reasons and marks of them all."""
    rows = []
    for level, run in groupby(table.rows, key=lambda row: row["level"]):
        members = list(run)
        row = with_reasons(members[len(members) // 2], *(reason for row in members for reason in reasons_of(row)))
        keys = {f"level_{key}" for row in members for key in str(row.get("corrected") or "").split()}
        rows += [row | {"corrected": " ".join(sorted(keys))}] if level else []
    return Table(table.columns, rows)
