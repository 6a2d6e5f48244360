"""SpineTextSeg: levels, findings and discs."""

import numpy as np
import qt
from slicer.i18n import tr as _

from spinemri.anatomy import CANAL, FINDINGS, LEVELS
from spinemri.corrections.names import head_to_foot
from spinemri.gui import views
from spinemri.gui.layouts import Layout
from spinemri.gui.logic import ModuleLogic
from spinemri.gui.panel import Panel
from spinemri.gui.result_table import AMBER, GREEN, Cell, CellGrid, ResultTable
from spinemri.gui.widgets import fit_to_page, set_text
from spinemri.networks.prompts import CANAL_CHANNEL, FINDING_CHANNELS, LEVEL_CHANNELS, PROMPTS
from spinemri.results.result import Result, Row
from spinemri.results.tables import finding_title
from spinemri.scene.nodes import Role

PROMPT_OF = dict(
    zip(
        (*LEVELS, CANAL, *FINDINGS),
        (*PROMPTS[LEVEL_CHANNELS], PROMPTS[CANAL_CHANNEL], *PROMPTS[FINDING_CHANNELS]),
        strict=True,
    )
)


class SpinePanel(Panel):
    layout = Layout.SPINE

    def __init__(self, logic: ModuleLogic, ui_path: str) -> None:
        super().__init__(logic, ui_path)
        ui = self.ui
        headings = {
            "level": _("Disc"),
            "front_height_mm": _("Front\nmm"),
            "middle_height_mm": _("Middle\nmm"),
            "back_height_mm": _("Back\nmm"),
            "relative_signal": _("Signal\n/ CSF"),
            "slip_mm": _("Slip\nmm"),
            "pfirrmann": _("Pfirr-\nmann"),
        }
        self.discs, self.cascade = (
            ResultTable(table, headings, lambda row: self._go_to(str(row["level"])))
            for table in (ui.discTable, ui.cascadeTable)
        )
        self.findings = CellGrid(ui.findingTable, self._pick_finding)
        self._levels, self._kinds, self._rows = list[str](), list[str](), dict[tuple[str, str], Row]()
        self._hidden: set[str] = set()
        for prompt in PROMPT_OF.values():
            ui.promptList.addItem(prompt)
        ui.promptList.connect("itemChanged(QListWidgetItem*)", self._tick_prompt)
        fit_to_page(ui.tabs)
        ui.tabs.connect("currentChanged(int)", lambda _index: self.show_parts())
        self.on_click(ui.upButton, lambda: self._renumber(-1))
        self.on_click(ui.downButton, lambda: self._renumber(1))
        self.on_click(ui.numberingBox, lambda: self.need_case().confirm_numbering(ui.numberingBox.checked))
        for button, decision in (
            (ui.confirmButton, "confirmed"),
            (ui.dismissButton, "dismissed"),
            (ui.undecideButton, None),
        ):
            self.on_click(button, lambda decision=decision: self._decide(decision))  # type: ignore[misc]

    def edited_part(self) -> str | None:
        parts = self.case.result.segmentations if self.case else {}
        names = ("discs", "spine") if self.ui.tabs.currentWidget() == self.ui.cascadeTab else ("spine", "discs")
        return next(filter(parts.__contains__, names), None)

    def is_shown(self, part: str, role: Role) -> bool:
        return part == self.edited_part() or (part, self.ui.tabs.currentWidget()) == ("findings", self.ui.findingsTab)

    def go_to_result(self) -> None:
        self.go_to_spine()
        discs = self.need_case().draft.view.discs()
        if discs:
            views.show_nearest_axial(self.logic.volumes(), discs[-min(len(discs), 2)].back)

    def show_parts(self) -> None:
        """A structure or finding is shown if its prompt is ticked."""
        super().show_parts()
        self._hidden = {
            name for name, prompt in PROMPT_OF.items() if prompt in self.logic.getParameterNode().hiddenPrompts
        }
        was_blocked = self.ui.promptList.blockSignals(True)
        for place, name in enumerate(PROMPT_OF):
            self.ui.promptList.item(place).setCheckState(qt.Qt.Unchecked if name in self._hidden else qt.Qt.Checked)
        self.ui.promptList.blockSignals(was_blocked)
        for part in ("spine", "findings"):
            if self.case and (node := self.case.node(part)):
                for key in node.GetSegmentation().GetSegmentIDs():
                    dismissed = self.case.draft.edits.decisions.get(key) == "dismissed"
                    node.GetDisplayNode().SetSegmentVisibility(
                        key, not (dismissed or self._hidden & {key, *key.split()})
                    )
        self.refresh()

    def show_result(self, result: Result) -> None:
        ui, case = self.ui, self.case
        ui.results.visible = bool(result.segmentations.keys() & {"spine", "discs"})
        self.discs.show(result.tables.get("discs"))
        self.cascade.show(case.draft.view.cascade_table() if case else None)
        set_text(ui.discReasons, self.discs.reasons())
        ui.numberingBox.checked = bool(case and case.draft.edits.numbering_checked)
        ui.numberingBox.visible = bool(case and case.draft.numbering_in_doubt and not case.draft.edits.shift)

        rows = result.tables["findings"].rows if "findings" in result.tables else []
        self._rows = {(str(row["level"]), str(row["finding"])): row for row in rows}
        self._levels = sorted({level for level, _finding in self._rows} - self._hidden, key=head_to_foot)
        self._kinds = [finding for finding in FINDINGS if finding not in self._hidden]
        short = {"degeneration": _("Degen-\neration"), "schmorl": _("Schmorl")}
        self.findings.show(
            [Cell(_("Level")), *(Cell(short.get(kind, kind.title()), finding_title(kind)) for kind in self._kinds)],
            [[Cell(level), *(_cell(self._rows.get((level, kind))) for kind in self._kinds)] for level in self._levels],
        )
        self._show_finding()

    def _current_finding(self) -> Row | None:
        row, column = self.ui.findingTable.currentRow(), self.ui.findingTable.currentColumn() - 1
        inside = 0 <= row < len(self._levels) and 0 <= column < len(self._kinds)
        return self._rows.get((self._levels[row], self._kinds[column])) if inside else None

    def _show_finding(self) -> None:
        row = self._current_finding()
        for button in (self.ui.confirmButton, self.ui.dismissButton, self.ui.undecideButton):
            button.enabled = row is not None
        self.ui.findingLabel.text = (
            _describe(row) if row else _("Probabilities; suggestions are amber. Click one to decide.")
        )

    def _pick_finding(self, row: int, _column: int) -> None:
        self._show_finding()
        self._go_to(self._levels[row])

    def _decide(self, decision: str | None) -> None:
        if row := self._current_finding():
            self.need_case().decide(str(row["level"]), str(row["finding"]), decision)
            self.show_parts()

    def _renumber(self, shift: int) -> None:
        self.need_case().renumber(shift)
        self.show_parts()

    def _tick_prompt(self, item: qt.QListWidgetItem) -> None:
        parameters = self.logic.getParameterNode()
        others = [prompt for prompt in parameters.hiddenPrompts if prompt != item.text()]
        parameters.hiddenPrompts = others if item.checkState() == qt.Qt.Checked else [*others, item.text()]
        self.show_parts()

    def _go_to(self, level: str) -> None:
        if (name := self.edited_part()) and level in (part := self.need_case().result.segmentations[name]).segments:
            labels = part.on_image()
            centre = labels.grid.to_patient(np.argwhere(labels.voxels == part.segments[level]).mean(0))
            self.go_to_spine(centre)
            views.show_nearest_axial(self.logic.volumes(), centre)
            self.editor.select(level)


def _describe(row: Row) -> str:
    state = {"confirmed": _("confirmed"), "dismissed": _("dismissed")}.get(str(row["decision"]))
    state = state or (_("suggested") if row["present"] else _("not suggested"))
    text = f"{row['level']} {finding_title(row['finding'])}: {row['probability']:.2f}, {state}."
    return f"{text} ⚠ {row['review']}." if row["review"] else text


def _cell(row: Row | None) -> Cell:
    if not row:
        return Cell("")
    text, tip = f"{row['probability']:.2f}", _describe(row)
    if row["decision"]:
        confirmed = row["decision"] == "confirmed"
        return Cell(f"{text} {'✓' if confirmed else '✗'}", tip, GREEN if confirmed else "", confirmed, not confirmed)
    return Cell(
        text, tip, AMBER if row["present"] else "", bool(row["present"]), bool(row["review"]) and not row["present"]
    )
