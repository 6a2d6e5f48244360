"""The names that segments can have, and the same result under other names."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from spinemri.anatomy import AXIAL_LABELS, CORD_LABELS, SPINE_LABELS, VERTEBRAE
from spinemri.canal.norms import NORM_CELLS
from spinemri.errors import InputError
from spinemri.geometry import Volume
from spinemri.results.result import Result, Row, Segmentation, Table, level_of

# Two more vertebrae at each end than the methods name, so that renumbering drops no outline.
BODIES = ("T7", "T8", *VERTEBRAE, "S2", "S3")
LADDER = (*(name for upper, lower in pairwise(BODIES) for name in (upper, f"{upper}-{lower}")), BODIES[-1])
LADDER_LABELS = {name: value for value, name in enumerate(LADDER, start=101)} | SPINE_LABELS
_BODY = re.compile(rf"\b(?:{'|'.join(BODIES)})\b")

Rename = Callable[[str], str]


def label_values(name: str, part: Segmentation) -> Mapping[str, int]:
    """Every segment that the part can hold."""
    if level_of(name):
        return AXIAL_LABELS
    return {"spine": LADDER_LABELS, "discs": LADDER_LABELS, "cord": CORD_LABELS}.get(name, part.segments)


def shifting(shift: int) -> Rename:
    """Moves each level's name in a text by whole vertebrae: by 1, L4 becomes L5."""

    def moved(body: re.Match[str]) -> str:
        if not 0 <= (place := BODIES.index(body[0]) + shift) < len(BODIES):
            raise InputError(f"the numbering cannot go beyond {body[0]}")
        return BODIES[place]

    return lambda text: _BODY.sub(moved, text)


def relabelled(voxels: np.ndarray, rename: Rename) -> np.ndarray:
    """A label map of LADDER_LABELS values."""
    table, counts = np.zeros(256, np.uint8), np.bincount(voxels[voxels > 0], minlength=256)
    for name, value in LADDER_LABELS.items():
        table[value] = LADDER_LABELS[rename(name)] if counts[value] else 0
    return table[voxels]


def renamed_part(name: str, part: Segmentation, rename: Rename) -> Segmentation:
    if label_values(name, part) is not LADDER_LABELS:
        return replace(part, segments={rename(segment): value for segment, value in part.segments.items()})
    segments = {rename(segment): LADDER_LABELS[rename(segment)] for segment in part.segments}
    return replace(part, labels=Volume(relabelled(part.labels.voxels, rename), part.labels.grid), segments=segments)


def renamed(result: Result, rename: Rename, segments: Mapping[str, Rename]) -> Result:
    """Its parts and rows, and the `segments` of some parts, each by its own rule."""

    def renamed_table(table: Table) -> Table:
        return Table(table.columns, [renamed_row(row, rename) for row in table.rows])

    return replace(
        result,
        segmentations={
            rename(name): renamed_part(name, part, segments[name]) if name in segments else part
            for name, part in result.segmentations.items()
        },
        landmarks={rename(name): points for name, points in result.landmarks.items()},
        tables={name: renamed_table(table) for name, table in result.tables.items()},
    )


def renamed_row(row: Row, rename: Rename) -> Row:
    """Its comparison with the norms was with those of the old level."""
    if not row.get("level") or (level := rename(str(row["level"]))) == row["level"]:
        return row
    return {key: cell for key, cell in row.items() if key not in NORM_CELLS} | {"level": level}


def head_to_foot(level: object) -> tuple[int, int]:
    """A sort key. Unnamed slices come last."""
    number = str(level).removeprefix("slice-")
    return (0, LADDER.index(level)) if level in LADDER else (1, int(number) if number.isdecimal() else 0)
