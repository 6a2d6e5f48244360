"""Volume nodes to and from stacks, in world coordinates."""

from dataclasses import dataclass

import numpy as np
import slicer
from scipy import ndimage
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkCommonMath import vtkMatrix4x4
from vtkmodules.vtkCommonTransforms import vtkAbstractTransform, vtkGeneralTransform

from spinemri.geometry import Grid, Volume, transformed
from spinemri.scene.coordinates import FLIP, fill, grid_of, ijk_to_ras, linear_parent, placement, voxels_of
from spinemri.study.series import Stack, check_size
from spinemri.study.stacking import POSE_TOLERANCE_MM, PosedSlice, stacks_of
from spinemri.study.volume_file import finite

WARP_SAMPLES = 9  # Along each side of a slice.
WARP_STEP_MM = 4.0


@dataclass(frozen=True, eq=False)
class _WarpedSlice(PosedSlice):
    array: np.ndarray

    def pixels(self) -> np.ndarray:
        return self.array


def local_grid(node: slicer.vtkMRMLVolumeNode) -> Grid:
    node.GetIJKToRASMatrix(matrix := vtkMatrix4x4())
    return grid_of(node.GetImageData(), matrix)


def stacks_of_node(node: slicer.vtkMRMLScalarVolumeNode) -> list[Stack]:
    """One, unless a transform puts its slices at several angles, as Slicer's DICOM reader does."""
    grid = local_grid(node)
    check_size(grid.shape, "a volume")
    voxels = finite(voxels_of(node.GetImageData()).copy())
    if not (parent := node.GetParentTransformNode()) or linear_parent(node):
        return [Stack.from_volume(Volume(voxels, grid.moved(placement(node))))]
    parent.GetTransformToWorld(to_world := vtkGeneralTransform())
    if (slices := _flat_slices(Volume(voxels, grid), to_world)) is not None:
        return list(stacks_of(slices))
    parent.GetTransformFromWorld(from_world := vtkGeneralTransform())
    return [Stack.from_volume(_resampled(Volume(voxels, grid), to_world, from_world))]


def add_volume(scene: slicer.vtkMRMLScene, volume: Volume, name: str) -> slicer.vtkMRMLScalarVolumeNode:
    node = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", name)
    fill(image := vtkImageData(), volume.voxels)
    node.SetIJKToRASMatrix(ijk_to_ras(volume.grid))
    node.SetAndObserveImageData(image)
    node.CreateDefaultDisplayNodes()
    return node


def fitted_affine(transform: vtkAbstractTransform, grid: Grid) -> np.ndarray:
    """The matrix in LPS that is nearest to a transform, over a grid."""
    shares = np.stack(np.meshgrid(*[np.linspace(0.1, 0.9, 5)] * 3), -1).reshape(-1, 3)
    points = grid.to_patient(shares * grid.shape - 0.5)
    fit = np.linalg.lstsq(np.column_stack([points, np.ones(len(points))]), _through(transform, points), rcond=None)[0]
    return np.vstack([fit.T, (0, 0, 0, 1)])


def _through(transform: vtkAbstractTransform, points: np.ndarray) -> np.ndarray:
    source, target = vtkPoints(), vtkPoints()
    source.SetData(numpy_to_vtk(transformed(FLIP, points.reshape(-1, 3)), deep=True))
    target.SetDataTypeToDouble()
    transform.TransformPoints(source, target)
    return transformed(FLIP, vtk_to_numpy(target.GetData())).reshape(points.shape)


def _flat_slices(volume: Volume, to_world: vtkAbstractTransform) -> list[PosedSlice] | None:
    """Each slice at its own pose; None if the transform bends one."""
    grid, slices = volume.grid, list[PosedSlice]()
    pixels = np.stack(np.meshgrid(*(np.linspace(0, size - 1, WARP_SAMPLES) for size in grid.shape[1:])), -1).reshape(
        -1, 2
    )
    design = np.column_stack([pixels, np.ones(len(pixels))])
    for index, array in enumerate(volume.voxels):
        places = _through(to_world, grid.to_patient(np.insert(pixels, 0, index, axis=1)))
        pose = np.linalg.lstsq(design, places, rcond=None)[0]
        if np.abs(design @ pose - places).max() > POSE_TOLERANCE_MM:
            return None
        slices.append(
            _WarpedSlice(array, shape=array.shape, position=pose[2], steps=pose[:2].T, thickness=grid.spacing[0])
        )
    return slices


def _resampled(volume: Volume, to_world: vtkAbstractTransform, from_world: vtkAbstractTransform) -> Volume:
    """On its own grid, moved as the transform moves its centre."""
    shift = np.eye(4)
    shift[:3, 3] = _through(to_world, volume.grid.centre) - volume.grid.centre
    grid = volume.grid.moved(shift)
    counts = np.clip(np.ceil(grid.spacing * grid.shape / WARP_STEP_MM).astype(int), 1, grid.shape)
    knots = np.meshgrid(
        *(np.linspace(0, size - 1, count) for size, count in zip(grid.shape, counts, strict=True)), indexing="ij"
    )
    sources = volume.grid.to_index(_through(from_world, grid.to_patient(np.stack(knots, -1)))).astype(np.float32)
    places = [ndimage.zoom(sources[..., axis], grid.shape / counts, order=1, mode="nearest") for axis in range(3)]
    return Volume(ndimage.map_coordinates(volume.voxels, places, np.float32, order=1, mode="grid-constant"), grid)
