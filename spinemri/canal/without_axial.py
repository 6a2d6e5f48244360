"""What can be measured with no axial slice: a 3D volume recut along a disc, or the sac's depth on a sagittal one."""

import numpy as np
from scipy import ndimage

from spinemri.anatomy import CANAL, SPINE_LABELS
from spinemri.canal.regions import PIXEL_MM
from spinemri.canal.slice_choice import AxialSlice
from spinemri.geometry import LEFT, Grid, Volume, unit
from spinemri.sagittal.disc_planes import DiscPlane
from spinemri.study.series import Series, Stack

MAX_VOXEL_MM, MIN_WIDTH_MM = 1.7, 50.0
RECUT_SHAPE, RECUT_THICKNESS_MM = (224, 192), 3.0
STEP_MM = 0.1


def is_3d(series: Series) -> bool:
    grid = series.main_stack.grid
    return bool(grid.spacing.max() <= MAX_VOXEL_MM and (grid.spacing * grid.shape).min() >= MIN_WIDTH_MM)


def recut(series: Series, volume: Volume, disc: DiscPlane) -> AxialSlice | None:
    """A slice in the disc's mid-height plane; None if the canal there is outside `volume`."""
    place = volume.grid.to_index(disc.back)
    if np.any((place < 0) | (place >= volume.grid.shape)):
        return None
    up = -disc.normal
    left = unit(LEFT - (LEFT @ up) * up)
    steps = np.column_stack([up * RECUT_THICKNESS_MM, np.cross(up, left) * PIXEL_MM, left * PIXEL_MM])
    grid = Grid.from_steps((1, *RECUT_SHAPE), steps, disc.back - steps[:, 1:] @ (np.array(RECUT_SHAPE) - 1) / 2)
    return AxialSlice(series, Stack.from_volume(cut_on(grid, volume)), 0, recut=True)


def cut_on(grid: Grid, volume: Volume) -> Volume:
    """The mean of `volume` through the thickness of a one-slice grid."""
    indices = np.moveaxis(np.mgrid[-1 / 3 : 1 / 3 : 3j, : grid.shape[1], : grid.shape[2]], 0, -1)
    places = np.moveaxis(volume.grid.to_index(grid.to_patient(indices)), -1, 0)
    pixels = ndimage.map_coordinates(volume.voxels, places, np.float32, order=1, cval=float(volume.voxels.min()))
    return Volume(pixels.mean(0, keepdims=True), grid)


def sagittal_sac_ap(spine: Volume, disc: DiscPlane) -> float | None:
    """Across the canal behind the disc, on the slice where it is deepest. `spine` is in the sagittal view."""
    spacing, start = spine.grid.spacing, spine.grid.to_index(disc.back)
    down = unit((np.linalg.inv(spine.grid.directions) @ disc.normal)[1:])
    line = start[1:] + np.arange(-5, 35, STEP_MM)[:, None] * (-down[1], down[0]) / spacing[1:]
    depths = []
    for index in np.flatnonzero(np.abs(np.arange(len(spine.voxels)) - start[0]) * spacing[0] <= 10):
        canal = (spine.voxels[index] == SPINE_LABELS[CANAL]).astype(np.float32)
        shifts = np.outer([-8, -1, 0, 1, 8], down) / spacing[1:]
        inside = np.array([ndimage.map_coordinates(canal, (line + shift).T, order=1) for shift in shifts])
        if inside.any(1).all():
            # The canal seldom runs square to the disc, which would lengthen the chord.
            drift = np.ptp(inside[[0, -1]] @ np.arange(len(line)) / inside[[0, -1]].sum(1)) * STEP_MM
            depths.append(inside[1:-1].sum(1).mean() * STEP_MM * np.cos(np.arctan2(drift, 16)))
    return float(max(depths)) if depths else None
