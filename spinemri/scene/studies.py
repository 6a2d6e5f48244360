"""Which loaded volumes make a study, and those volumes as a Study."""

import json
import os
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import asdict, dataclass

import slicer

from spinemri.cohort.records import digest
from spinemri.errors import InputError
from spinemri.geometry import Plane, Volume
from spinemri.results.result import Result
from spinemri.scene.volumes import add_volume, local_grid, stacks_of_node
from spinemri.study.series import Contrast, Series, Stack, Study

SERIES_ATTRIBUTE = "SpineMRI.Series"
FOLDER_ATTRIBUTE = "SpineMRI.Folder"  # A digest, since the name may be a patient's.
FILES_ATTRIBUTE = "SpineMRI.Files"  # The DICOM files of a volume that did not come from Slicer's database.

Volumes = Sequence[slicer.vtkMRMLScalarVolumeNode]


@dataclass(frozen=True)
class SeriesTag:
    """What the DICOM headers said. Volumes with equal tags are one series, which Slicer has split by angle."""

    number: int
    uid: str
    contrast: str | None
    localiser: bool
    echo: str = ""  # Tells apart the images that share a series and their positions.
    files: int = 0  # In the whole series.

    def put_on(self, node: slicer.vtkMRMLNode) -> None:
        node.SetAttribute(SERIES_ATTRIBUTE, json.dumps(asdict(self)))

    @classmethod
    def of(cls, node: slicer.vtkMRMLNode) -> "SeriesTag | None":
        return cls(**json.loads(text)) if (text := node.GetAttribute(SERIES_ATTRIBUTE)) else None


@dataclass(frozen=True, eq=False)
class SceneStudy:
    study: Study
    nodes: dict[Stack, slicer.vtkMRMLScalarVolumeNode]

    @classmethod
    def of(cls, volumes: Volumes) -> "SceneStudy":
        if not volumes:
            raise InputError("no volume is loaded: load a lumbar MRI first")
        if not all(map(is_image, volumes)):
            raise InputError("only grey volumes with voxels can be analysed")
        nodes = {stack: node for node in volumes for stack in stacks_of_node(node)}
        groups: dict[Hashable, list[Stack]] = {}
        for stack, node in nodes.items():
            groups.setdefault(SeriesTag.of(node) or stack, []).append(stack)
        loaded = Counter(tag.uid for node in volumes if (tag := SeriesTag.of(node)) for _ in instance_uids(node))
        series = [_series(key, stacks, loaded) for key, stacks in groups.items()]
        return cls(Study(sorted(series, key=lambda item: (not item.number, item.number))), nodes)

    def take_contrasts(self, result: Result) -> None:
        """Where the headers gave none, those that an earlier run saw in the images."""
        seen = {item["series"]: item["contrast"] for item in result.provenance.get("inputs", ())}
        for series in self.study.series:
            if not series.contrast and seen.get(series.number):
                series.contrast, series.contrast_source = Contrast(seen[series.number]), "image"

    def series_of(self, node: slicer.vtkMRMLScalarVolumeNode) -> Series | None:
        return next((item for item in self.study.series if node in map(self.nodes.get, item.stacks)), None)


def _series(tag: Hashable, stacks: list[Stack], loaded: Counter[str]) -> Series:
    if not isinstance(tag, SeriesTag):
        return Series(0, stacks, stacks[0].plane)
    series = Series.of(tag.number, stacks, Contrast(tag.contrast) if tag.contrast else None, tag.localiser, tag.uid)
    if not series.localiser and (absent := tag.files - loaded[tag.uid]) > 0:
        series.review.append(f"{absent} of its {tag.files} images {'is' if absent == 1 else 'are'} not loaded")
    return series


def instance_uids(node: slicer.vtkMRMLNode) -> list[str]:
    return str(node.GetAttribute("DICOM.instanceUIDs") or "").split()


def is_image(node: slicer.vtkMRMLNode) -> bool:
    """Label maps and vector volumes are subclasses."""
    image = node.GetImageData() if node and node.GetClassName() == "vtkMRMLScalarVolumeNode" else None
    return bool(image and image.GetPointData().GetScalars() and image.GetNumberOfScalarComponents() == 1)


def loaded_studies(scene: slicer.vtkMRMLScene, analysed: Iterable[Volumes] = ()) -> list[list[slicer.vtkMRMLNode]]:
    """Volumes under one DICOM study, or from one folder. A sagittal file that came after an analysis starts another."""
    owners = {node: index for index, volumes in enumerate(analysed) for node in volumes}
    places: dict[tuple[int, str | None], list[slicer.vtkMRMLNode]] = {}
    for node in scene.GetNodesByClass("vtkMRMLScalarVolumeNode"):
        if is_image(node) and not node.GetHideFromEditors():
            places.setdefault(_place(node), []).append(node)
    studies: dict[Hashable, list[slicer.vtkMRMLNode]] = {}
    for place, nodes in places.items():
        known = [owners[node] for node in nodes if node in owners]
        same_study = place[1] is None or not any(_is_sagittal(node) for node in nodes if node not in owners)
        for node in nodes:
            studies.setdefault(owners.get(node, known[-1] if known and same_study else place), []).append(node)
    return list(studies.values())


def _place(node: slicer.vtkMRMLNode) -> tuple[int, str | None]:
    """Its parent in the subject hierarchy and, unless that is a study, the folder that it first came from."""
    hierarchy, storage = node.GetScene().GetSubjectHierarchyNode(), node.GetStorageNode()
    parent = hierarchy.GetItemParent(item) if (item := hierarchy.GetItemByDataNode(node)) else 0
    if parent and hierarchy.GetItemLevel(parent) == "Study":
        return parent, None
    if not node.GetAttribute(FOLDER_ATTRIBUTE):
        node.SetAttribute(FOLDER_ATTRIBUTE, digest(os.path.dirname((storage and storage.GetFileName()) or "")))
    return parent, node.GetAttribute(FOLDER_ATTRIBUTE)


def _is_sagittal(node: slicer.vtkMRMLScalarVolumeNode) -> bool:
    stack = Stack.from_volume(Volume.blank(local_grid(node)))
    return stack.plane == Plane.SAGITTAL or stack.can_be_recut


def add_study(scene: slicer.vtkMRMLScene, study: Study, name: str) -> list[slicer.vtkMRMLScalarVolumeNode]:
    """A volume for each stack, at its true pose. Localisers are left out."""
    hierarchy = scene.GetSubjectHierarchyNode()
    volumes = [
        (series, place, stack.sources, stack.volume().reordered(stack.stored_directions))
        for series in study.series
        if not series.localiser
        for place, stack in enumerate(series.stacks, start=1)
    ]
    parent, nodes = hierarchy.CreateStudyItem(hierarchy.GetSceneItemID(), hierarchy.GenerateUniqueItemName(name)), []
    for series, place, sources, volume in volumes:
        title = " ".join(filter(None, (f"{series.number}:", series.plane, series.contrast)))
        title += f" ({place})" if len(series.stacks) > 1 else ""
        nodes.append(node := add_volume(scene, volume, scene.GenerateUniqueName(title)))
        SeriesTag(series.number, series.uid, series.contrast, False).put_on(node)
        node.SetAttribute(FILES_ATTRIBUTE, json.dumps([str(source.path.resolve()) for source in sources.values()]))
        hierarchy.CreateItem(parent, node)
    return nodes
