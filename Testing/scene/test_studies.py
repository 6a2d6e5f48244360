import numpy as np
import pytest
import slicer
from scipy import ndimage
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkImageData

from spinemri.errors import InputError
from spinemri.geometry import Grid, Volume
from spinemri.scene.coordinates import FLIP, matrix_of
from spinemri.scene.studies import SceneStudy, SeriesTag, add_study
from spinemri.scene.volumes import stacks_of_node
from spinemri.study.reader import read_study

from support.files import T1, T2, dicom_series, save
from support.geometry import assert_same_volume, shuffled, thickened, turned


def warp(application, node, grid, knots, targets):
    """A grid transform that takes evenly spaced indices of `grid`, (k, j, i, 3), to patient points."""
    image, transform, directions = vtkImageData(), slicer.vtkOrientedGridTransform(), np.eye(4)
    image.SetDimensions(knots.shape[2::-1])
    image.SetOrigin(grid.to_patient(knots[0, 0, 0]) * (-1, -1, 1))
    image.SetSpacing(((knots[1, 1, 1] - knots[0, 0, 0]) * grid.spacing)[::-1])
    moves = (targets - grid.to_patient(knots)) * (-1, -1, 1)
    image.GetPointData().SetScalars(numpy_to_vtk(moves.reshape(-1, 3), deep=True))
    directions[:3, :3] = grid.directions[:, ::-1]
    transform.SetGridDirectionMatrix(matrix_of(FLIP @ directions))
    transform.SetDisplacementGridData(image)
    parent = application.scene.AddNewNodeByClass("vtkMRMLGridTransformNode")
    parent.SetAndObserveTransformToParent(transform)
    node.SetAndObserveTransformNodeID(parent.GetID())


@pytest.mark.parametrize("seed", range(6))
def test_a_volume_under_linear_transforms_is_read_in_world_coordinates(application, axials, seed):
    rng = np.random.default_rng(seed)
    volume, matrices = thickened(axials[0], 3), [np.eye(4), np.eye(4)]
    for matrix in matrices:
        matrix[:3] = np.column_stack([turned(rng, 10), rng.normal(0, 30, 3)])
    [node] = application.load(shuffled(volume, rng))
    application.transform(matrices[1], application.transform(matrices[0], node))
    [stack] = stacks_of_node(node)
    assert_same_volume(
        stack.volume(), Volume(volume.voxels, volume.grid.moved(FLIP @ matrices[1] @ matrices[0] @ FLIP))
    )


def test_a_multi_angle_series_under_its_acquisition_transform_becomes_its_stacks(application, axials):
    stacks = [thickened(axial, 3) for axial in axials[::-1]]
    voxels = np.concatenate([stack.voxels for stack in stacks])
    grid = Grid(voxels.shape, stacks[0].grid.affine)
    knots = np.moveaxis(np.mgrid[:9, :2, :2], 0, -1) * (1, *grid.shape[1:])
    [node] = application.load(Volume(voxels, grid))
    warp(application, node, grid, knots, np.concatenate([stack.grid.to_patient(knots[:3]) for stack in stacks]))
    found = sorted(stacks_of_node(node), key=lambda stack: stack.grid.centre[2])
    for stack, expected in zip(found, stacks, strict=True):
        assert_same_volume(stack.volume(), expected, mm=0.01)


def test_a_volume_that_a_transform_bends_is_resampled(application):
    grid = Grid.from_steps((20, 60, 60), np.diag([3.0, 1, 1])[::-1])
    voxels = np.zeros(grid.shape, np.float32)
    voxels[9:12, 13:18, 43:48] = 100
    knots = np.moveaxis(np.mgrid[:5, :5, :5], 0, -1) * (5, 15, 15)
    targets = grid.to_patient(knots)
    targets[1:4, 0:3, 2:5] += (3, 0, 0)
    targets[2, 1, 3] += (1, 2, 0)
    [node] = application.load(Volume(voxels, grid))
    warp(application, node, grid, knots, targets)
    [stack] = stacks_of_node(node)
    centre = stack.grid.to_patient(ndimage.center_of_mass(stack.volume().voxels))
    np.testing.assert_allclose(centre, targets[2, 1, 3], atol=1)


def test_volumes_of_one_series_are_joined_and_absent_ones_are_noted(application, sagittal, axials, tmp_path):
    save(dicom_series([sagittal], 2, **T2) + dicom_series(axials, 7, **T1), tmp_path)
    nodes = add_study(application.scene, read_study([tmp_path]), "study")
    study = SceneStudy.of(nodes[::-1]).study
    assert [(item.number, item.contrast, len(item.stacks)) for item in study.series] == [(2, "T2", 1), (7, "T1", 3)]
    SeriesTag(2, "1.2", "T2", False, files=3).put_on(nodes[0])
    nodes[0].SetAttribute("DICOM.instanceUIDs", "1.2.1")
    assert SceneStudy.of(nodes).study.series[0].faults() == ["series 2: 2 of its 3 images are not loaded"]


def test_studies_are_told_apart(application, sagittal, axials, tmp_path):
    save(dicom_series([sagittal], 2, **T2), tmp_path)
    workspace = application.workspace
    dicom, first = add_study(application.scene, read_study([tmp_path]), "study"), application.load(sagittal)
    application.scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode")
    application.scene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode").SetAndObserveImageData(first[0].GetImageData())
    workspace.new_case(first)
    later = application.load(axials[0])
    assert workspace.studies() == [dicom, first + later]
    workspace.cases[0].add_volumes(later)
    second = application.load(sagittal, axials[1])
    assert workspace.studies() == [dicom, first + later, second]


def test_no_volume_is_refused():
    with pytest.raises(InputError, match="no volume is loaded"):
        SceneStudy.of([])


def test_files_from_two_folders_stay_two_studies_in_a_saved_scene(application, sagittal, axials, tmp_path):
    for place, node in enumerate(application.load(sagittal, axials[0], sagittal, axials[0])):
        node.SetName(str(place))
        node.AddDefaultStorageNode(str(tmp_path / "ab"[place // 2] / f"{place}.nrrd"))
    for workspace in (application.workspace, None):
        studies = (workspace or application.reopened(tmp_path).workspace).studies()
        assert [[node.GetName() for node in volumes] for volumes in studies] == [["0", "1"], ["2", "3"]]
