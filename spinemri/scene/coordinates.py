"""Slicer's RAS and (i, j, k), against the package's LPS and (slice, row, column)."""

import numpy as np
import slicer
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkCommonMath import vtkMatrix4x4

from spinemri.geometry import Grid

FLIP = np.diag([-1.0, -1.0, 1.0, 1.0])  # From LPS to RAS, and back.
_REVERSED = [2, 1, 0, 3]


def array_of(matrix: vtkMatrix4x4) -> np.ndarray:
    return np.reshape(matrix.GetData(), (4, 4))


def matrix_of(array: np.ndarray) -> vtkMatrix4x4:
    matrix = vtkMatrix4x4()
    matrix.DeepCopy(array.ravel())
    return matrix


def ijk_to_ras(grid: Grid) -> vtkMatrix4x4:
    return matrix_of(FLIP @ grid.affine[:, _REVERSED])


def grid_of(image: vtkImageData, to_ras: vtkMatrix4x4) -> Grid:
    """An image's extent need not start at zero."""
    whole = Grid(image.GetDimensions()[::-1], FLIP @ array_of(to_ras)[:, _REVERSED])
    return Grid.from_steps(whole.shape, whole.steps, whole.to_patient(image.GetExtent()[4::-2]))


def voxels_of(image: vtkImageData) -> np.ndarray:
    """A view, not a copy."""
    return vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions()[::-1])


def fill(image: vtkImageData, voxels: np.ndarray) -> None:
    image.SetDimensions(voxels.shape[::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(voxels.ravel(), deep=True))


def linear_parent(node: slicer.vtkMRMLTransformableNode | None) -> slicer.vtkMRMLTransformNode | None:
    parent = node.GetParentTransformNode() if node else None
    return parent if parent and parent.IsTransformToWorldLinear() else None


def placement(node: slicer.vtkMRMLTransformableNode) -> np.ndarray:
    """From the node's own LPS to the world's. A warp counts as none: it changes only how a result is displayed."""
    matrix = vtkMatrix4x4()
    if parent := linear_parent(node):
        parent.GetMatrixTransformToWorld(matrix)
    return FLIP @ array_of(matrix) @ FLIP
