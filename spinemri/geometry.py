"""Voxel grids in patient space: millimetres, LPS (x to the left, y to the back, z to the head)."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import permutations, product

import numpy as np
from numpy.typing import ArrayLike

LEFT, POSTERIOR, SUPERIOR = np.eye(3)


class Plane(StrEnum):
    SAGITTAL = "sagittal"
    CORONAL = "coronal"
    AXIAL = "axial"

    @classmethod
    def with_normal(cls, normal: np.ndarray) -> "Plane":
        # Slices along a steep L5-S1 disc lean more than 45 degrees toward coronal and are still axial.
        return list(cls)[int(np.argmax(np.abs(normal) * (1.0, 0.5, 1.0)))]

    @property
    def directions(self) -> np.ndarray:
        """Columns: where the slice, row and column indices run in the usual radiological view."""
        return np.column_stack({
            Plane.SAGITTAL: (LEFT, -SUPERIOR, POSTERIOR),
            Plane.CORONAL: (POSTERIOR, -SUPERIOR, LEFT),
            Plane.AXIAL: (SUPERIOR, POSTERIOR, LEFT),
        }[self])  # fmt: skip


def unit(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector)


def transformed(matrix: np.ndarray, points: ArrayLike) -> np.ndarray:
    return np.asarray(points) @ matrix[:3, :3].T + matrix[:3, 3]


@dataclass(frozen=True, eq=False)
class Grid:
    """A box of voxels. `affine` takes an array index (slice, row, column) to patient space."""

    shape: tuple[int, ...]
    affine: np.ndarray

    @classmethod
    def from_steps(cls, shape: tuple[int, ...], steps: ArrayLike, origin: ArrayLike = (0, 0, 0)) -> "Grid":
        """`steps` has one column for each array axis: the move from one voxel to the next."""
        affine = np.eye(4)
        affine[:3, :3], affine[:3, 3] = steps, origin
        return cls(tuple(shape), affine)

    @property
    def steps(self) -> np.ndarray:
        return self.affine[:3, :3]

    @property
    def spacing(self) -> np.ndarray:
        return np.linalg.norm(self.steps, axis=0)

    @property
    def directions(self) -> np.ndarray:
        return self.steps / self.spacing

    @cached_property
    def normal(self) -> np.ndarray:
        """Perpendicular to the slices, toward higher slice indices."""
        normal = unit(np.cross(self.steps[:, 1], self.steps[:, 2]))
        return normal if normal @ self.steps[:, 0] > 0 else -normal

    @cached_property
    def centre(self) -> np.ndarray:
        return self.to_patient((np.array(self.shape) - 1) / 2)

    @property
    def corners(self) -> np.ndarray:
        return self.to_patient(list(product(*((-0.5, size - 0.5) for size in self.shape))))

    def to_patient(self, index: ArrayLike) -> np.ndarray:
        return transformed(self.affine, index)

    def to_index(self, point: ArrayLike) -> np.ndarray:
        return (np.asarray(point) - self.affine[:3, 3]) @ np.linalg.inv(self.steps).T

    def moved(self, matrix: np.ndarray) -> "Grid":
        return Grid(self.shape, matrix @ self.affine)

    def slice(self, index: int) -> "Grid":
        return Grid.from_steps((1, *self.shape[1:]), self.steps, self.to_patient((index, 0, 0)))


@dataclass(frozen=True, eq=False)
class Volume:
    """An image or a label map on its grid."""

    voxels: np.ndarray
    grid: Grid

    @classmethod
    def blank(cls, grid: Grid) -> "Volume":
        """Read-only zeros that take no memory."""
        return cls(np.broadcast_to(np.uint8(0), grid.shape), grid)

    def slice(self, index: int) -> "Volume":
        return Volume(self.voxels[index : index + 1], self.grid.slice(index))

    def reordered(self, directions: np.ndarray, keep_slices: bool = False) -> "Volume":
        """The same voxels, transposed and flipped so that the axes run as near as they can along `directions`."""
        cosines = directions.T @ self.grid.directions
        orders = [list(order) for order in permutations(range(3)) if order[0] == 0 or not keep_slices]
        order = max(orders, key=lambda order: np.abs(cosines[range(3), order]).sum())
        flipped = cosines[range(3), order] < 0
        voxels = np.flip(self.voxels.transpose(order), tuple(np.flatnonzero(flipped)))
        first = np.zeros(3)
        first[order] = flipped * (np.array(voxels.shape) - 1)
        steps = self.grid.steps[:, order] * np.where(flipped, -1, 1)
        return Volume(voxels, Grid.from_steps(voxels.shape, steps, self.grid.to_patient(first)))

    def viewed(self, plane: Plane) -> "Volume":
        """In the radiological view of `plane`. Slices that already lie in that plane stay whole, however steep."""
        return self.reordered(plane.directions, keep_slices=Plane.with_normal(self.grid.normal) == plane)
