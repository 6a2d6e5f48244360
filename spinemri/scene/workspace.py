"""The cases of one scene, and the worker that analyses them."""

from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import slicer
from vtkmodules.util.misc import calldata_type
from vtkmodules.util.vtkConstants import VTK_OBJECT

from spinemri.corrections.draft import Draft
from spinemri.corrections.folders import read_draft
from spinemri.errors import InputError
from spinemri.scene import EDITS_ATTRIBUTE
from spinemri.scene.case import Case, Host
from spinemri.scene.mirror import SUFFIX_ATTRIBUTE
from spinemri.scene.nodes import Role
from spinemri.scene.studies import SceneStudy, Volumes, loaded_studies
from spinemri.worker import Worker

if TYPE_CHECKING:
    from spinemri.scene.cohort_review import CohortReview

FOLDER_NAME, RECORD_NAME = "SpineMRI", "SpineMRI record"


class Workspace:
    def __init__(self, scene: slicer.vtkMRMLScene, worker: Worker, host: Host | None = None) -> None:
        self.scene, self.worker, self._host = scene, worker, host or Host()
        self.cases: list[Case] = []
        self.listeners: list[Callable[[], None]] = []
        self.busy = False  # With a run.
        self.review: CohortReview | None = None  # The batch that a reader is stepping through.

        @calldata_type(VTK_OBJECT)
        def on_removing(_scene: slicer.vtkMRMLScene, _event: str, node: slicer.vtkMRMLNode) -> None:
            self._forget(node)

        self._observers = [
            scene.AddObserver(scene.NodeAboutToBeRemovedEvent, on_removing),
            scene.AddObserver(scene.StartCloseEvent, lambda *_: self._on_closing()),
        ]

    def reopen(self) -> None:
        """Brings to life the cases of a scene that has been loaded."""
        known = {case.record for case in self.cases}
        for record in list(self.scene.GetNodesByClass("vtkMRMLTextNode")):
            if record.GetAttribute(EDITS_ATTRIBUTE) and record not in known:
                self.cases.append(Case.reopened(record, self._host, self._tell))
        self._tell()

    def set_busy(self, busy: bool) -> None:
        self.busy = busy
        self._tell()

    def studies(self) -> list[list[slicer.vtkMRMLScalarVolumeNode]]:
        return loaded_studies(self.scene, (case.volumes for case in self.cases))

    def case_of(self, volumes: Volumes) -> Case | None:
        return next((case for case in self.cases if set(case.volumes) & set(volumes)), None)

    def new_case(self, volumes: Volumes, draft: Draft | None = None) -> Case:
        """In a folder beside the volumes."""
        hierarchy = self.scene.GetSubjectHierarchyNode()
        item = hierarchy.GetItemByDataNode(volumes[0])
        parent = hierarchy.GetItemParent(item) if item else hierarchy.GetSceneItemID()
        taken = {case.record.GetAttribute(SUFFIX_ATTRIBUTE) or "" for case in self.cases}
        suffix = next(text for number in count(1) if (text := f" {number}" * (number > 1)) not in taken)
        record = self.scene.AddNewNodeByClass("vtkMRMLTextNode", RECORD_NAME + suffix)
        record.SetAttribute(SUFFIX_ATTRIBUTE, suffix)
        record.SetForceCreateStorageNode(record.CreateStorageNodeNever)
        hierarchy.CreateItem(folder := hierarchy.CreateFolderItem(parent, FOLDER_NAME), record)
        hierarchy.SetItemExpanded(folder, False)
        self.cases.append(case := Case(record, draft or Draft(), self._host, self._tell))
        case.add_volumes(volumes)
        return case

    def open_folder(self, folder: Path, volumes: Volumes) -> Case:
        """A result folder, on the volumes that it was made from. It replaces a result that has no corrections."""
        images = SceneStudy.of(volumes)
        draft = read_draft(folder, images.study)
        if earlier := self.case_of(volumes):
            earlier.read_edits()
            if earlier.draft.edits:
                raise InputError(
                    "this study has corrections in the scene: to open the folder, reset them or close the scene first"
                )
            self.remove(earlier)
        case = self.new_case(volumes, draft)
        case.show_on(images)
        return case

    def remove(self, case: Case) -> None:
        """With its nodes, but not its volumes."""
        hierarchy = self.scene.GetSubjectHierarchyNode()
        folder = hierarchy.GetItemParent(hierarchy.GetItemByDataNode(case.record))
        case.discard_nodes()
        self.scene.RemoveNode(case.record)
        if hierarchy.GetItemName(folder) == FOLDER_NAME and not hierarchy.GetNumberOfItemChildren(folder):
            hierarchy.RemoveItem(folder)

    def close_review(self) -> None:
        """Saves the study in hand."""
        review, self.review = self.review, None
        if review:
            review.save()

    def close(self) -> None:
        """Before the scene is destroyed, which would call observers that are gone."""
        self.close_review()
        self._close_cases()
        for tag in self._observers:
            self.scene.RemoveObserver(tag)

    def _forget(self, node: slicer.vtkMRMLNode) -> None:
        for case in list(self.cases):
            if node is case.record:
                case.close()
                self.cases.remove(case)
                self._tell()
            else:
                case.forget(node)

    def _on_closing(self) -> None:
        """Slicer logs errors if it still has several segmentations when their subject hierarchy has gone."""
        nodes = [node for case in self.cases for (_, role), node in case.nodes().items() if role == Role.SEGMENTS]
        self.close_review()
        self._close_cases()
        for node in reversed(nodes):
            self.scene.RemoveNode(node)

    def _close_cases(self) -> None:
        while self.cases:
            self.cases.pop().close()
        self._tell()

    def _tell(self) -> None:
        for listener in self.listeners:
            listener()
