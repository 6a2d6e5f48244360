"""One study in a scene: its Draft, kept in step with the nodes that show it. Edit a node, and the numbers follow."""

import json
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict, dataclass

import numpy as np
import slicer

from spinemri.analysis.parts import Parts
from spinemri.canal.norms import Norms
from spinemri.corrections.draft import Draft
from spinemri.corrections.edits import SPINE_PARTS
from spinemri.corrections.folders import find_images
from spinemri.corrections.names import Rename, label_values, shifting
from spinemri.corrections.storage import as_json, automatic_state, edits_state, restored
from spinemri.errors import InputError, reading
from spinemri.geometry import Grid, Volume, transformed
from spinemri.results.result import CANAL_PREFIX, Result
from spinemri.scene import EDITS_ATTRIBUTE
from spinemri.scene.coordinates import placement
from spinemri.scene.derived import centreline
from spinemri.scene.markups import POINT_EVENTS, SAME_POINT_MM, read_points, same_points
from spinemri.scene.mirror import Key, Mirror, referenced
from spinemri.scene.nodes import Role
from spinemri.scene.segments import EDIT_EVENTS, read_labels, world_grid
from spinemri.scene.studies import SceneStudy, Volumes, is_image
from spinemri.study.demographics import Demographics

# On the record. Its text is the automatic result.
PATIENT_ATTRIBUTE, VOLUME = "SpineMRI.Patient", "volume"


@dataclass(frozen=True)
class Host:
    """What a case needs of the application. Without one, edits to segments are taken in when a result is asked for."""

    defer: Callable[[Callable[[], None]], None] = lambda call: None  # Calls once the present burst of events is over.
    without_drawing: Callable[[], AbstractContextManager[object]] = nullcontext


class Case:
    def __init__(self, record: slicer.vtkMRMLTextNode, draft: Draft, host: Host, changed: Callable[[], None]) -> None:
        self.record, self.draft, self._host, self._changed = record, draft, host, changed
        self.revision = 0  # Counts the changes.
        self._observers: list[tuple[slicer.vtkMRMLNode, int]] = []
        self._unread: set[str] = set()
        self._writing = False
        self._result = Result()
        self._mirror = Mirror(record, self._watch)

    @classmethod
    def reopened(cls, record: slicer.vtkMRMLTextNode, host: Host, changed: Callable[[], None]) -> "Case":
        """From a saved scene. The edited outlines are in its segmentations."""
        with reading("the scene's SpineMRI record"):
            draft = restored(json.loads(record.GetText()), json.loads(record.GetAttribute(EDITS_ATTRIBUTE)))
            draft.patient = Demographics(**json.loads(record.GetAttribute(PATIENT_ATTRIBUTE)))
        case = cls(record, draft, host, changed)
        for name in draft.automatic.segmentations:
            case._read_segments(name)
        if case.volumes:
            case._find_images(SceneStudy.of(case.volumes))
        case._refresh()
        return case

    @property
    def volumes(self) -> list[slicer.vtkMRMLScalarVolumeNode]:
        return list(filter(is_image, referenced(self.record, VOLUME)))

    @property
    def result(self) -> Result:
        """With every correction so far."""
        self.read_edits()
        return self._result

    def node(self, part: str, role: Role | str = Role.SEGMENTS) -> slicer.vtkMRMLNode | None:
        """Such as `node("spine")`, `node("canal-L4-L5", "landmarks")` or `node("canal", "table")`."""
        return self._mirror.nodes.get((part, Role(role)))

    def nodes(self) -> dict[Key, slicer.vtkMRMLNode]:
        return dict(self._mirror.nodes)

    def source(self, part: str) -> slicer.vtkMRMLScalarVolumeNode | None:
        """The volume that a part was drawn on."""
        return self._mirror.source(part)

    def take(self, result: Result, parts: Parts, images: SceneStudy, only: Collection[str] = ()) -> None:
        self.read_edits()
        self.draft.take(result, parts, only)
        self.show_on(images)

    def add_volumes(self, volumes: Volumes) -> None:
        for node in volumes:
            if node not in self.volumes:
                self.record.AddNodeReferenceID(VOLUME, node.GetID())

    def show_on(self, images: SceneStudy) -> None:
        self.add_volumes(list(images.nodes.values()))
        self._find_images(images)
        self._rebuild()

    def show_level(self, level: str) -> None:
        """Gives an axial level its nodes if it has none, as most have not when there are very many."""
        if (name := CANAL_PREFIX + level) in self.draft.automatic.segmentations and not self.node(name):
            self.read_edits()
            self._rebuild(name)

    def decide(self, level: str, finding: str, decision: str | None) -> None:
        """`confirmed`, `dismissed`, or None for undecided."""
        self.draft.decide(level, finding, decision)
        self._refresh("findings")

    def renumber(self, shift: int) -> None:
        """By whole vertebrae: by 1, L4 becomes L5."""
        self._renaming(lambda: self.draft.renumber(shift), shifting(shift))

    def confirm_numbering(self, confirmed: bool = True) -> None:
        self.draft.edits.numbering_checked = confirmed
        self._refresh("spine")

    def name_level(self, old: str, new: str) -> None:
        names = {CANAL_PREFIX + old: CANAL_PREFIX + new}
        self._renaming(lambda: self.draft.name_level(old, new), lambda part: names.get(part, part))

    def refine(self, level: str) -> None:
        """Contour evolution on an axial level's outlines as they stand."""
        self.show_level(level)
        if not self.node(name := CANAL_PREFIX + level):
            raise InputError(f"no slice has been measured as {level}")
        self.read_edits()
        self.draft.refine(name)
        with self._quiet():
            self._mirror.rewrite_segments(name, self.draft.view.outlines(name))
        self._refresh(name)

    def reset(self, part: str, keep_centreline: bool = False) -> None:
        """Discards the corrections to `spine`, `cord` or a `canal-LEVEL`."""
        back = shifting(-self.draft.edits.shift if part in SPINE_PARTS else 0)
        self._renaming(lambda: self.draft.reset(part, keep_centreline), back)

    def set_norms(self, norms: Norms | None, patient: Demographics | None = None) -> None:
        self.draft.norms, self.draft.patient = norms, patient or self.draft.patient
        self._refresh("")

    def centreline(self) -> slicer.vtkMRMLMarkupsCurveNode:
        """Empty, to be drawn, if no cord has been found."""
        self.record.SetText(as_json(automatic_state(self.draft)))
        with self._quiet():
            return self._mirror.add_centreline()

    def read_edits(self) -> None:
        """Takes in what has been done to the segments since the last time."""
        unread, self._unread = self._unread, set()
        for name in unread:
            if self._read_segments(name):
                self._refresh(name)

    def forget(self, node: slicer.vtkMRMLNode) -> None:
        """A node that was deleted. Its corrections stay in the Draft, and the next run shows them again."""
        if not self._writing and (key := self._key(node)):
            self.read_edits()
            del self._mirror.nodes[key]
            self._refresh("")

    def discard_nodes(self) -> None:
        with self._quiet(), self._host.without_drawing():
            for key in reversed(self.nodes()):
                self._mirror.discard(key)

    def close(self) -> None:
        for node, tag in self._observers:
            node.RemoveObserver(tag)
        self._observers, self._unread = [], set()
        self._mirror.watch = lambda _key, _node: None  # With no cycle left, its images are freed at once.

    def _key(self, node: slicer.vtkMRMLNode) -> Key | None:
        return next((key for key, known in self._mirror.nodes.items() if known is node), None)

    def _watch(self, key: Key, node: slicer.vtkMRMLNode) -> None:
        events = {Role.SEGMENTS: EDIT_EVENTS, Role.LANDMARKS: POINT_EVENTS, Role.CENTRELINE: POINT_EVENTS}
        self._observers += [(node, node.AddObserver(event, self._on_event)) for event in events.get(key[1], ())]

    def _on_event(self, node: slicer.vtkMRMLNode, _event: str) -> None:
        if self._writing or not (key := self._key(node)) or not node.GetScene() or node.GetScene().IsClosing():
            return
        if key[1] != Role.SEGMENTS:
            self._read_points(key, node)
        elif key[0] not in self._unread:
            self._unread.add(key[0])
            self._host.defer(self.read_edits)

    def _read_segments(self, name: str) -> bool:
        if not (node := self.node(name)):
            return False
        moved, part = self._follow_transform(name), self.draft.automatic.segmentations[name]
        return self.draft.set_labels(name, read_labels(node, part.labels, label_values(name, part))) or moved

    def _follow_transform(self, name: str) -> bool:
        """A transform, hardened or not, moves a part without correcting it."""
        if not (node := self.node(name)):
            return False
        was, now = self.draft.automatic.segmentations[name].labels.grid, world_grid(node)
        if was.shape != now.shape or np.allclose(was.corners, now.corners, rtol=0, atol=SAME_POINT_MM):
            return False
        part = self.draft.view.outlines(name)

        def differences(grid: Grid) -> int:
            voxels = read_labels(node, Volume(part.labels.voxels, grid), label_values(name, part))
            return int(np.count_nonzero(voxels != part.labels.voxels))

        if differences(was) < differences(now):  # Not moved, but resampled onto another volume of the same shape.
            return False
        self.draft.move(name, now.affine @ np.linalg.inv(was.affine))
        self.record.SetText(as_json(automatic_state(self.draft)))
        return True

    def _read_points(self, key: Key, node: slicer.vtkMRMLMarkupsNode) -> None:
        (name, role), points = key, read_points(node)
        self._follow_transform(name)
        placed, shown = [point for _, point in points if point is not None], self.draft.view.points(name)
        known = centreline(self.draft) if role == Role.CENTRELINE else np.reshape(list(shown.values()), (-1, 3))
        # Hardening moves the points first, and only then takes the transform away.
        if same_points(placed, known) or same_points(placed, transformed(placement(node), known)):
            return
        if role == Role.CENTRELINE:
            self.draft.edits.centreline = np.reshape(placed, (-1, 3))
            self._refresh("")
        elif moved := [(label, point) for label, point in points if not same_points([point], [shown.get(label)])]:
            for label, point in moved:
                self.draft.set_point(name, label, point)
            self._refresh(name)

    @contextmanager
    def _quiet(self) -> Iterator[None]:
        """What the extension writes to a node is no correction."""
        was_writing, self._writing = self._writing, True
        try:
            yield
        finally:
            self._writing = was_writing

    def _renaming(self, change: Callable[[], None], rename: Rename) -> None:
        self.read_edits()
        change()
        with self._quiet():
            self._mirror.rename(rename)
        self._rebuild()

    def _find_images(self, images: SceneStudy) -> None:
        found = find_images(self.draft, images.study)
        self._mirror.sources |= {name: images.nodes[image.stack] for name, image in found.items()}

    def _rebuild(self, also: str | None = None) -> None:
        with self._quiet(), self._host.without_drawing():
            self._mirror.rebuild(self.draft, also)
        self.record.SetText(as_json(automatic_state(self.draft)))
        self._refresh("")

    def _refresh(self, points_of: str | None = None) -> None:
        self._result = self.draft.result
        with self._quiet():
            self._mirror.refresh(self.draft, self._result, points_of)
        shown = [part for part, role in self._mirror.nodes if role == Role.SEGMENTS]
        self.record.SetAttribute(EDITS_ATTRIBUTE, as_json(edits_state(self.draft.edits, shown)))
        self.record.SetAttribute(PATIENT_ATTRIBUTE, json.dumps(asdict(self.draft.patient)))
        self.revision += 1
        self._changed()
