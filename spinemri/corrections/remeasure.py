"""Rows and landmarks after a correction. The measures are those of the first run."""

from collections.abc import Mapping, Sequence

import numpy as np

from spinemri.anatomy import CORD, DISCS, SAC
from spinemri.canal.landmarks import LANDMARKS, midline_points, place_landmarks
from spinemri.canal.levels import CONTRASTS_DISAGREE, SECOND_OPINION, UNCERTAIN_SAC
from spinemri.canal.measure import UNMEASURED, measure_level, untilted
from spinemri.canal.norms import NORM_CELLS
from spinemri.cord.table import cord_rows
from spinemri.corrections.names import LADDER
from spinemri.geometry import Volume
from spinemri.results.result import Column, Row, Segmentation
from spinemri.results.review import reasons_of, with_reasons
from spinemri.results.tables import CANAL_COLUMNS, CORD_COLUMNS, DISC_COLUMNS, cell_text
from spinemri.sagittal.body_measures import measure_bodies
from spinemri.sagittal.disc_measures import measure_discs
from spinemri.sagittal.disc_planes import DiscPlane

CORRECTED = Column("corrected", "Corrected")
UNMOVED_MM = 0.25
_OF_THE_SLICE = (
    "level",
    "second_area_mm2",
    "measured_on",
    "series",
    "contrast",
    "slice_offset_mm",
    "slice_tilt_degrees",
)
_OF_THE_BODIES = ("slip_mm", "body_height_loss_percent", "lordosis_degrees")
_OF_THE_NETWORK = ("outlined_by", "pfirrmann")

Points = dict[str, np.ndarray]


def marked(row: Row, automatic: Row, columns: Sequence[Column]) -> Row:
    """With the keys of the cells that read differently from the automatic ones."""
    changed = [
        column.key
        for column in columns
        if column.key not in ("review", *NORM_CELLS)
        and cell_text(row.get(column.key), column) != cell_text(automatic.get(column.key), column)
    ]
    return row | {CORRECTED.key: " ".join(changed)}


def followed_landmarks(automatic: Points, before: Volume, after: Volume) -> Points:
    """The first landmarks lie on sub-pixel outlines, so each stays unless the edit has moved it."""
    if np.array_equal(before.voxels, after.voxels):
        return automatic
    old, new = place_landmarks(before), place_landmarks(after)
    unmoved = {name for name in old.keys() & new.keys() if np.linalg.norm(old[name] - new[name]) < UNMOVED_MM}
    kept = {name: point for name, point in automatic.items() if name in unmoved or name not in old | new}
    return new | kept if new else {}


def with_dragged(points: Points, dragged: Mapping[str, np.ndarray | None]) -> Points:
    """p and q' follow the others, unless they were dragged themselves."""
    free = {name: point for name, point in {**points, **dragged}.items() if point is not None}
    every = {**free, "p": None, "q'": None, **midline_points(free), **dragged}
    return {name: point for name in LANDMARKS if (point := every.get(name)) is not None}


def canal_row(automatic: Row, before: Volume, after: Volume, points: Points) -> Row:
    """Whoever has edited the sac has settled the doubts about its outline."""
    numbers, reasons = measure_level(after, points)
    settled = tuple(UNMEASURED.values())
    kept: tuple[str, ...] = _OF_THE_SLICE + NORM_CELLS
    if not np.array_equal(before.voxels == SAC, after.voxels == SAC):
        settled, kept = (*settled, UNCERTAIN_SAC, SECOND_OPINION, CONTRASTS_DISAGREE), _OF_THE_SLICE
    doubts = [doubt for doubt in reasons_of(automatic) if not doubt.startswith(settled)]
    row = {key: automatic.get(key) for key in kept} | numbers
    row |= untilted(row)
    return marked(with_reasons(row, *doubts, *reasons), automatic, CANAL_COLUMNS)


def disc_rows(automatic: Sequence[Row], part: Segmentation, bright_csf: bool, with_bodies: bool) -> list[Row]:
    """Without bodies in `part`, their cells stay as they were, and so does the row of a disc that was not edited."""
    labels, earlier = part.on_image(), {str(row["level"]): row for row in automatic}
    measured = measure_discs(labels, part.image, bright_csf)
    bodies = measure_bodies(labels) if with_bodies else {}
    kept = _OF_THE_NETWORK if with_bodies else _OF_THE_NETWORK + _OF_THE_BODIES
    rows = []
    for level in (name for name in DISCS if name in measured or (name in earlier and not with_bodies)):
        first, own, body = earlier.get(level, {}), measured.get(level, {}), bodies.get(level, {})
        doubts = [] if with_bodies or level in part.corrected else reasons_of(first)
        row = {"level": level, **{key: first.get(key) for key in kept}, **own, **body}
        row = with_reasons(row, *doubts, *reasons_of(own), *reasons_of(body))
        rows.append(marked(row, first, DISC_COLUMNS) if part.corrected & set(LADDER) else row)
    return rows


def cord_table(automatic: Sequence[Row], before: Volume, after: Volume, discs: Sequence[DiscPlane]) -> list[Row]:
    """A slice keeps the method's doubts until it is edited."""
    edited = (before.voxels != after.voxels).any((1, 2))
    earlier = {int(row["slice"] or 0) - 1: row for row in automatic}
    doubts: dict[str, np.ndarray] = {}
    for index, row in earlier.items():
        for reason in reasons_of(row):
            doubts.setdefault(reason, np.zeros(len(edited), bool))[index] = not edited[index]
    rows = []
    for row in cord_rows(after, discs, doubts):
        row, index = with_reasons(row, *reasons_of(row)), int(row["slice"] or 0) - 1
        rows.append(marked(row, earlier.get(index, {}), CORD_COLUMNS) if edited[index] else row)
    return rows


def followed_conus(automatic: Points, before: Volume, after: Volume) -> Points:
    """It moves when the cord's lowest slice does."""
    old, new = (np.flatnonzero((labels.voxels == CORD).any((1, 2)))[-1:] for labels in (before, after))
    if np.array_equal(old, new):
        return automatic
    if not new.size or new[0] == len(after.voxels) - 1:
        return {}
    return {"Conus": after.grid.to_patient([new[0], *np.argwhere(after.voxels[new[0]] == CORD).mean(0)])}
