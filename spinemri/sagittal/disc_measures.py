"""Each disc's size and signal, as a pure function of its outline and the image."""

import cv2
import numpy as np
from scipy import ndimage

from spinemri.anatomy import DISCS, SPINE_LABELS
from spinemri.geometry import Volume
from spinemri.results.result import Row
from spinemri.sagittal.shape import Shape, middle_slice

REFERENCE = "L1-L2"
HEIGHTS = ("front_height_mm", "middle_height_mm", "back_height_mm")
RIM_MM = 1.0  # Left out of the signal, since it mixes with the endplates.
CSF_BEHIND_MM, CSF_REACH_MM, CSF_PERCENTILE = (2, 12), 16, 90


def measure_discs(labels: Volume, image: Volume, bright_csf: bool) -> dict[str, Row]:
    """Cells of `discs.csv` by level. Both are in the sagittal view, on one grid; each disc has its own middle slice."""
    rows: dict[str, Row] = {}
    for level in DISCS:
        if (index := middle_slice(labels.voxels, SPINE_LABELS[level])) is not None:
            disc = Shape.of(labels.voxels[index] == SPINE_LABELS[level], labels.grid.spacing[1:])
            if disc.touches_edge:
                rows[level] = {"review": "partly out of view"}
            else:
                rows[level] = _sizes(disc) | (_signal(disc, image.voxels[index]) if bright_csf else {})
    reference = _compared(rows.get(REFERENCE, {}))
    for level in DISCS[DISCS.index(REFERENCE) :]:
        own = _compared(rows.get(level, {}))
        for key in own.keys() & reference.keys():
            rows[level][key] = own[key] / reference[key]
    return rows


def _sizes(disc: Shape) -> Row:
    front, back = disc.ends()
    heights = dict(zip(HEIGHTS, disc.heights().tolist(), strict=True))
    return {**heights, "ap_length_mm": back - front, "area_mm2": disc.area_mm2}


def _signal(disc: Shape, pixels: np.ndarray) -> Row:
    """CSF is read just behind the disc, where the coil's sensitivity is the same."""
    floor = min(float(np.percentile(pixels[::4, ::4], 1)), 0.0)
    depth = cv2.distanceTransform(disc.mask.view(np.uint8), cv2.DIST_L2, 3) * disc.spacing.mean()
    inside = pixels[depth >= min(RIM_MM + disc.spacing.mean() / 2, depth.max())].astype(float) - floor
    behind = disc.to_pixels(np.arange(-CSF_REACH_MM, CSF_REACH_MM + 1), disc.ends()[1] + np.arange(*CSF_BEHIND_MM))
    csf = np.percentile(ndimage.map_coordinates(pixels, behind, float, order=1, cval=floor), CSF_PERCENTILE) - floor
    if min(csf, inside.mean()) <= 0:
        return {}
    return {"relative_signal": float(inside.mean() / csf), "heterogeneity": float(inside.std() / inside.mean())}


def _compared(row: Row) -> dict[str, float]:
    values = {
        "height_ratio": sum(float(row.get(key) or 0) for key in HEIGHTS),
        "area_ratio": float(row.get("area_mm2") or 0),
        "signal_ratio": float(row.get("relative_signal") or 0),
    }
    return {key: value for key, value in values.items() if value > 0}
