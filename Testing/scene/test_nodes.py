"""On Slicer's real MRML classes, from the slicer-core package."""

import numpy as np
import pytest
import slicer
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonMath import vtkMatrix4x4

from spinemri import api
from spinemri.results.colours import colour_of
from spinemri.scene.nodes import add_result

from support.files import write_volume
from support.geometry import shuffled, thickened
from support.scene import Application

TO_RAS = np.array([-1, -1, 1])


@pytest.fixture(scope="module", params=range(3))
def analysed(request, tmp_path_factory, sagittal, axials, models):
    """A result and its folder, from images in a random voxel order, left-handed ones among them."""
    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(request.param)
    volumes = [thickened(sagittal, 3), axials[1]]
    paths = [write_volume(shuffled(volume, rng), folder / f"{index}.nrrd") for index, volume in enumerate(volumes)]
    return api.analyze(paths, folder / "result", models=models), folder / "result"


def sorted_points(points):
    return points[np.argsort(points @ (1, np.e, np.pi))]


def assert_segments_match(node, expected):
    segmentation = node.GetSegmentation()
    assert [segmentation.GetSegment(name).GetName() for name in segmentation.GetSegmentIDs()] == list(expected.segments)
    for name, value in expected.segments.items():
        node.GetBinaryLabelmapRepresentation(name, image := slicer.vtkOrientedImageData())
        image.GetImageToWorldMatrix(matrix := vtkMatrix4x4())
        voxels = vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions()[::-1])
        affine = np.reshape(matrix.GetData(), (4, 4))
        found = (np.argwhere(voxels)[:, ::-1] + image.GetExtent()[::2]) @ affine[:3, :3].T + affine[:3, 3]
        indices = expected.labels.grid.to_index(found * TO_RAS)
        np.testing.assert_allclose(indices, indices.round(), atol=1e-3)
        np.testing.assert_array_equal(
            sorted_points(indices.round()), sorted_points(np.argwhere(expected.labels.voxels == value))
        )
        np.testing.assert_allclose(np.array(segmentation.GetSegment(name).GetColor()) * 255, colour_of(name), atol=0.01)


def assert_landmarks_match(node, expected):
    count = node.GetNumberOfControlPoints()
    assert [node.GetNthControlPointLabel(index) for index in range(count)] == list(expected)
    found = [node.GetNthControlPointPositionWorld(index) for index in range(count)]
    np.testing.assert_allclose(found, np.array(list(expected.values())) * TO_RAS, atol=1e-6)


def assert_table_matches(node, expected):
    assert node.GetNumberOfRows() == len(expected.rows)
    for column in expected.columns:
        assert (node.GetColumnTitle(column.key), node.GetColumnUnitLabel(column.key)) == (column.title, column.unit)
        array = node.GetTable().GetColumnByName(column.key)
        found = [array.GetValue(index) for index in range(len(expected.rows))]
        cells = [row.get(column.key) for row in expected.rows]
        if column.kind is str:
            assert found == ["" if cell is None else str(cell) for cell in cells]
        else:
            np.testing.assert_allclose(found, np.array(cells, float), atol=0.51 * 10**-column.decimals)


def assert_scene_matches(application, result):
    for kind, parts, check in (
        ("vtkMRMLSegmentationNode", result.segmentations, assert_segments_match),
        ("vtkMRMLMarkupsFiducialNode", result.landmarks, assert_landmarks_match),
        ("vtkMRMLTableNode", result.tables, assert_table_matches),
    ):
        nodes = application.parts(kind)
        assert nodes.keys() == parts.keys()
        for name, part in parts.items():
            check(nodes[name], part)


def test_a_result_becomes_nodes_and_a_saved_scene_comes_back_the_same(analysed, tmp_path):
    result, _ = analysed
    first, second = Application(), Application()
    add_result(result, first.scene)
    assert_scene_matches(first, result)
    assert first.scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    assert second.logic.OpenSlicerDataBundle(str(tmp_path / "scene.mrb"), str(tmp_path))
    assert_scene_matches(second, result)


def test_the_written_files_load(analysed):
    result, folder = analysed
    application = Application()
    for name, segmentation in result.segmentations.items():
        node = application.segmentations.LoadSegmentationFromFile(str(folder / f"{name}.seg.nrrd"))
        assert_segments_match(node, segmentation)
    for name, landmarks in result.landmarks.items():
        node_id = application.markups.LoadMarkups(str(folder / f"{name}.mrk.json"))
        assert_landmarks_match(application.scene.GetNodeByID(node_id), landmarks)
    table = application.tables.AddTable(str(folder / "canal.csv"))
    assert [table.GetCellText(row, 0) for row in range(5)] == [row["level"] for row in result.tables["canal"].rows]
