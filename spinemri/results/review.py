"""The reasons for which a row needs review."""

from spinemri.anatomy import LEVELS
from spinemri.results.result import Result, Row, Table
from spinemri.results.tables import joined
from spinemri.sagittal.numbering import UNCERTAIN_NUMBERING


def reasons_of(row: Row) -> list[str]:
    return [reason for reason in str(row.get("review") or "").split("; ") if reason]


def with_reasons(row: Row, *reasons: str) -> Row:
    """A copy that has these reasons alone."""
    return row | {"review": joined(*dict.fromkeys(reasons))}


def mark_numbering(result: Result) -> None:
    """Repeats the doubt about the numbering on every row that names a level."""

    def marked(row: Row) -> Row:
        return with_reasons(row, *reasons_of(row), UNCERTAIN_NUMBERING) if row.get("level") in LEVELS else row

    result.tables = {name: Table(table.columns, list(map(marked, table.rows))) for name, table in result.tables.items()}
