"""A Result as the text that the command line prints."""

from collections.abc import Iterator
from typing import Any

from spinemri.anatomy import LEVELS, VERTEBRAE
from spinemri.cord.levels import conus_level
from spinemri.results.result import Result, Row, Table
from spinemri.results.tables import CANAL_CAVEATS, cell_text, finding_title

_CANAL_HEADINGS = {
    "level": "level",
    "sac_area_mm2": "sac mm2",
    "sac_ap_mm": "sac AP",
    "ap_diameter_mm": "canal AP",
    "left_foramen_mm": "L foramen",
    "right_foramen_mm": "R foramen",
    "herniation": "herniation",
    "area_percentile": "percentile",
}
_DISC_HEADINGS = {
    "level": "level",
    "front_height_mm": "front",
    "middle_height_mm": "middle",
    "back_height_mm": "back",
    "ap_length_mm": "AP length",
    "relative_signal": "signal/CSF",
    "slip_mm": "slip",
    "pfirrmann": "Pfirrmann",
}


def summary_lines(result: Result) -> Iterator[str]:
    yield from map(series_line, result.provenance["inputs"])
    spine = result.segmentations.get("spine")
    if levels := [name for name in LEVELS if spine and name in spine.segments]:
        vertebrae = sum(name in VERTEBRAE for name in levels)
        yield f"\nLevels: {levels[0]} to {levels[-1]}, {vertebrae} vertebrae and {len(levels) - vertebrae} discs"
        if anchor := result.provenance.get("anchor"):
            yield f"They are counted from the anchor {anchor}."
    if findings := result.tables.get("findings"):
        present = [finding_text(row) for row in findings.rows if row["present"]]
        yield f"Suggested findings: {', '.join(present)}" if present else "No findings suggested; that excludes none."
    if discs := result.tables.get("discs"):
        yield "\nDiscs, in mm:"
        yield from _table_lines(discs, _DISC_HEADINGS)
    if canal := result.tables.get("canal"):
        yield "\nCanal, in mm:"
        yield from _table_lines(canal, _CANAL_HEADINGS)
        yield from CANAL_CAVEATS
    if cord := result.tables.get("cord"):
        yield ""
        yield from _cord_lines(cord, conus_text(result))
    yield from (f"\nSkipped: {reason}" for reason in result.skipped)
    if result.review:
        yield "\nNeeds review:"
        yield from (f"  {reason}" for reason in result.review)
    yield f"\n{result.provenance['notice']}"


def series_line(series: dict[str, Any]) -> str:
    parts = [series["plane"] or "no orientation"]
    if series["contrast"] and series["plane"] != "localiser":
        parts[0] += f" {series['contrast']} (by {series['contrast_from']})"
    parts.append(f"{series['slices']} slice{'s' * (series['slices'] > 1)}")
    if series["stacks"] > 1:
        parts[-1] += f" in {series['stacks']} stacks"
    if series["used_for"]:
        parts.append(f"used for {', '.join(series['used_for'])}")
    return f"Series {series['series']}: {', '.join(parts)}"


def finding_text(row: Row) -> str:
    return f"{row['level']} {finding_title(row['finding'])} ({row['probability']:.2f})"


def conus_text(result: Result) -> str:
    if (conus := result.landmarks.get("cord", {}).get("Conus")) is None:
        return "conus not found"
    level = conus_level(result.tables["cord"].rows, conus)
    return f"conus at {level}" if level else "conus found"


def _cord_lines(table: Table, conus: str) -> Iterator[str]:
    rows = [row for row in table.rows if row.get("cord_area_mm2")]
    yield f"Cord: measured on {len(rows)} slices; {conus}"
    for level, row in {row["level"]: row for row in rows if row.get("level_cord_area_z") is not None}.items():
        yield f"{level:<11}{row['level_cord_area_mm2']:.0f} mm2, z = {row['level_cord_area_z']:.1f}"
    if any("too thick" in str(row["review"]) for row in rows):
        yield "The slices are too thick for its area and width."


def _table_lines(table: Table, headings: dict[str, str]) -> Iterator[str]:
    columns = table.filled_columns(headings)
    yield "".join(f"{headings[column.key]:<11}" for column in columns).rstrip()
    for row in table.rows:
        cells = [cell_text(row.get(column.key), column) or "-" for column in columns]
        if set(cells[1:]) == {"-"}:
            cells[1:] = [str(row["review"])]
        yield "".join(f"{cell:<11}" for cell in cells).rstrip()
