"""A result folder back to a Result. A folder holds no pixels, so its images are blank. Axial levels come cropped."""

import csv
import json
from pathlib import Path

import numpy as np

from spinemri.cord.kseg import in_cord_view
from spinemri.errors import InputError, reading
from spinemri.geometry import Grid, Plane, Volume
from spinemri.results.folder import FORMAT_VERSION, SUMMARY
from spinemri.results.result import Cell, Column, Result, Row, Segmentation, Table, level_of
from spinemri.results.slicer_files import read_landmarks, read_segmentation
from spinemri.results.tables import CANAL_COLUMNS, CORD_COLUMNS, DISC_COLUMNS, FINDING_COLUMNS, SAC_COLUMNS
from spinemri.study.series import Stack

TABLE_COLUMNS = {
    "findings": FINDING_COLUMNS,
    "discs": DISC_COLUMNS,
    "canal": CANAL_COLUMNS,
    "sac": SAC_COLUMNS,
    "cord": CORD_COLUMNS,
}


def read_folder(folder: Path) -> Result:
    with reading(f"the folder's {SUMMARY}"):
        summary = json.loads((folder / SUMMARY).read_text(encoding="utf-8"))
        if summary.pop("format_version") > FORMAT_VERSION:
            raise InputError("the result folder is from a newer version of SpineMRI")
        files, means = summary.pop("files"), summary.pop("images", {})
        result = Result(review=summary.pop("review"), skipped=summary.pop("skipped"), provenance=summary)
    for file in files:
        path = folder / Path(file).name
        name, _, kind = path.name.partition(".")
        with reading(path.name):
            if kind == "seg.nrrd":
                labels, segments = read_segmentation(path)
                image = Volume.blank(_view(name, labels))
                result.segmentations[name] = Segmentation(labels, segments, image, image_mean=means.get(name))
                result.crop_levels()
            elif kind == "mrk.json":
                result.landmarks[name] = read_landmarks(path)
            elif kind == "csv" and name in TABLE_COLUMNS:
                result.tables[name] = Table(TABLE_COLUMNS[name], _rows(path, TABLE_COLUMNS[name]))
    return result


def _view(name: str, labels: Volume) -> Grid:
    """The slices on which the method of that name worked."""
    stack = Stack.from_volume(labels)
    if name == "cord":
        return in_cord_view(stack, stack.plane).grid
    view = stack.viewed(stack.volume(), Plane.AXIAL if level_of(name) else Plane.SAGITTAL)
    if name == "discs" or level_of(name):
        return view.grid.slice(int(np.count_nonzero(view.voxels, axis=(1, 2)).argmax()))
    return view.grid


def _rows(path: Path, columns: tuple[Column, ...]) -> list[Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [{column.key: _cell(row.get(column.key), column) for column in columns} for row in csv.DictReader(file)]


def _cell(text: str | None, column: Column) -> Cell:
    if not text:
        return None
    return text.lower() == "true" if column.kind is bool else column.kind(text)
