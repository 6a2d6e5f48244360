"""The cord by vertebral level, against healthy adults."""

from collections.abc import Sequence

import numpy as np

from spinemri.results.result import Row
from spinemri.sagittal.disc_planes import DiscPlane

MEASURES = ("area_mm2", "ap_mm", "transverse_mm")
# Mean and SD of each measure in 52 to 58 healthy adults, from the Spinal Cord Toolbox's PAM50-normalized-metrics (MIT).
NORMAL_CORD = {
    "T9": ((39.3, 4.7), (6.3, 0.4), (7.9, 0.6)),
    "T10": ((42.5, 5.9), (6.5, 0.5), (8.2, 0.6)),
    "T11": ((48.8, 8.6), (7.0, 0.7), (8.7, 0.8)),
    "T12": ((46.5, 15.2), (6.7, 1.5), (8.2, 1.9)),
    "L1": ((18.9, 14.0), (4.1, 1.4), (4.5, 2.0)),
}
END_VERTEBRA_MM = 28  # How far a level reaches beyond the first or last disc.


def normal_band(level: str) -> tuple[float, float]:
    """Two standard deviations around the mean area."""
    mean, spread = NORMAL_CORD[level][0]
    return max(mean - 2 * spread, 0), mean + 2 * spread


def level_at(point: np.ndarray, discs: Sequence[DiscPlane]) -> str | None:
    """The vertebra beside a point. Levels change at the planes of the discs."""
    if not discs:
        return None
    disc = min(discs, key=lambda disc: np.linalg.norm(point - disc.back))
    below = (point - disc.back) @ disc.normal
    return disc.level.split("-")[int(below > 0)] if abs(below) < END_VERTEBRA_MM else None


def row_point(row: Row) -> np.ndarray:
    """Where the centreline crosses the slice of a row of `cord.csv`."""
    return np.array([row[f"{axis}_mm"] for axis in "xyz"], float)


def conus_level(rows: Sequence[Row], conus: np.ndarray) -> str | None:
    nearest = min(rows, key=lambda row: float(np.linalg.norm(row_point(row) - conus)), default={})
    return str(level) if (level := nearest.get("level")) else None


def level_summary(level: str, rows: Sequence[Row], with_z_scores: bool) -> Row:
    """Means over a level's slices, and the cord's z-scores where there are normal figures."""
    summary: Row = {}
    for name in ("cord", "canal"):
        for index, measure in enumerate(MEASURES):
            values = [value for row in rows if isinstance(value := row.get(f"{name}_{measure}"), float)]
            if values:
                summary[f"level_{name}_{measure}"] = mean = float(np.mean(values))
                if name == "cord" and with_z_scores and level in NORMAL_CORD:
                    normal, spread = NORMAL_CORD[level][index]
                    summary[f"level_cord_{measure.rsplit('_', 1)[0]}_z"] = (mean - normal) / spread
    return summary
