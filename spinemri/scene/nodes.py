"""A Result as segmentation, markups and table nodes."""

from dataclasses import dataclass
from enum import StrEnum

import slicer

from spinemri.results.result import Result
from spinemri.scene.markups import write_points
from spinemri.scene.segments import write_segments
from spinemri.scene.tables import write_table

# What a node shows, which outlasts its renaming.
PART_ATTRIBUTE, ROLE_ATTRIBUTE = "SpineMRI.Part", "SpineMRI.Role"


class Role(StrEnum):
    SEGMENTS = "segments"
    LANDMARKS = "landmarks"
    TABLE = "table"
    LEVEL_NAMES = "level names"
    LEFT_FORAMEN = "left foramen"
    RIGHT_FORAMEN = "right foramen"
    AP_DIAMETER = "AP diameter"
    CENTRELINE = "centreline"
    PLOT_DATA = "plot data"
    PLOT = "plot"
    AREA = "area"
    NORMAL_LOW = "normal, 2 SD below"
    NORMAL_HIGH = "normal, 2 SD above"


_CLASSES = {
    Role.SEGMENTS: "Segmentation",
    Role.CENTRELINE: "MarkupsCurve",
    Role.PLOT: "PlotChart",
    **dict.fromkeys((Role.LANDMARKS, Role.LEVEL_NAMES), "MarkupsFiducial"),
    **dict.fromkeys((Role.TABLE, Role.PLOT_DATA), "Table"),
    **dict.fromkeys((Role.LEFT_FORAMEN, Role.RIGHT_FORAMEN, Role.AP_DIAMETER), "MarkupsLine"),
    **dict.fromkeys((Role.AREA, Role.NORMAL_LOW, Role.NORMAL_HIGH), "PlotSeries"),
}


@dataclass(frozen=True)
class ResultNodes:
    segmentations: dict[str, slicer.vtkMRMLSegmentationNode]
    landmarks: dict[str, slicer.vtkMRMLMarkupsFiducialNode]
    tables: dict[str, slicer.vtkMRMLTableNode]


def add_result(result: Result, scene: slicer.vtkMRMLScene) -> ResultNodes:
    """Plain nodes, whose numbers do not follow edits."""
    nodes = ResultNodes({}, {}, {})
    for name, part in result.segmentations.items():
        nodes.segmentations[name] = add_node(scene, name, Role.SEGMENTS)
        write_segments(nodes.segmentations[name], part.labels, part.segments)
    for name, points in result.landmarks.items():
        nodes.landmarks[name] = add_node(scene, name, Role.LANDMARKS)
        write_points(nodes.landmarks[name], list(points.items()))
    for name, table in result.tables.items():
        nodes.tables[name] = add_node(scene, name, Role.TABLE)
        write_table(nodes.tables[name], table)
    return nodes


def add_node(
    scene: slicer.vtkMRMLScene, part: str, role: Role, name: str = "", display: slicer.vtkMRMLDisplayNode | None = None
) -> slicer.vtkMRMLNode:
    """Markups that come with their `display` are drawn once, and only in its views."""
    node = getattr(slicer, f"vtkMRML{_CLASSES[role]}Node")()
    node.SetName(name or scene.GenerateUniqueName(node_name(part, role)))
    node.SetAttribute(PART_ATTRIBUTE, part)
    node.SetAttribute(ROLE_ATTRIBUTE, role.name)
    if display:
        node.SetAndObserveDisplayNodeID(scene.AddNode(display).GetID())
    if node.IsA("vtkMRMLTableNode"):
        node.SetUseColumnTitleAsColumnHeader(True)
    scene.AddNode(node)
    if node.IsA("vtkMRMLDisplayableNode"):
        node.CreateDefaultDisplayNodes()
    return node


def remove_node(node: slicer.vtkMRMLNode) -> None:
    """When a segmentation goes, Slicer's slice controllers move on to another and hide some of its segments."""
    if not (scene := node.GetScene()):
        return
    others = scene.GetNodesByClass("vtkMRMLSegmentationNode") if node.IsA("vtkMRMLSegmentationNode") else ()
    shown = [
        (display, key, display.GetSegmentVisibility(key))
        for other in others
        if other is not node and (display := other.GetDisplayNode())
        for key in other.GetSegmentation().GetSegmentIDs()
    ]
    scene.RemoveNode(node)
    for display, key, visible in shown:
        if display.GetSegmentVisibility(key) != visible:
            display.SetSegmentVisibility(key, visible)


def node_name(part: str, role: Role) -> str:
    return part if role in (Role.SEGMENTS, Role.TABLE) else f"{part} {role}"
