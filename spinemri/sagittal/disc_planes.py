"""Where each named disc lies in the patient: what the axial slices are chosen by."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from spinemri.anatomy import DISCS, SPINE_LABELS
from spinemri.geometry import Volume, unit
from spinemri.sagittal.column import DOWN, disc_normal


@dataclass(frozen=True, eq=False)
class DiscPlane:
    level: str
    centre: np.ndarray
    normal: np.ndarray
    back: np.ndarray  # At mid-height, just inside the margin that faces the canal.


def disc_planes(labels: Volume) -> list[DiscPlane]:
    """From SPINE_LABELS values in the sagittal view."""
    grid, planes = labels.grid, []
    boxes = ndimage.find_objects(labels.voxels, max(SPINE_LABELS.values()))
    for level in DISCS:
        if box := boxes[SPINE_LABELS[level] - 1]:
            corner = [side.start for side in box]
            points = (np.argwhere(labels.voxels[box] == SPINE_LABELS[level]) + corner) * grid.spacing
            centre, normal = points.mean(0), disc_normal(points, DOWN)
            backward = unit(np.cross([1, 0, 0], normal))
            back = centre + backward * np.percentile((points - centre) @ backward, 90)
            centre, back = grid.to_patient(np.array([centre, back]) / grid.spacing)
            planes.append(DiscPlane(level, centre, unit(np.linalg.inv(grid.directions).T @ normal), back))
    return planes
