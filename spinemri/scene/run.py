"""One analysis of loaded volumes, in the worker process. A script waits for it; a panel polls it."""

import pickle
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import slicer

from spinemri.analysis.matching import find_image
from spinemri.analysis.parts import Parts
from spinemri.analysis.work import Guidance
from spinemri.canal.norms import Norms
from spinemri.corrections.draft import Draft
from spinemri.corrections.edits import SPINE_PARTS
from spinemri.errors import InputError, writing
from spinemri.geometry import Volume
from spinemri.results.result import level_of
from spinemri.scene.case import Case
from spinemri.scene.studies import SceneStudy
from spinemri.scene.workspace import Workspace

LEVELS = Parts.SEGMENT | Parts.DISCS
_METHODS = dict.fromkeys(SPINE_PARTS, Parts.SEGMENT) | {"cord": Parts.CORD}  # By part; the others are axial levels.
ChosenSlices = Mapping[str, tuple[slicer.vtkMRMLScalarVolumeNode, np.ndarray]]  # By level: a volume and an LPS point.


@dataclass(frozen=True)
class Engine:
    models: str | None = None  # A folder of a site's own.
    device: str = "auto"  # A GPU if torch is installed and has one.

    def warm_up(self, workspace: Workspace) -> None:
        if not workspace.busy:
            workspace.worker.send(vars(self))


class Run:
    """Finds the levels too, if `parts` need them and there are none yet."""

    def __init__(
        self,
        workspace: Workspace,
        images: SceneStudy,
        parts: Parts,
        engine: Engine,
        norms: Norms | None = None,
        slices: ChosenSlices | None = None,
    ) -> None:
        if workspace.busy:
            raise InputError("another analysis is still running")
        self._workspace, self._images, self._only = workspace, images, tuple(slices or ())
        self._volumes = list(dict.fromkeys(images.nodes.values()))
        self.case: Case | None = workspace.case_of(self._volumes)
        self.stage: Parts | None = None  # The method at work.
        self.finished, self._asked, self._norms = False, parts, norms
        if self.case:
            self.case.read_edits()
        self.parts, guidance = _plan(self.case.draft if self.case else Draft(), images, parts, slices or {})
        if self.case and not self.parts:  # The corrected levels were all that was asked for.
            self.case.show_on(images)
            self.finished = True
            return
        with writing("a temporary file"):
            self._scratch = tempfile.TemporaryDirectory(prefix="spinemri-", ignore_cleanup_errors=True)
            self._exchange = Path(self._scratch.name, "exchange")
            self._exchange.write_bytes(pickle.dumps((images.study, self.parts, guidance), pickle.HIGHEST_PROTOCOL))
        self._shift = self.case.draft.edits.shift if self.case else 0
        workspace.set_busy(True)
        workspace.worker.send({"exchange": str(self._exchange), **vars(engine)})

    @property
    def kept(self) -> list[str]:
        """The corrected parts that it would otherwise have replaced."""
        if not self.case or self._only:
            return []
        names = (name for name in self.case.draft.automatic.segmentations if name not in SPINE_PARTS[1:])
        return [
            name
            for name in filter(self.case.draft.edits.touch, names)
            if _METHODS.get(name, Parts.CANAL) in self._asked
        ]

    def wait(self) -> Case:
        try:
            while not self.poll(0.1):
                pass
        finally:
            self.cancel()
        assert self.case
        return self.case

    def poll(self, timeout: float) -> bool:
        """Whether the run is over. The wait is what lets the worker's reader thread run in Slicer."""
        if self.finished:
            return True
        if not all(node.GetScene() for node in self._volumes):
            self.cancel()
            raise InputError("the analysis was stopped, because one of its volumes was removed")
        while (reply := self._workspace.worker.receive(timeout)) and "starting" in reply:
            self.stage = Parts(reply["starting"])
        if reply is None:
            return False
        try:
            if reply:
                raise InputError(reply["cause"])
            result = pickle.loads(self._exchange.read_bytes())
        finally:
            self._finish()
        self.case = self._workspace.case_of(self._volumes) or self._workspace.new_case(self._volumes)
        if self.case.draft.edits.shift != self._shift:
            raise InputError("the levels were renumbered during the analysis: run it again")
        draft = self.case.draft
        draft.norms = self._norms if Parts.CANAL in self._asked else draft.norms
        draft.patient = draft.patient.completed_by(self._images.study.demographics)
        self.case.take(result, self.parts, self._images, self._only)
        return True

    def cancel(self) -> None:
        if not self.finished:
            self._workspace.worker.close()
            self._finish()

    def _finish(self) -> None:
        self.finished = True
        self._scratch.cleanup()
        self._workspace.set_busy(False)


def _plan(draft: Draft, images: SceneStudy, parts: Parts, slices: ChosenSlices) -> tuple[Parts, Guidance]:
    for name, part in draft.automatic.segmentations.items():
        kept = draft.edits.touch(name) and level_of(name) not in slices and _METHODS.get(name, Parts.CANAL) in parts
        if kept and not find_image(part.image.grid, part.image_mean, images.study.series):
            raise InputError(
                f"the corrected {name} lies on a volume that has since been moved, changed or left out: "
                "put the SpineMRI folder under the same transform, or reset it"
            )
    spine = draft.view.outlines("spine") if "spine" in draft.automatic.segmentations else None
    if spine and not draft.edits.touch("spine"):
        current = Parts.SEGMENT not in parts and find_image(spine.image.grid, spine.image_mean, images.study.series)
        spine = spine if current else None
    if spine:
        parts, spine = parts & ~LEVELS, replace(spine, image=Volume.blank(spine.image.grid))
    elif not slices:
        parts |= LEVELS
    chosen = {}
    for level, (node, point) in slices.items():
        if not (series := images.series_of(node)):
            raise InputError("the volume in view is not part of the study")
        chosen[level] = (series.number, point)
    line = draft.edits.centreline
    return parts, Guidance(spine, chosen, line if line is not None and len(line) > 1 else None)
