"""The rows of `cord.csv`, as a pure function of the segments and the discs."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np

from spinemri.cord.levels import conus_level, level_at, level_summary, row_point
from spinemri.cord.shape import MAX_VOXEL_MM, measure_slices
from spinemri.geometry import Volume
from spinemri.results.result import Row
from spinemri.results.tables import joined
from spinemri.sagittal.disc_planes import DiscPlane

NO_CSF = "no CSF around the cord, so its outline is uncertain"
USUAL_CONUS_LEVELS = ("T11", "T12", "L1", "L2")


def cord_rows(labels: Volume, discs: Sequence[DiscPlane], doubts: Mapping[str, np.ndarray]) -> list[Row]:
    """`labels` is in the cord view. `doubts` says for each reason whether it applies to each slice."""
    rows: list[Row] = []
    for index, row in measure_slices(labels).items():
        review = joined(row["review"], *(reason for reason, where in doubts.items() if where[index]))
        rows.append(row | {"slice": index + 1, "level": level_at(row_point(row), discs), "review": review})
    fine = labels.grid.spacing[1:].max() <= MAX_VOXEL_MM
    for name, run in groupby(rows, key=lambda row: row["level"]):
        members = list(run)
        summary = level_summary(str(name), members, with_z_scores=fine) if name else {}
        for row in members:
            row |= summary
    return rows


def cord_reasons(rows: Sequence[Row], conus: np.ndarray | None) -> list[str]:
    """What the rows add to the study's review."""
    reasons = []
    if any(NO_CSF in str(row["review"]) for row in rows):
        reasons.append("cord: on some slices there is no CSF around it, and its outline is uncertain")
    if conus is not None and (level := conus_level(rows, conus)) not in (*USUAL_CONUS_LEVELS, None):
        reasons.append(f"cord: the conus is placed at {level}, which is unusual")
    return reasons
