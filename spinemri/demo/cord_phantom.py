"""A cord in a tube of CSF, for self-tests. It proves geometry, never accuracy."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from spinemri.cord.kseg import CORD_VIEW
from spinemri.geometry import Grid, Volume

CORD_AXES_MM, CANAL_RADIUS_MM = (3.5, 4.5), 8.0
CORD_AREA_MM2 = np.pi * np.prod(CORD_AXES_MM)
TISSUE, CORD, CSF = 150, 330, 1000


def tube_coordinates(
    degrees: float = 0,
    toward: float = 0,
    spacing: tuple[float, ...] = (1, 1, 1),
    size_mm: tuple[float, ...] = (90, 130, 110),
    shift: float = 0,
) -> tuple[Grid, np.ndarray]:
    """A grid in the cord view, and its voxels' (along, back, left) in a tube that is tilted through its centre."""
    shape = tuple((np.array(size_mm) / spacing).astype(int))
    grid = Grid.from_steps(shape, CORD_VIEW * spacing)
    points = (np.moveaxis(np.indices(shape, np.float32), 0, -1) - np.array(shape) / 2 + 0.27 + shift) * spacing
    turn = Rotation.from_rotvec(np.radians(degrees) * np.array([0, np.sin(toward), np.cos(toward)]))
    return grid, np.moveaxis(points @ turn.as_matrix(), -1, 0).astype(np.float32)


def cord_phantom(
    seed: int = 0,
    conus_at: float = np.inf,
    squeezed: tuple[float, float] = (0, 0),
    fall_off: float = 0.0,
    csf: float = CSF,
    **pose: Any,
) -> Volume:
    """A T2 of a cord in CSF, with partial volume and noise. Positions are in mm along it from the centre."""
    grid, (along, back, left) = tube_coordinates(**pose)
    taper = np.clip((conus_at - along) / 35, 1e-3, 1)
    scaled = np.hypot(back / CORD_AXES_MM[0], left / CORD_AXES_MM[1]) + 1e-6
    cord_depth = (taper / scaled - 1) * np.hypot(back, left)
    radius = np.where((along > squeezed[0]) & (along < squeezed[1]), 0, CANAL_RADIUS_MM)
    voxel = grid.spacing[1:].max()
    image = TISSUE + (csf - TISSUE) * np.clip(0.5 + (radius - np.hypot(back, left)) / voxel, 0, 1)
    image += (CORD - image) * np.clip(0.5 + cord_depth / voxel, 0, 1) * (along < conus_at)
    image *= np.exp(-fall_off * along / 100)
    return Volume((image + np.random.default_rng(seed).normal(0, 20, image.shape)).astype(np.float32), grid)
