"""What reports describe at the back of the disc: a herniation's side, zone and size, and the lateral recesses."""

from collections.abc import Mapping

import numpy as np
from scipy import ndimage

from spinemri.anatomy import DISC, POSTERIOR_ELEMENT, SAC
from spinemri.canal.outlines import Outlines
from spinemri.geometry import Volume, unit
from spinemri.results.result import Row

ACROSS_MM = np.arange(-20, 20.1, 0.5)  # From the patient's right to the left.
MIN_DESCRIBED_MM = 3.0  # A normal margin often strays by less.
MIN_ASYMMETRY_MM = 1.5
CENTRAL_WITHIN_MM = 5.0
MIN_RECESS_OFFSET_MM = 9.0  # Beside a small sac the recess is still under the facet.


def describe_margin(labels: Volume, landmarks: Mapping[str, np.ndarray]) -> Row:
    """Cells of `canal.csv`. Those that the outlines and landmarks do not give are left out."""
    if not all((labels.voxels == region).any() for region in (DISC, POSTERIOR_ELEMENT, SAC)):
        return {}
    # The midline runs through the arch, because a herniation pushes the sac aside.
    outlines = Outlines.of(labels, through=POSTERIOR_ELEMENT)
    disc, bone, sac = (outlines.boundary(region) for region in (DISC, POSTERIOR_ELEMENT, SAC))
    margin, arch = -_front(disc[disc[:, 0] > 0] * (-1, 1), labels), _front(bone, labels)
    row: Row = {}
    for side, sign in (("left", 1), ("right", -1)):
        offset = (sign * sac[:, 1]).max(initial=MIN_RECESS_OFFSET_MM)
        if np.isfinite(depth := np.interp(sign * offset, ACROSS_MM, arch - margin)):
            row[f"{side}_recess_mm"] = max(float(depth), 0.0)
    if {"T_L", "T_R", "q"} <= landmarks.keys():
        row |= _herniation(margin, *(outlines.from_patient(landmarks[name]) for name in ("T_L", "T_R", "q")))
    return row


def _front(points: np.ndarray, labels: Volume) -> np.ndarray:
    """How far back an outline's front lies at each of ACROSS_MM; NaN where there is none."""
    pixel_mm = labels.grid.spacing[1:].max()
    offsets = points[:, 1] - ACROSS_MM[:, None]
    near = np.abs(offsets) <= max(0.75 * pixel_mm, 0.3)
    first = np.where(near, points[:, 0], np.inf).min(1, initial=np.inf)
    front = near & (points[:, 0] <= first[:, None] + 3 * max(pixel_mm, 0.4))
    return np.divide(front @ points[:, 0], front.sum(1), out=np.full(len(first), np.nan), where=front.any(1))


def _herniation(margin: np.ndarray, left: np.ndarray, right: np.ndarray, q: np.ndarray) -> Row:
    """Its size is how far the margin lies behind the line T_L-T_R, or behind its own mirror image if that is more."""
    across = unit(left - right) if np.any(left != right) else np.array([0.0, 1.0])
    behind_line = float((q - right) @ (across[1], -across[0]))
    excess = ndimage.uniform_filter1d(np.nan_to_num(margin - margin[::-1]), 7)
    size = max(behind_line, float(excess.max()), 0.0)
    if size < MIN_DESCRIBED_MM:
        return {"herniation_size_mm": size}
    if excess.max() < MIN_ASYMMETRY_MM:
        return {"herniation_size_mm": size, "herniation_side": "midline", "herniation_zone": "central"}
    sideways = ACROSS_MM[excess.argmax()]
    tip = abs(sideways if excess.max() > behind_line else q[1])
    facet = max(abs((left if sideways > 0 else right)[1]), MIN_RECESS_OFFSET_MM + 3)
    zone = "central" if tip < CENTRAL_WITHIN_MM else "subarticular" if tip < min(facet, 15) else "foraminal"
    return {"herniation_size_mm": size, "herniation_side": "left" if sideways > 0 else "right", "herniation_zone": zone}
