"""A Result as segmentation, markups and table nodes."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import slicer
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkBitArray, vtkDoubleArray, vtkStringArray
from vtkmodules.vtkCommonMath import vtkMatrix4x4

from spinemri.geometry import Volume
from spinemri.results.colours import COLOURS
from spinemri.results.result import Result, Segmentation, Table

PART_ATTRIBUTE = "SpineMRI.Part"  # The part's name in the Result, which outlasts a node's renaming.
LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])


@dataclass(frozen=True)
class ResultNodes:
    segmentations: dict[str, slicer.vtkMRMLSegmentationNode]
    landmarks: dict[str, slicer.vtkMRMLMarkupsFiducialNode]
    tables: dict[str, slicer.vtkMRMLTableNode]


def add_result(result: Result, scene: slicer.vtkMRMLScene) -> ResultNodes:
    return ResultNodes(
        {name: _add_segmentation(scene, name, part) for name, part in result.segmentations.items()},
        {name: _add_landmarks(scene, name, part) for name, part in result.landmarks.items()},
        {name: _add_table(scene, name, part) for name, part in result.tables.items()},
    )


def _add_node(scene: slicer.vtkMRMLScene, kind: str, part: str, suffix: str = "") -> slicer.vtkMRMLNode:
    node = scene.AddNewNodeByClass(kind, scene.GenerateUniqueName(part + suffix))
    node.SetAttribute(PART_ATTRIBUTE, part)
    return node


def _add_segmentation(scene: slicer.vtkMRMLScene, name: str, part: Segmentation) -> slicer.vtkMRMLSegmentationNode:
    node = _add_node(scene, "vtkMRMLSegmentationNode", name)
    node.CreateDefaultDisplayNodes()
    labelmap, converter = _labelmap(part.labels), slicer.vtkSegmentationConverter
    segmentation = node.GetSegmentation()
    segmentation.SetConversionParameter(
        converter.GetReferenceImageGeometryParameterName(), converter.SerializeImageGeometry(labelmap)
    )
    for segment_name, value in part.segments.items():
        segment = slicer.vtkSegment()
        segment.SetName(segment_name)
        segment.SetColor([channel / 255 for channel in COLOURS[segment_name]])
        segment.SetLabelValue(value)
        # The segments share one label map, as a single layer.
        segment.AddRepresentation(converter.GetBinaryLabelmapRepresentationName(), labelmap)
        segmentation.AddSegment(segment, segment_name)
    return node


def _labelmap(labels: Volume) -> slicer.vtkOrientedImageData:
    image = slicer.vtkOrientedImageData()
    image.SetDimensions(labels.grid.shape[::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(labels.voxels.ravel(), deep=True))
    ijk_to_ras = vtkMatrix4x4()
    ijk_to_ras.DeepCopy((LPS_TO_RAS @ labels.grid.affine[:, [2, 1, 0, 3]]).ravel())
    image.SetImageToWorldMatrix(ijk_to_ras)
    return image


def _add_landmarks(
    scene: slicer.vtkMRMLScene, name: str, points: Mapping[str, np.ndarray]
) -> slicer.vtkMRMLMarkupsFiducialNode:
    node = _add_node(scene, "vtkMRMLMarkupsFiducialNode", name, " landmarks")
    node.CreateDefaultDisplayNodes()
    for label, point in points.items():
        node.AddControlPoint(LPS_TO_RAS[:3, :3] @ point, label)
    return node


def _add_table(scene: slicer.vtkMRMLScene, name: str, table: Table) -> slicer.vtkMRMLTableNode:
    """A number that could not be measured is NaN: an empty cell in a numeric column would read as zero."""
    node = _add_node(scene, "vtkMRMLTableNode", name)
    node.SetUseColumnTitleAsColumnHeader(True)
    for column in table.columns:
        cells = [row.get(column.key) for row in table.rows]
        if column.kind is float:
            array, values = vtkDoubleArray(), np.array(cells, float).round(column.decimals).tolist()
        elif column.kind is bool:
            array, values = vtkBitArray(), [int(bool(cell)) for cell in cells]
        else:
            array, values = vtkStringArray(), ["" if cell is None else str(cell) for cell in cells]
        array.SetName(column.key)
        for value in values:
            array.InsertNextValue(value)
        node.AddColumn(array)
        node.SetColumnTitle(column.key, column.title)
        node.SetColumnUnitLabel(column.key, column.unit)
        if column.kind is float:
            node.SetColumnNullValue(column.key, "nan")
    return node
