"""A Draft as JSON text, for a scene and for a result folder. It holds no pixels, paths or patient details."""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Container
from dataclasses import asdict
from typing import Any

import numpy as np

from spinemri.corrections.draft import Draft, Notes
from spinemri.corrections.edits import Edits
from spinemri.errors import InputError, reading
from spinemri.geometry import Grid, Volume
from spinemri.results.reading import TABLE_COLUMNS
from spinemri.results.result import Result, Segmentation, Table
from spinemri.study.series import check_size

DRAFT_FORMAT = 1


def automatic_state(draft: Draft) -> dict[str, Any]:
    """Large, and the same until the next run or renaming."""
    result = draft.automatic
    segmentations = {
        name: {
            "grid": asdict(part.labels.grid),
            "view": asdict(part.image.grid),
            "whole": part.whole and asdict(part.whole),
            "image_mean": part.image_mean,
            "segments": part.segments,
            "labels": _packed(part.labels.voxels),
        }
        for name, part in result.segmentations.items()
    }
    return {
        "format_version": DRAFT_FORMAT,
        "segmentations": segmentations,
        "landmarks": result.landmarks,
        "tables": {name: table.rows for name, table in result.tables.items()},
        "provenance": result.provenance,
        "notes": list(map(asdict, draft.notes)),
        "numbering_in_doubt": draft.numbering_in_doubt,
    }


def edits_state(edits: Edits, held_elsewhere: Container[str]) -> dict[str, Any]:
    """Without the edited outlines of the parts that a segmentation holds."""
    labels = {name: _packed(voxels) for name, voxels in edits.labels.items() if name not in held_elsewhere}
    return vars(edits) | {"labels": labels, "chosen": sorted(edits.chosen)}


def as_json(state: dict[str, Any]) -> str:
    return json.dumps(state, default=lambda array: array.tolist(), separators=(",", ":"))


def restored(automatic: dict[str, Any], edits: dict[str, Any]) -> Draft:
    with reading("the record of corrections"):
        if automatic["format_version"] > DRAFT_FORMAT:
            raise InputError("the corrections are from a newer version of SpineMRI")
        result = Result(
            {name: _segmentation(part) for name, part in automatic["segmentations"].items()},
            {name: _points(points) for name, points in automatic["landmarks"].items()},
            {name: Table(TABLE_COLUMNS[name], rows) for name, rows in automatic["tables"].items()},
            provenance=automatic["provenance"],
        )
        arrays = {
            "labels": {
                name: _unpacked(text, result.segmentations[name].labels.grid) for name, text in edits["labels"].items()
            },
            "points": {name: _points(points) for name, points in edits["points"].items()},
            "chosen": set(edits["chosen"]),
            "centreline": _array(edits["centreline"]),
        }
        notes = [Notes(**notes) for notes in automatic["notes"]]
        return Draft(result, notes, automatic["numbering_in_doubt"], Edits(**edits | arrays))


def _array(numbers: list[Any] | None) -> Any:
    return None if numbers is None else np.array(numbers, float)


def _points(points: dict[str, Any]) -> dict[str, Any]:
    return {label: _array(point) for label, point in points.items()}


def _grid(stored: dict[str, Any]) -> Grid:
    check_size(stored["shape"], "a segmentation")
    return Grid(tuple(stored["shape"]), _array(stored["affine"]))


def _segmentation(stored: dict[str, Any]) -> Segmentation:
    grid, view, whole = _grid(stored["grid"]), _grid(stored["view"]), stored["whole"] and _grid(stored["whole"])
    labels = Volume(_unpacked(stored["labels"], grid), grid)
    return Segmentation(labels, stored["segments"], Volume.blank(view), image_mean=stored["image_mean"], whole=whole)


def _packed(voxels: np.ndarray) -> str:
    return b64encode(zlib.compress(voxels.tobytes(), 1)).decode()


def _unpacked(text: str, grid: Grid) -> np.ndarray:
    try:
        voxels = zlib.decompressobj().decompress(b64decode(text), int(np.prod(grid.shape)))
    except zlib.error as error:
        raise ValueError from error
    return np.frombuffer(voxels, np.uint8).reshape(grid.shape)
