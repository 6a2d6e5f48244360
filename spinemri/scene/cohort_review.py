"""Steps through a batch's studies in a scene, saving the corrections to each."""

from spinemri.canal.norms import Norms
from spinemri.cohort.corrected import BatchFolder
from spinemri.cohort.records import Outcome
from spinemri.errors import InputError
from spinemri.scene.case import Case
from spinemri.scene.studies import add_study
from spinemri.scene.workspace import Workspace


class CohortReview:
    def __init__(self, workspace: Workspace, batch: BatchFolder, norms: Norms | None = None) -> None:
        self._workspace, self._batch, self._norms = workspace, batch, norms
        self.index = -1
        self._case: Case | None = None
        self._saved = 0

    @property
    def studies(self) -> list[Outcome]:
        """Those that need review come first."""
        return self._batch.studies

    @property
    def case(self) -> Case | None:
        return self._case if self._case in self._workspace.cases else None

    @property
    def unsaved(self) -> bool:
        if not self.case:
            return False
        self.case.read_edits()
        return self.case.revision != self._saved

    def step(self, by: int = 1) -> Case:
        return self.open(self.index + by)

    def open(self, index: int) -> Case:
        """Saves the study in hand, and takes it out of the scene."""
        if not 0 <= index < len(self.studies):
            raise InputError(f"the batch has {len(self.studies)} studies, and no more")
        self.save()
        if self.case:
            self._remove(self.case)
        self.index, folder = index, self.studies[index].folder
        study = self._batch.study(folder)
        volumes = add_study(self._workspace.scene, study, folder)
        self._case = case = self._workspace.open_folder(self._batch.output / folder, volumes)
        case.set_norms(self._norms, study.demographics)
        self._saved = case.revision
        return case

    def save(self) -> None:
        if self.case and self.unsaved:
            self._batch.save(self.studies[self.index].folder, self.case.draft)
            self._saved = self.case.revision

    def _remove(self, case: Case) -> None:
        scene, volumes = self._workspace.scene, case.volumes
        hierarchy = scene.GetSubjectHierarchyNode()
        parents = {hierarchy.GetItemParent(hierarchy.GetItemByDataNode(node)) for node in volumes}
        self._workspace.remove(case)
        for node in volumes:
            scene.RemoveNode(node)
        for parent in parents - {hierarchy.GetSceneItemID()}:
            if not hierarchy.GetNumberOfItemChildren(parent):
                hierarchy.RemoveItem(parent)
