"""Tables as people save them: CSV with any separator, or Excel, with anything above the header."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from charset_normalizer import from_bytes

from spinemri.errors import InputError, needs_extra

MAX_MEGABYTES = 500
HEADER_WITHIN_ROWS = 50
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


@dataclass(frozen=True, slots=True)
class TableRow:
    number: int
    cells: dict[str, str]


def read_table(
    path: Path, needed: Mapping[str, str], name: str, optional: Mapping[str, str] | None = None
) -> list[TableRow]:
    """Columns are found by a pattern for their heading, in lower case with one space between words."""
    nearest = list(needed)
    for sheet in _sheets(path, name):
        rows = enumerate(sheet, start=1)
        try:
            for _, header in islice(rows, HEADER_WITHIN_ROWS):
                places = _places(header, {**needed, **(optional or {})})
                if not (missing := [key for key in needed if key not in places]):
                    return _body(rows, header, _unambiguous(places, header, name))
                nearest = min(nearest, missing, key=len)
        except csv.Error as error:
            raise InputError(f"{name} is not a readable table: {error}") from error
    raise InputError(f"{name} has no column for {' or '.join(nearest)}")


def read_lines(path: Path, name: str) -> list[str]:
    return _text(path, name).splitlines()


def _places(header: list[str], patterns: Mapping[str, str]) -> dict[str, list[int]]:
    """A pattern's alternatives are in order of preference."""
    headings = [" ".join(re.findall(r"[^\W_]+", cell.casefold())) for cell in header]
    places: dict[str, list[int]] = {}
    for key, pattern in patterns.items():
        for choice in pattern.split("|"):
            if found := [place for place, heading in enumerate(headings) if re.fullmatch(choice, heading)]:
                places.setdefault(key, found)
    return places


def _unambiguous(places: dict[str, list[int]], header: list[str], name: str) -> dict[str, int]:
    for key, found in places.items():
        if len(found) > 1:
            raise InputError(f"{name} has several columns for {key}: {', '.join(header[place] for place in found)}")
    return {key: found[0] for key, found in places.items()}


def _body(rows: Iterator[tuple[int, list[str]]], header: list[str], places: dict[str, int]) -> list[TableRow]:
    body = []
    for number, row in rows:
        if any(cell.strip() for cell in row[len(header) :]):
            raise InputError(f"row {number} has more cells than the header: a decimal comma may need quotes")
        cells = {key: "".join(row[place : place + 1]).strip() for key, place in places.items()}
        if any(cells.values()) and row != header:
            body.append(TableRow(number, cells))
    return body


def _sheets(path: Path, name: str) -> Iterator[Iterator[list[str]]]:
    """Each way to read the file as rows of text."""
    if path.suffix.lower() not in _WORKBOOKS:
        text = _text(path, name)
        for separator in ",;\t|":
            yield csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        return
    with needs_extra("norms"):
        from python_calamine import CalamineError, CalamineWorkbook
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(_content(path, name)))
        for title in workbook.sheet_names:
            rows = workbook.get_sheet_by_name(title).to_python(skip_empty_area=False)
            yield ([f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows)
    except CalamineError as error:
        raise InputError(f"{name} is damaged, locked or not a workbook") from error


def _text(path: Path, name: str) -> str:
    if (decoded := from_bytes(_content(path, name)).best()) is None:
        raise InputError(f"{name} is not a text file")
    return str(decoded)


def _content(path: Path, name: str) -> bytes:
    try:
        if path.stat().st_size > MAX_MEGABYTES * 1e6:
            raise InputError(f"{name} is over the limit of {MAX_MEGABYTES} MB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{name} cannot be opened: {error.strerror}") from error
