"""`cohort.csv` and `index.html`. Both are made from the result folders, so they follow corrections."""

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any, TextIO

from spinemri.analysis.provenance import NOTICE
from spinemri.anatomy import FINDINGS
from spinemri.cohort.records import Outcome, tally
from spinemri.corrections.names import head_to_foot
from spinemri.errors import reading, writing
from spinemri.results.folder import SUMMARY
from spinemri.results.pages import PAGES
from spinemri.results.tables import CANAL_COLUMNS, CORD_COLUMNS, DISC_COLUMNS, joined

COHORT, INDEX = "cohort.csv", "index.html"
# From each table's columns to the cohort's.
_TAKEN = {
    "canal": {column.key: column.key for column in CANAL_COLUMNS[1:]},
    "discs": {column.key: f"disc_{column.key}" for column in DISC_COLUMNS[1:]}
    | {key: key for key in ("slip_mm", "body_height_loss_percent", "lordosis_degrees")},
    "cord": {column.key: column.key.removeprefix("level_") for column in CORD_COLUMNS if "level_" in column.key}
    | {"review": "cord_review"},
}
_COLUMNS = (
    *("source", "status", "cause", "folder", "study_review", "level"),
    *(name for names in _TAKEN.values() for name in names.values()),
    *(f"{finding}_{detail}" for finding in FINDINGS for detail in ("probability", "present")),
    "corrected",
)
_FORMULA_STARTS = ("=", "+", "-", "@")

Rows = list[dict[str, str]]


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A text file that takes the place of `path` only once it is whole."""
    partial = path.with_name(f".{path.name}")
    with writing(path.name):
        with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            yield file
        partial.replace(path)


def write_summaries(output: Path, outcomes: Sequence[Outcome]) -> None:
    _write(output, ((outcome, _study_rows(output, outcome)) for outcome in outcomes))


def update_summaries(output: Path, folder: str) -> None:
    """After one study's correction, without reading the others' folders again."""
    studies = read_cohort(output)
    _write(output, ((item, _study_rows(output, item) if item.folder == folder else rows) for item, rows in studies))


def read_cohort(output: Path) -> Iterator[tuple[Outcome, Rows]]:
    """Each study with its rows, as they were written."""
    with reading(COHORT), (output / COHORT).open(encoding="utf-8-sig", newline="") as file:
        for _, run in groupby(csv.DictReader(file), key=lambda row: (row["source"], row["folder"])):
            first: dict[str, Any] = (rows := list(run))[0]
            yield (
                Outcome(_from_text(first["source"]), first["folder"], first["status"], _from_text(first["cause"])),
                rows,
            )


def study_review(rows: Rows) -> list[str]:
    return [reason for reason in _from_text(rows[0]["study_review"]).split("; ") if reason]


def _study_rows(output: Path, outcome: Outcome) -> Rows:
    review, levels = _read_back(output, outcome) if outcome.status == "ok" else ([], [])
    study = {"source": outcome.source, "cause": outcome.cause, "study_review": joined(*review)}
    study = {key: as_text(value) for key, value in study.items()}
    study |= {"status": outcome.status, "folder": outcome.folder if outcome.status == "ok" else ""}
    return [study | level for level in levels or [{}]]


def _write(output: Path, studies: Iterable[tuple[Outcome, Rows]]) -> None:
    titles = ("Needs review", "Failed", "Not marked", "Not done yet")
    groups: dict[str, list[tuple[Outcome, list[str]]]] = {title: [] for title in titles}
    outcomes = []
    with replacing(output / COHORT) as file:
        # With every cell in quotes, a spreadsheet that splits at semicolons finds no formula either.
        table = csv.DictWriter(file, _COLUMNS, quoting=csv.QUOTE_ALL, extrasaction="ignore")
        table.writeheader()
        for outcome, rows in studies:
            table.writerows(rows)
            outcomes.append(outcome)
            review = study_review(rows)
            place = {"ok": 0 if review else 2, "failed": 1, "pending": 3}[outcome.status]
            groups[titles[place]].append((outcome, [outcome.cause] if outcome.cause else review))
    with replacing(output / INDEX) as file:
        file.writelines(PAGES.get_template("index.html").generate(groups=groups, tally=tally(outcomes), notice=NOTICE))


def as_text(cell: str) -> str:
    """Spreadsheets take a leading apostrophe to mean that no formula follows."""
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) else cell


def _from_text(cell: str) -> str:
    return cell[1:] if as_text(cell[1:]) == cell else cell


def _read_back(output: Path, outcome: Outcome) -> tuple[list[str], Rows]:
    """The review reasons, and a row for each level. A damaged folder fails its study, and is left as it is."""
    folder, levels = output / outcome.folder, dict[str, dict[str, str]]()
    try:
        review = json.loads((folder / SUMMARY).read_text(encoding="utf-8"))["review"]
        for name, columns in _TAKEN.items():
            for row in _rows(folder / f"{name}.csv"):
                cells = levels.setdefault(row["level"], {})
                cells |= {columns[key]: value for key, value in row.items() if key in columns and value}
                if row.get("corrected"):
                    cells["corrected"] = "true"
        for row in _rows(folder / "findings.csv"):
            present = {"confirmed": "true", "dismissed": "false"}.get(row["decision"], row["present"])
            cells = {f"{row['finding']}_probability": row["probability"], f"{row['finding']}_present": present}
            levels.setdefault(row["level"], {}).update(cells | ({"corrected": "true"} if row["decision"] else {}))
    except (OSError, ValueError, KeyError, csv.Error):
        outcome.status, outcome.cause = (
            "failed",
            f"its result is damaged: delete {outcome.folder} to have it made again",
        )
        return [], []
    names = sorted(levels, key=head_to_foot)
    return review, [{"level": as_text(name), **levels[name]} for name in names if name]


def _rows(path: Path) -> Rows:
    if not path.exists():
        return []
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
