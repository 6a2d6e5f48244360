"""A Result as a folder, which appears whole or not at all."""

import csv
import json
import math
import shutil
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from spinemri.errors import InputError, writing
from spinemri.results.picture import draw_pictures, encoded, overview, thumbnail
from spinemri.results.result import Result, Table
from spinemri.results.slicer_files import write_landmarks, write_segmentation
from spinemri.results.tables import cell_text
from spinemri.threads import in_threads

FORMAT_VERSION = 1
SUMMARY, OVERVIEW, THUMBNAIL = "result.json", "overview.png", "thumbnail.jpg"
REPORT, DICTATION = "report.html", "summary.txt"
CORRECTIONS = "corrections.json"
SCRATCH_PREFIX = ".spinemri-"
DESKTOP_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


@dataclass(frozen=True)
class Extras:
    """What a folder holds besides the result itself."""

    report: bool = False
    identify: bool = False  # Name the patient in the report.
    dicom: bool = False
    corrections: str = ""  # The text of CORRECTIONS.


def is_empty(folder: Path) -> bool:
    return not {path.name for path in folder.glob("*")} - DESKTOP_LITTER


def holds_another_study(folder: Path, result: Result) -> bool:
    """Whether it holds a result that is known to come from other images."""
    try:
        means = json.loads((folder / SUMMARY).read_text(encoding="utf-8"))["images"].values()
    except (OSError, ValueError, KeyError, TypeError):
        return False
    own = [part.image_mean or 0 for part in result.segmentations.values()]
    return not any(math.isclose(one, other, rel_tol=1e-4) for one in own for other in means)


def check_destination(folder: Path, overwrite: bool) -> None:
    """Only an earlier result is ever replaced, and only when asked."""
    if folder.exists() and not folder.is_dir():
        raise InputError("the output path is a file, not a folder")
    if names := {path.name for path in folder.glob("*")} - DESKTOP_LITTER:
        try:
            ours = {SUMMARY, *json.loads((folder / SUMMARY).read_text(encoding="utf-8"))["files"]}
        except (OSError, ValueError, KeyError, TypeError):
            ours = set()
        if names - ours:
            raise InputError("the output folder holds files that are not a SpineMRI result: choose another folder")
        if not overwrite:
            raise InputError("the output folder already holds a result: choose another folder, or add --overwrite")


def write_folder(result: Result, folder: Path, overwrite: bool = False, extras: Extras | None = None) -> None:
    folder = folder.resolve()
    check_destination(folder, overwrite)
    with writing("the result"):
        # Not by tempfile: on Windows, what is made in its folders stays closed to other users.
        scratch = folder.parent / f"{SCRATCH_PREFIX}{uuid4().hex[:12]}"
        new, old = scratch / "new", scratch / "old"
        try:
            new.mkdir(parents=True)
            _write_files(result, new, extras or Extras())
            if folder.exists():
                folder.rename(old)
            new.rename(folder)
        finally:
            if old.exists() and not folder.exists():
                old.rename(folder)
            shutil.rmtree(scratch, ignore_errors=True)


def _write_files(result: Result, folder: Path, extras: Extras) -> None:
    paths = [folder / f"{name}.seg.nrrd" for name in result.segmentations]
    in_threads(write_segmentation, result.segmentations.values(), paths)
    for name, landmarks in result.landmarks.items():
        write_landmarks(landmarks, folder / f"{name}.mrk.json")
    for name, table in result.tables.items():
        _write_table(table, folder / f"{name}.csv")
    if extras.corrections:
        (folder / CORRECTIONS).write_text(extras.corrections, encoding="utf-8")
    pictures = draw_pictures(result)
    whole = overview(pictures, result.provenance["notice"])
    (folder / OVERVIEW).write_bytes(encoded(whole, ".png"))
    # These writers are imported only when asked for, since their libraries take long to load.
    if extras.report:
        from spinemri.results.dictation import dictation_text
        from spinemri.results.report import report_html

        (folder / REPORT).write_text(report_html(result, pictures, extras.identify), encoding="utf-8")
        (folder / DICTATION).write_text(dictation_text(result), encoding="utf-8")
        (folder / THUMBNAIL).write_bytes(encoded(thumbnail(whole), ".jpg"))
    if extras.dicom:
        from spinemri.results.dicom.export import write_dicom

        write_dicom(result, folder)
    files = sorted(path.name for path in folder.iterdir())
    summary = {"format_version": FORMAT_VERSION, **result.provenance, "review": result.review}
    images = {name: part.image_mean for name, part in result.segmentations.items()}
    summary |= {"skipped": result.skipped, "images": images, "files": files}
    (folder / SUMMARY).write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")


def _write_table(table: Table, path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(column.key for column in table.columns)
        writer.writerows([cell_text(row.get(column.key), column) for column in table.columns] for row in table.rows)
