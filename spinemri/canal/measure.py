"""A level's numbers, as a pure function of its regions and landmarks."""

import math
from collections.abc import Mapping

import numpy as np

from spinemri.anatomy import DISC, SAC
from spinemri.canal.margin import describe_margin
from spinemri.canal.outlines import Outlines
from spinemri.geometry import Volume
from spinemri.results.result import Row

SEVERE_RATIO, NORMAL_RATIO = 0.8, 1.1
# Published limits of absolute and of relative stenosis.
LIMITS = {"sac_area_mm2": ("sac area", "mm2", (70, 100)), "ap_diameter_mm": ("AP diameter", "mm", (10, 12))}
LINES = {"left_foramen_mm": ("T_L", "B_L"), "right_foramen_mm": ("T_R", "B_R"), "ap_diameter_mm": ("B_M", "q'")}
UNMEASURED = {
    "sac_area_mm2": "the thecal sac is not wholly on the slice",
    "left_foramen_mm": "the left foramen cannot be seen",
    "right_foramen_mm": "the right foramen cannot be seen",
    "ap_diameter_mm": "the AP diameter needs both foramina and the back of the canal",
}


def measure_level(labels: Volume, landmarks: Mapping[str, np.ndarray]) -> tuple[Row, list[str]]:
    """The cells of `canal.csv`, None where they cannot be measured, and the reasons for those."""

    def distance(start: str, end: str) -> float | None:
        if start in landmarks and end in landmarks:
            return float(np.linalg.norm(landmarks[start] - landmarks[end]))
        return None

    sac = labels.voxels[0] == SAC
    whole = sac.any() and not (sac[[0, -1]].any() or sac[:, [0, -1]].any())
    sac_ap, sac_width = _sac_diameters(labels) if whole and (labels.voxels == DISC).any() else (None, None)
    ap_diameter, to_line = distance(*LINES["ap_diameter_mm"]), distance("B_M", "p")
    ratio = ap_diameter / to_line if ap_diameter is not None and to_line else None
    row: Row = {
        "sac_area_mm2": float(sac.sum() * labels.grid.spacing[1:].prod()) if whole else None,
        "sac_ap_mm": sac_ap,
        "sac_transverse_mm": sac_width,
        "ap_diameter_mm": ap_diameter,
        "left_foramen_mm": distance(*LINES["left_foramen_mm"]),
        "right_foramen_mm": distance(*LINES["right_foramen_mm"]),
        "herniation_ratio": ratio,
        "herniation": None if ratio is None else herniation_grade(ratio),
    }
    row |= describe_margin(labels, landmarks)
    row["below_limits"] = below_limits(row)
    return row, [reason for key, reason in UNMEASURED.items() if row[key] is None]


def untilted(row: Row) -> Row:
    """A slice that is tilted against the disc cuts the sac obliquely, and so overstates it."""
    area, tilt = row.get("sac_area_mm2"), row.get("slice_tilt_degrees")
    if isinstance(area, float) and isinstance(tilt, float):
        return {"untilted_area_mm2": area * math.cos(math.radians(tilt))}
    return {}


def herniation_grade(ratio: float) -> str:
    return "severe" if ratio <= SEVERE_RATIO else "minor" if ratio < NORMAL_RATIO else "none"


def below_limits(row: Row) -> str | None:
    values = {key: value for key in LIMITS if isinstance(value := row.get(key), float)}
    below = [
        f"{LIMITS[key][0]} under {min(passed)} {LIMITS[key][1]}"
        for key, value in values.items()
        if (passed := [limit for limit in LIMITS[key][2] if round(value, 1) < limit])
    ]
    return "; ".join(below) or ("none" if values else None)


def is_below_limit(row: Row, key: str) -> bool:
    return key in LIMITS and LIMITS[key][0] in str(row.get("below_limits"))


def _sac_diameters(labels: Volume) -> tuple[float | None, float | None]:
    """Front to back on the line through the centroids of disc and sac, and the greatest width across that line."""
    edge = Outlines.of(labels).boundary(SAC)
    depths = edge[np.abs(edge[:, 1]) <= 0.75 * labels.grid.spacing[1:].max(), 0]
    if len(depths) < 2 or not np.ptp(depths):
        return None, None
    behind = depths > (depths.min() + depths.max()) / 2
    return float(depths[behind].mean() - depths[~behind].mean()), float(np.ptp(edge[:, 1]))
