"""What a finding's probability is computed from: the network's scores, the level, and the outlines' shape."""

from collections.abc import Mapping
from statistics import fmean

import cv2
import numpy as np
from scipy import ndimage

from spinemri.anatomy import CANAL, DISCS, LEVELS, SPINE_LABELS
from spinemri.geometry import Volume
from spinemri.networks.prompts import SCORES
from spinemri.sagittal.shape import Shape, middle_slice

Evidence = dict[str, float]  # What could not be measured is left out, and counts as zero.
GRADED_LEVELS = LEVELS[LEVELS.index("T12-L1") : -1]
CORNER_MM, REACH_MM = 6.0, 22.0


def level_evidence(labels: Volume, scores: Mapping[str, np.ndarray]) -> dict[str, Evidence]:
    """`scores` are the logits of SCORES, or of the first of them, for each level in `labels`."""
    boxes = ndimage.find_objects(labels.voxels, len(LEVELS))
    own = {
        level: dict(zip(SCORES, logits.tolist(), strict=False)) | _shape(labels, boxes, SPINE_LABELS[level])
        for level, logits in scores.items()
    }
    evidence = {}
    for level in own:
        place = LEVELS.index(level)
        evidence[level] = own[level] | {"level": (place - LEVELS.index("L3")) / 4}
        alike = [name for name in GRADED_LEVELS if (name in DISCS) == (level in DISCS)]
        for prefix, names in (("scan", alike), ("beside", LEVELS[abs(place - 1) : place + 2 : 2])):
            group = [own[name] for name in names if name in own] or [own[level]]
            for key in {key for item in group for key in item}:
                evidence[level][f"{prefix} {key}"] = fmean(item[key] for item in group if key in item)
    return evidence


def _shape(labels: Volume, boxes: list[tuple[slice, ...]], value: int) -> Evidence:
    """Measured on the structure's middle slice, in millimetres from what is usual."""
    spacing, (across, *box) = labels.grid.spacing[1:], boxes[value - 1]
    reach = (REACH_MM / spacing).astype(int)
    around = (slice(max(side.start - pad, 0), side.stop + pad) for side, pad in zip(box, reach, strict=True))
    part = labels.voxels[(across, *around)]
    pixels = part[middle_slice(part, value)]
    shape = Shape.of(pixels == value, spacing)
    return _disc_shape(shape, pixels, value) if LEVELS[value - 1] in DISCS else _body_shape(shape)


def _body_shape(body: Shape) -> Evidence:
    """Spurs leave hollows between the outline and its hull, and make a body longer than it is high."""
    hull = cv2.convexHull(body.points.astype(np.float32))
    rim = max(cv2.arcLength(hull, True), 1)
    # The hull runs through the centres of the outer pixels.
    hollow = (cv2.contourArea(hull) - body.area_mm2) / rim + body.spacing.mean() / 2
    return {"hollow": hollow, "squat": float(np.ptp(cv2.minAreaRect(hull)[1])) - 6}


def _disc_shape(disc: Shape, pixels: np.ndarray, value: int) -> Evidence:
    """How far it reaches past the bodies and into the canal, and how much higher its middle is than the rest."""
    spacing = disc.spacing

    def local(other: int) -> np.ndarray:
        return disc.local(np.argwhere(pixels == other) * spacing).T

    down, back = disc.local(disc.points).T
    length = max(np.ptp(back), 1)
    height = disc.area_mm2 / length
    shape = {"height": height - 8, "waist": np.ptp(down[np.abs(back) <= np.abs(back).min() + length / 6]) - height}
    walls = [behind[np.abs(along) < height / 2 + CORNER_MM] for along, behind in map(local, (value - 1, value + 1))]
    if all(wall.size for wall in walls):
        shape["back overhang"] = np.percentile(back, 99) - np.mean([np.percentile(wall, 98) for wall in walls])
        shape["front overhang"] = np.mean([np.percentile(wall, 2) for wall in walls]) - np.percentile(back, 1)
    along, behind = local(SPINE_LABELS[CANAL])
    at, around = behind[np.abs(along) < 3], behind[np.abs(np.abs(along) - 12) < 3]
    if at.size and around.size:
        shape["canal dent"] = np.percentile(at, 5) - np.percentile(around, 5)
    return shape
