"""Points to and from markups nodes, in the world's LPS."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest

import numpy as np
import slicer

from spinemri.geometry import transformed
from spinemri.scene.coordinates import FLIP, placement

SAME_POINT_MM = 0.01
POINT_EVENTS = (
    slicer.vtkMRMLMarkupsNode.PointModifiedEvent,
    slicer.vtkMRMLMarkupsNode.PointRemovedEvent,
    slicer.vtkMRMLMarkupsNode.PointPositionDefinedEvent,
)

Labelled = tuple[str, np.ndarray | None]  # An empty label leaves it to Slicer. None has not been placed.


def read_points(node: slicer.vtkMRMLMarkupsNode) -> list[Labelled]:
    to_world = placement(node) @ FLIP

    def point(index: int) -> np.ndarray | None:
        placed = node.GetNthControlPointPositionStatus(index) == node.PositionDefined
        return transformed(to_world, tuple(node.GetNthControlPointPositionVector(index))) if placed else None

    return [(node.GetNthControlPointLabel(index), point(index)) for index in range(node.GetNumberOfControlPoints())]


def write_points(node: slicer.vtkMRMLMarkupsNode, points: Sequence[Labelled]) -> None:
    """Touches only those that differ, since one of the others may be under the mouse."""
    present, to_local = read_points(node), np.linalg.inv(placement(node) @ FLIP)
    same_labels = len(present) == len(points) and all(
        label in ("", shown) for (label, _), (shown, _) in zip(points, present, strict=True)
    )
    if same_labels and same_points((point for _, point in present), (point for _, point in points)):
        return
    was_modifying, fixed = node.StartModify(), node.GetFixedNumberOfControlPoints()
    if not same_labels:
        node.SetFixedNumberOfControlPoints(False)
        node.RemoveAllControlPoints()
        for label, _ in points:
            node.AddControlPoint(0, 0, 0, label)
        node.SetFixedNumberOfControlPoints(fixed)
    for index, (_, point) in enumerate(points):
        if same_labels and same_points([point], [present[index][1]]):
            continue
        if point is None:
            node.UnsetNthControlPointPosition(index)
        else:
            node.SetNthControlPointPosition(index, *transformed(to_local, point))
    node.EndModify(was_modifying)


def same_points(first: Iterable[np.ndarray | None], second: Iterable[np.ndarray | None]) -> bool:
    return all(
        one is other if one is None or other is None else np.abs(one - other).max() < SAME_POINT_MM
        for one, other in zip_longest(first, second)
    )
