"""A label map to and from the segments of a segmentation node."""

from collections.abc import Mapping

import numpy as np
import slicer
from scipy import ndimage
from vtkmodules.vtkCommonCore import reference
from vtkmodules.vtkCommonMath import vtkMatrix4x4

from spinemri.geometry import Grid, Volume
from spinemri.results.colours import colour_of
from spinemri.scene.coordinates import fill, grid_of, ijk_to_ras, placement, voxels_of
from spinemri.scene.terminology import CODED, terminology_entry

OURS = "SpineMRI.Segment"  # The name that the extension gave a segment.
_CONVERTER = slicer.vtkSegmentationConverter
_LABELMAP, _GEOMETRY = (
    _CONVERTER.GetBinaryLabelmapRepresentationName(),
    _CONVERTER.GetReferenceImageGeometryParameterName(),
)
EDIT_EVENTS = (
    slicer.vtkSegmentation.SourceRepresentationModified,
    slicer.vtkSegmentation.SegmentAdded,
    slicer.vtkSegmentation.SegmentRemoved,
    slicer.vtkSegmentation.SegmentModified,
    slicer.vtkMRMLTransformableNode.TransformModifiedEvent,
)


def write_segments(node: slicer.vtkMRMLSegmentationNode, labels: Volume, segments: Mapping[str, int]) -> None:
    """`labels` is in world coordinates. The segments share it, as a single layer."""
    segmentation, labelmap = node.GetSegmentation(), slicer.vtkOrientedImageData()
    fill(labelmap, labels.voxels)
    labelmap.SetImageToWorldMatrix(ijk_to_ras(labels.grid.moved(np.linalg.inv(placement(node)))))
    segmentation.SetConversionParameter(_GEOMETRY, _CONVERTER.SerializeImageGeometry(labelmap))
    existing = {name: segment for segment, name in _named(node, segments).items()}
    for name, value in segments.items():
        segment = existing.get(name) or _new_segment(name)
        segment.SetLabelValue(value)
        segment.AddRepresentation(_LABELMAP, labelmap)
        if name not in existing:
            segmentation.AddSegment(segment, name)


def read_labels(node: slicer.vtkMRMLSegmentationNode, automatic: Volume, values: Mapping[str, int]) -> np.ndarray:
    """On the grid of `automatic`. Where segments overlap, the one that was painted over the other wins."""
    grid = automatic.grid.moved(np.linalg.inv(placement(node)))
    tables: dict[slicer.vtkOrientedImageData, dict[int, int]] = {}
    for segment, name in _named(node, values).items():
        if (layer := segment.GetRepresentation(_LABELMAP)) and not layer.IsEmpty():
            tables.setdefault(layer, {})[segment.GetLabelValue()] = values[name]
    labels = np.zeros(grid.shape, np.uint8)
    for layer, table in tables.items():
        voxels = _on_grid(layer, grid)
        filled = np.flatnonzero(voxels)
        lookup = np.zeros(max(int(voxels.max()), *table) + 1, np.uint8)
        lookup[list(table)] = list(table.values())
        new, old = lookup[voxels.flat[filled].astype(int)], labels.flat[filled]
        wins = (new > 0) & ((old == 0) | (new != automatic.voxels.flat[filled]))
        labels.flat[filled[wins]] = new[wins]
    return labels


def has_geometry(node: slicer.vtkMRMLSegmentationNode) -> bool:
    return bool(node.GetSegmentation().GetConversionParameter(_GEOMETRY))


def world_grid(node: slicer.vtkMRMLSegmentationNode) -> Grid:
    """The grid that it was made on, wherever transforms have taken that since."""
    image = slicer.vtkOrientedImageData()
    _CONVERTER.DeserializeImageGeometry(node.GetSegmentation().GetConversionParameter(_GEOMETRY), image, False)
    return _grid(image).moved(placement(node))


def copy_own_segments(
    source: slicer.vtkMRMLSegmentationNode, target: slicer.vtkMRMLSegmentationNode, values: Mapping[str, int]
) -> None:
    for original in own_segments(source, values):
        (segment := slicer.vtkSegment()).DeepCopy(original)
        source.GetBinaryLabelmapRepresentation(
            source.GetSegmentation().GetSegmentIdBySegment(original), mask := slicer.vtkOrientedImageData()
        )
        segment.AddRepresentation(_LABELMAP, mask)  # Its layer may hold other segments too.
        segment.SetLabelValue(1)
        segment.RemoveTag(OURS)
        target.GetSegmentation().AddSegment(segment, "")


def own_segments(node: slicer.vtkMRMLSegmentationNode, values: Mapping[str, int]) -> list[slicer.vtkSegment]:
    """Those that a user gave a name that means nothing to the extension."""

    def is_ours(segment: slicer.vtkSegment) -> bool:
        segment.GetTag(OURS, given := reference(""))
        return segment.GetName() in (*values, given.get())

    return [segment for segment in _segments(node) if not is_ours(segment)]


def _segments(node: slicer.vtkMRMLSegmentationNode) -> list[slicer.vtkSegment]:
    return list(map(node.GetSegmentation().GetSegment, node.GetSegmentation().GetSegmentIDs()))


def _named(node: slicer.vtkMRMLSegmentationNode, known: Mapping[str, int]) -> dict[slicer.vtkSegment, str]:
    """A segment is what its name says."""
    return {segment: segment.GetName() for segment in _segments(node) if segment.GetName() in known}


def _new_segment(name: str) -> slicer.vtkSegment:
    segment = slicer.vtkSegment()
    segment.SetName(name)
    segment.SetColor([channel / 255 for channel in colour_of(name)])
    segment.SetTag(OURS, name)
    if name in CODED:
        segment.SetTag(segment.GetTerminologyEntryTagName(), terminology_entry(name))
    return segment


def _grid(image: slicer.vtkOrientedImageData) -> Grid:
    image.GetImageToWorldMatrix(matrix := vtkMatrix4x4())
    return grid_of(image, matrix)


def _on_grid(layer: slicer.vtkOrientedImageData, grid: Grid) -> np.ndarray:
    """Editing crops a layer to what it holds, and only a change of geometry resamples it."""
    voxels, to_layer = voxels_of(layer), np.linalg.inv(_grid(layer).affine) @ grid.affine
    start = to_layer[:3, 3].round().astype(int)
    if np.abs(to_layer[:3, :3] - np.eye(3)).max() * max(grid.shape) + np.abs(to_layer[:3, 3] - start).max() > 0.2:
        return ndimage.affine_transform(voxels, to_layer, output_shape=grid.shape, order=0, mode="grid-constant")
    whole = np.zeros(grid.shape, voxels.dtype)
    low, high = np.clip(-start, 0, grid.shape), np.clip(voxels.shape - start, 0, grid.shape)
    if (low < high).all():
        whole[tuple(map(slice, low, high))] = voxels[tuple(map(slice, low + start, high + start))]
    return whole
