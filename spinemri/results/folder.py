"""A Result as a folder, which appears whole or not at all."""

import csv
import json
import tempfile
from pathlib import Path

from spinemri.errors import InputError
from spinemri.results.picture import write_overview
from spinemri.results.result import Result, Table
from spinemri.results.slicer_files import write_landmarks, write_segmentation
from spinemri.results.tables import cell_text

FORMAT_VERSION = 1
SUMMARY, OVERVIEW = "result.json", "overview.png"
_DESKTOP_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


def check_destination(folder: Path, overwrite: bool) -> None:
    """Only an earlier result is ever replaced, and only when asked."""
    if folder.exists() and not folder.is_dir():
        raise InputError("the output path is a file, not a folder")
    if names := {path.name for path in folder.glob("*")} - _DESKTOP_LITTER:
        try:
            ours = {SUMMARY, *json.loads((folder / SUMMARY).read_text(encoding="utf-8"))["files"]}
        except (OSError, ValueError, KeyError, TypeError):
            ours = set()
        if names - ours:
            raise InputError("the output folder holds files that are not a SpineMRI result: choose another folder")
        if not overwrite:
            raise InputError("the output folder already holds a result: choose another folder, or add --overwrite")


def write_folder(result: Result, folder: Path, overwrite: bool = False) -> None:
    folder = folder.resolve()
    check_destination(folder, overwrite)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".spinemri-", dir=folder.parent) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            _write_files(result, new)
            try:
                if folder.exists():
                    folder.rename(old)
                new.rename(folder)
            finally:
                if old.exists() and not folder.exists():
                    old.rename(folder)
    except OSError as error:
        raise InputError(f"the result could not be written: {error.strerror or error}") from error


def _write_files(result: Result, folder: Path) -> None:
    for name, segmentation in result.segmentations.items():
        write_segmentation(segmentation, folder / f"{name}.seg.nrrd")
    for name, landmarks in result.landmarks.items():
        write_landmarks(landmarks, folder / f"{name}.mrk.json")
    for name, table in result.tables.items():
        _write_table(table, folder / f"{name}.csv")
    write_overview(result, folder / OVERVIEW)
    files = sorted(path.name for path in folder.iterdir())
    summary = {"format_version": FORMAT_VERSION, **result.provenance, "review": result.review}
    summary |= {"skipped": result.skipped, "files": files}
    (folder / SUMMARY).write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")


def _write_table(table: Table, path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(column.key for column in table.columns)
        writer.writerows([cell_text(row.get(column.key), column) for column in table.columns] for row in table.rows)
