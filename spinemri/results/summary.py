"""A Result as the text that the command line prints."""

from collections.abc import Iterator
from typing import Any

from spinemri.anatomy import LEVELS, VERTEBRAE
from spinemri.results.result import Result, Table
from spinemri.results.tables import cell_text

_CANAL_HEADINGS = {
    "level": "level",
    "sac_area_mm2": "sac mm2",
    "sac_ap_mm": "sac AP",
    "ap_diameter_mm": "canal AP",
    "left_foramen_mm": "L foramen",
    "right_foramen_mm": "R foramen",
    "herniation": "herniation",
}


def summary_lines(result: Result) -> Iterator[str]:
    yield from map(_series_line, result.provenance["inputs"])
    if spine := result.segmentations.get("spine"):
        levels = [name for name in LEVELS if name in spine.segments]
        vertebrae = sum(name in VERTEBRAE for name in levels)
        yield f"\nLevels: {levels[0]} to {levels[-1]}, {vertebrae} vertebrae and {len(levels) - vertebrae} discs"
    if findings := result.tables.get("findings"):
        present = [
            f"{row['level']} {row['finding']} ({row['probability']:.2f})" for row in findings.rows if row["present"]
        ]
        yield f"Suggested findings: {', '.join(present)}" if present else "No findings suggested; that excludes none."
    if canal := result.tables.get("canal"):
        yield ""
        yield from _canal_lines(canal)
        yield "Lengths in mm. Canal AP runs from bone to disc, with epidural fat; a foramen is the axial gap."
        yield "The herniation grade is the disc margin's shape alone, and has not been checked against radiologists."
    if cord := result.tables.get("cord"):
        yield ""
        yield from _cord_lines(cord, has_conus="cord" in result.landmarks)
    yield from (f"\nSkipped: {reason}" for reason in result.skipped)
    if result.review:
        yield "\nNeeds review:"
        yield from (f"  {reason}" for reason in result.review)
    yield f"\n{result.provenance['notice']}"


def _series_line(series: dict[str, Any]) -> str:
    parts = [series["plane"] or "no orientation"]
    if series["contrast"] and series["plane"] != "localiser":
        parts[0] += f" {series['contrast']} (by {series['contrast_from']})"
    parts.append(f"{series['slices']} slice{'s' * (series['slices'] > 1)}")
    if series["stacks"] > 1:
        parts[-1] += f" in {series['stacks']} stacks"
    if series["used_for"]:
        parts.append(f"used for {', '.join(series['used_for'])}")
    return f"Series {series['series']}: {', '.join(parts)}"


def _cord_lines(table: Table, has_conus: bool) -> Iterator[str]:
    rows = [row for row in table.rows if row.get("cord_area_mm2")]
    conus = (
        f"conus at {rows[-1]['level']}"
        if has_conus and rows and rows[-1]["level"]
        else "conus found"
        if has_conus
        else "no conus"
    )
    yield f"Cord: measured on {len(rows)} slices; {conus}"
    for level, row in {row["level"]: row for row in rows if row.get("level_cord_area_z") is not None}.items():
        yield f"{level:<11}{row['level_cord_area_mm2']:.0f} mm2, z = {row['level_cord_area_z']:.1f}"
    if any("too thick" in str(row["review"]) for row in rows):
        yield "The slices are too thick for its area and width."


def _canal_lines(table: Table) -> Iterator[str]:
    columns = [column for column in table.columns if column.key in _CANAL_HEADINGS]
    yield "".join(f"{_CANAL_HEADINGS[column.key]:<11}" for column in columns).rstrip()
    for row in table.rows:
        cells = [cell_text(row.get(column.key), column) or "-" for column in columns]
        if set(cells[1:]) == {"-"}:
            cells[1:] = [str(row["review"])]
        yield "".join(f"{cell:<11}" for cell in cells).rstrip()
