"""What a scene shows besides the result itself: names beside the vertebrae, the centreline and the cord's plot."""

import numpy as np

from spinemri.cord.levels import NORMAL_CORD, normal_band, row_point
from spinemri.corrections.draft import Draft
from spinemri.corrections.names import BODIES
from spinemri.results.result import Column, Row, Segmentation, Table
from spinemri.scene.markups import Labelled

CENTRELINE_STEP_MM, NAME_OFFSET_MM = 20.0, 8.0
PLOT_COLUMNS = (
    Column("distance_mm", "Distance along the centreline", float, "mm"),
    Column("level", "Level"),
    Column("cord_area_mm2", "Cord area", float, "mm2"),
    Column("low_mm2", "Normal, 2 SD below", float, "mm2"),
    Column("high_mm2", "Normal, 2 SD above", float, "mm2"),
)


def middle_point(spine: Segmentation) -> tuple[np.ndarray, float]:
    """The middle of the outlines on the mid-sagittal slice, and their height."""
    labels = spine.on_image().slice(spine.middle_index())
    filled = np.argwhere(labels.voxels if labels.voxels.any() else ~labels.voxels)
    return labels.grid.to_patient((filled.min(0) + filled.max(0)) / 2), np.ptp(filled[:, 1]) * labels.grid.spacing[1]


def level_names(spine: Segmentation) -> list[Labelled]:
    """On the mid-sagittal slice. A label is drawn to the right of its point."""
    labels = spine.on_image().slice(spine.middle_index())
    voxels = np.argwhere(labels.voxels)
    values, start = labels.voxels[tuple(voxels.T)], (0, 0, NAME_OFFSET_MM / labels.grid.spacing[2])
    bodies = [(name, voxels[values == spine.segments[name]]) for name in BODIES if name in spine.segments]
    return [(name, labels.grid.to_patient(body.mean(0) - start)) for name, body in bodies if len(body)]


def centreline(draft: Draft) -> np.ndarray:
    """As the reader left it, or else at few enough points to drag."""
    if draft.edits.centreline is not None:
        return draft.edits.centreline
    rows = draft.automatic.tables["cord"].rows if "cord" in draft.automatic.tables else []
    if len(rows) < 2:
        return np.empty((0, 3))
    length = float(rows[-1]["distance_mm"] or 0) - float(rows[0]["distance_mm"] or 0)
    places = np.linspace(0, len(rows) - 1, round(length / CENTRELINE_STEP_MM) + 2).round().astype(int)
    return np.array([row_point(rows[place]) for place in dict.fromkeys(places)])


def plot_table(cord: Table) -> Table:
    def banded(row: Row) -> Row:
        if row["level"] not in NORMAL_CORD:
            return row
        return row | dict(zip(("low_mm2", "high_mm2"), normal_band(str(row["level"])), strict=True))

    return Table(PLOT_COLUMNS, [banded(row) for row in cord.rows if row.get("cord_area_mm2")])
