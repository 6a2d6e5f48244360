"""The report, export, result folders, and stepping through a batch."""

from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import qt
import slicer
from slicer.i18n import tr as _

from spinemri.cohort.batch import SETTINGS
from spinemri.corrections.folders import OtherImagesError
from spinemri.results.dictation import dictation_text
from spinemri.results.folder import REPORT, SUMMARY, is_empty

if TYPE_CHECKING:
    from spinemri.gui.panel import Panel

NEW_FOLDER = "spinemri-result"


class FilesSection:
    def __init__(self, panel: "Panel") -> None:
        self._panel, self._ui, self._logic = panel, panel.common, panel.logic
        ui = self._ui
        panel.on_click(ui.reportButton, self._report)
        panel.on_click(ui.copyButton, self._copy)
        panel.on_click(ui.exportButton, self._export)
        panel.on_click(ui.openButton, self._open)
        panel.on_click(ui.previousButton, lambda: self._step(-1))
        panel.on_click(ui.nextButton, lambda: self._step(1))
        panel.on_click(ui.saveButton, self._save)

    def refresh(self) -> None:
        ui, review = self._ui, self._logic.workspace.review
        for button in (ui.reportButton, ui.copyButton, ui.exportButton):
            button.enabled = bool(self._panel.case and self._panel.case.result.segmentations)
        ui.batchBar.visible = review is not None
        if review:
            ui.batchLabel.text = _("Study {number} of {all}").format(number=review.index + 1, all=len(review.studies))
            ui.batchLabel.toolTip = review.studies[review.index].folder
            ui.previousButton.enabled, ui.nextButton.enabled = review.index > 0, review.index < len(review.studies) - 1
            ui.saveButton.enabled = review.unsaved

    def _report(self) -> None:
        if path := qt.QFileDialog.getSaveFileName(slicer.util.mainWindow(), _("Save the report"), REPORT, "*.html"):
            self._logic.write_report(self._panel.need_case(), path, self._ui.identifyBox.checked)
            self._panel.say(_("The report is saved."))
            qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(path))

    def _copy(self) -> None:
        slicer.app.clipboard().setText(dictation_text(self._panel.need_case().result))
        self._panel.say(_("The text is on the clipboard."))

    def _export(self) -> None:
        if not (folder := _ask_folder(_("Export the result into"))):
            return
        case = self._panel.need_case()
        if not (is_empty(folder) or (folder / SUMMARY).exists()):
            places = (folder / f"{NEW_FOLDER}{f'-{number}' * (number > 1)}" for number in count(1))
            folder = next(filter(is_empty, places))
        if not (is_empty(folder) or slicer.util.confirmOkCancelDisplay(_("Replace the result in that folder?"))):
            return
        self._logic.export(case, folder, True, self._ui.identifyBox.checked, self._ui.dicomBox.checked)
        self._panel.say(_("Exported to {folder}.").format(folder=folder))

    def _open(self) -> None:
        if not (folder := _ask_folder(_("Open a result folder, or the folder of a batch"))):
            return
        if (folder / SETTINGS).exists():
            if root := _ask_folder(_("Choose the folder of studies that the batch was run on")):
                self._logic.review(folder, root)
                self._step(1)
            return
        try:
            self._logic.open(folder)
        except OtherImagesError:
            if not (study := _ask_folder(_("Choose the folder with the study's images"))):
                raise
            self._logic.open(folder, study)
        self._panel.show_study()

    def _step(self, by: int) -> None:
        if review := self._logic.workspace.review:
            try:
                self._logic.getParameterNode().volume = review.step(by).volumes[0]
            finally:
                self._panel.show_study()

    def _save(self) -> None:
        if review := self._logic.workspace.review:
            review.save()
            self.refresh()


def _ask_folder(title: str) -> Path | None:
    return Path(path) if (path := qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), title)) else None
