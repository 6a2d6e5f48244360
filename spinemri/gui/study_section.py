"""Chooses the study, and the volumes of it that are used."""

from collections.abc import Callable
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from spinemri.gui.logic import ModuleLogic
from spinemri.scene.studies import Volumes


class StudySection:
    def __init__(self, ui: Any, logic: ModuleLogic, chosen: Callable[[], None]) -> None:
        self._ui, self._logic, self._chosen = ui, logic, chosen
        self._studies: list[list[slicer.vtkMRMLScalarVolumeNode]] = []
        self._listed: Volumes = []
        ui.studyBox.connect("activated(int)", self._choose)
        ui.volumeList.connect("itemChanged(QListWidgetItem*)", self._tick)

    def refresh(self) -> None:
        """A study that has just been loaded becomes the chosen one."""
        known = {node for volumes in self._studies for node in volumes}
        self._studies = self._logic.workspace.studies()
        if known and (new := [volumes for volumes in self._studies if not known.intersection(volumes)]):
            self._logic.getParameterNode().volume = new[-1][0]
        box, listing, self._listed = self._ui.studyBox, self._ui.volumeList, self._logic.study()
        box.clear()
        box.addItems([_title(volumes) for volumes in self._studies] or [_("Load a lumbar MRI")])
        box.setCurrentIndex(self._studies.index(self._listed) if self._listed else 0)
        used, was_blocked = self._logic.volumes(), listing.blockSignals(True)
        listing.clear()
        for node in self._listed:
            listing.addItem(item := qt.QListWidgetItem(node.GetName()))
            item.setCheckState(qt.Qt.Checked if node in used else qt.Qt.Unchecked)
        listing.blockSignals(was_blocked)
        self._count()

    def _count(self) -> None:
        self._ui.volumesSection.title = _("Volumes: {used} of {all}").format(
            used=len(self._logic.volumes()), all=len(self._listed)
        )

    def _choose(self, index: int) -> None:
        if self._studies:
            self._logic.getParameterNode().volume = self._studies[index][0]
            self.refresh()
            self._chosen()

    def _tick(self, item: qt.QListWidgetItem) -> None:
        parameters, node = self._logic.getParameterNode(), self._listed[self._ui.volumeList.row(item)]
        others = [other for other in parameters.leftOut if other and other is not node]
        parameters.leftOut = others if item.checkState() == qt.Qt.Checked else [*others, node]
        self._count()


def _title(volumes: Volumes) -> str:
    """The names of the patient and study that hold them, or else that of the first."""
    hierarchy, names = slicer.mrmlScene.GetSubjectHierarchyNode(), list[str]()
    item = hierarchy.GetItemByDataNode(volumes[0])
    while item and (item := hierarchy.GetItemParent(item)) != hierarchy.GetSceneItemID():
        names.insert(0, hierarchy.GetItemName(item))
    return " / ".join(names) or str(volumes[0].GetName())
