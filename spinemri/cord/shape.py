"""Areas and diameters along the cord, as a pure function of the segments."""

import numpy as np

from spinemri.anatomy import CORD
from spinemri.cord.centreline import Centreline
from spinemri.geometry import Volume
from spinemri.results.result import Row

SMOOTHING_MM = 5
MAX_VOXEL_MM = 2.0  # Across the cord. Coarser than this, it spans too few voxels for an area.


def measure_slices(labels: Volume) -> dict[int, Row]:
    """For each slice of a label map in the cord view that has a canal: sizes in the plane normal to one centreline.

    Diameters are those of the ellipse with the same second moments.
    """
    spacing = labels.grid.spacing
    if not (shadow := np.argwhere(labels.voxels.any(0))).size:
        return {}
    corner, end = shadow.min(0), shadow.max(0) + 1
    filled = np.ascontiguousarray(labels.voxels[:, corner[0] : end[0], corner[1] : end[1]])
    canals = {int(index): np.argwhere(filled[index]) + corner for index in np.flatnonzero(filled.any((1, 2)))}
    cords = {index: canal[labels.voxels[index][tuple(canal.T)] == CORD] for index, canal in canals.items()}
    line = Centreline.through(_course(canals, cords) * spacing, SMOOTHING_MM)
    rows = {}
    for index, canal in canals.items():
        place = int(line.place_at(np.array(index * spacing[0])))
        frame, cord = line.frames[place], cords[index]
        doubts = ["the slices are too thick for areas and widths"] if spacing[1:].max() > MAX_VOXEL_MM else []
        row: Row = {"distance_mm": float(place), "tilt_degrees": float(np.degrees(np.arccos(min(frame[0, 0], 1))))}
        row |= dict(zip(("x_mm", "y_mm", "z_mm"), labels.grid.to_patient(line.points[place] / spacing), strict=True))
        for name, pixels in (("cord", cord), ("canal", canal)):
            if len(pixels) and (pixels.min() == 0 or (pixels.max(0) == np.array(labels.grid.shape[1:]) - 1).any()):
                doubts.append(f"the edge of the image cuts the {name}")
            elif len(pixels):
                row |= _sizes(name, pixels, spacing[1:], frame)
        rows[index] = row | {"review": "; ".join(doubts)}
    return rows


def _course(canals: dict[int, np.ndarray], cords: dict[int, np.ndarray]) -> np.ndarray:
    """The centres of the cord. Past its ends, those of the canal, at the offset where the cord left off."""
    indices = np.array(list(canals))
    centres = np.array([canal.mean(0) for canal in canals.values()])
    has_cord = np.array([len(cord) > 0 for cord in cords.values()])
    if has_cord.any():
        offsets = np.array([cord.mean(0) for cord in cords.values() if len(cord)]) - centres[has_cord]
        centres += np.column_stack([np.interp(indices, indices[has_cord], offset) for offset in offsets.T])
    return np.column_stack([indices, centres])


def _sizes(name: str, pixels: np.ndarray, spacing: np.ndarray, frame: np.ndarray) -> Row:
    """The slice's outline projected along the centreline, which is exact for a tube."""
    spread = np.cov((pixels * spacing).T, bias=True) + np.diag(spacing**2 / 12)
    ap, transverse = 4 * np.sqrt(np.einsum("ai,ij,aj->a", frame[1:, 1:], spread, frame[1:, 1:]))
    area = len(pixels) * spacing.prod() * frame[0, 0]
    return {f"{name}_area_mm2": float(area), f"{name}_ap_mm": float(ap), f"{name}_transverse_mm": float(transverse)}
