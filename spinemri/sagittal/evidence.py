"""What a finding's probability is computed from: the network's scores, the level, and the outlines' shape."""

from collections.abc import Mapping

import numpy as np

from spinemri.anatomy import CANAL, DISCS, LEVELS, SPINE_LABELS
from spinemri.geometry import Volume
from spinemri.networks.prompts import SCORES
from spinemri.sagittal.shape import Shape, middle_slice

Evidence = dict[str, float]  # What could not be measured is left out, and counts as zero.
FIRST_GRADED = LEVELS.index("T12-L1")
CORNER_MM, REACH_MM = 6.0, 40.0


def level_evidence(labels: Volume, scores: Mapping[str, np.ndarray]) -> dict[str, Evidence]:
    """`scores` are the logits of SCORES, or of the first of them, for each level in `labels`."""
    own = {level: dict(zip(SCORES, logits.tolist(), strict=False)) for level, logits in scores.items()}
    evidence = {}
    for level, logits in own.items():
        place = LEVELS.index(level)
        alike = [own[other] for other in LEVELS[FIRST_GRADED + (place + 1) % 2 : -1 : 2] if other in own] or [logits]
        beside = [own[other] for other in LEVELS[max(place - 1, 0) : place + 2] if other in own and other != level]
        # Findings were graded from T12-L1 to L5-S1 alone.
        height = (np.clip(place, FIRST_GRADED, len(LEVELS) - 2) - LEVELS.index("L3")) / 4
        evidence[level] = {**logits, "level": height, "level squared": height**2}
        for prefix, group in (("scan", alike), ("beside", beside)):
            evidence[level] |= {f"{prefix} {name}": np.mean([item[name] for item in group]) for name in logits if group}
        if level in DISCS:
            evidence[level] |= _disc_shape(labels, SPINE_LABELS[level])
    return evidence


def _disc_shape(labels: Volume, value: int) -> Evidence:
    if (index := middle_slice(labels.voxels, value)) is None:
        return {}
    pixels, spacing = labels.voxels[index], labels.grid.spacing[1:]
    disc = Shape.of(pixels == value, spacing)

    def local(other: int) -> np.ndarray:
        return disc.local(np.argwhere(pixels == other) * spacing).T

    down, back = disc.local(disc.points).T
    length = max(np.ptp(back), 1)
    height = disc.area_mm2 / length
    shape = {"height": height - 8, "waist": np.ptp(down[np.abs(back) <= np.abs(back).min() + length / 6]) - height}
    walls = [b[np.abs(d) < height / 2 + CORNER_MM] for d, b in map(local, (value - 1, value + 1))]
    if all(wall.size for wall in walls):
        shape["back overhang"] = np.percentile(back, 99) - np.mean([np.percentile(wall, 98) for wall in walls])
        shape["front overhang"] = np.mean([np.percentile(wall, 2) for wall in walls]) - np.percentile(back, 1)
    d, b = local(SPINE_LABELS[CANAL])
    at, around = b[np.abs(d) < 3], b[(np.abs(d) > 9) & (np.abs(d) < 15)]
    if at.size and around.size:
        shape["canal dent"] = np.percentile(at, 5) - np.percentile(around, 5)
        shape["canal narrowing"] = (around.size / 12 - at.size / 6) * spacing.prod()
    return shape
