"""Rows of a result in a table widget. Doubtful rows, corrected cells and values under a limit stand out."""

from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import NamedTuple

import qt
from slicer.i18n import tr as _

from spinemri.canal.measure import is_below_limit
from spinemri.results.result import Row, Table
from spinemri.results.tables import cell_text

AMBER, GREEN, GREY = "#ffe2a8", "#c5e8c5", "#808080"
MAX_ROWS_SHOWN = 19


class Cell(NamedTuple):
    text: str
    tip: str = ""
    fill: str = ""
    bold: bool = False
    faint: bool = False


class CellGrid:
    """Rewrites only the cells that change, since it follows a dragged landmark."""

    def __init__(self, widget: qt.QTableWidget, picked: Callable[[int, int], None]) -> None:
        self.widget, self._cells, self._headings = widget, dict[tuple[int, int], Cell](), list[Cell]()
        widget.verticalHeader().hide()
        widget.verticalHeader().setDefaultSectionSize(widget.fontMetrics().height() + 6)
        widget.horizontalHeader().setSectionResizeMode(qt.QHeaderView.Stretch)
        widget.horizontalHeader().setHighlightSections(False)
        widget.setEditTriggers(qt.QAbstractItemView.NoEditTriggers)
        widget.setSelectionMode(qt.QAbstractItemView.SingleSelection)
        widget.setWordWrap(False)
        widget.setTextElideMode(qt.Qt.ElideNone)
        # A click on the current row counts too: the views may have moved on.
        for signal in ("cellClicked(int,int)", "currentCellChanged(int,int,int,int)"):
            widget.connect(signal, lambda row, column: picked(row, column) if row >= 0 else None)

    def show(self, headings: list[Cell], rows: Sequence[Sequence[Cell]]) -> None:
        widget = self.widget
        if headings != self._headings or len(rows) != widget.rowCount:
            was_blocked = widget.blockSignals(True)
            widget.setRowCount(len(rows))
            widget.setColumnCount(len(headings))
            widget.blockSignals(was_blocked)
            for place, heading in enumerate(headings):
                widget.setHorizontalHeaderItem(place, _item(heading))
            body = min(len(rows), MAX_ROWS_SHOWN) * widget.verticalHeader().defaultSectionSize
            widget.setFixedHeight(widget.horizontalHeader().sizeHint.height() + body + 2 * widget.frameWidth)
            widget.setVisible(bool(rows))
            self._headings, self._cells = headings, {}
        for row, cells in enumerate(rows):
            for column, cell in enumerate(cells):
                if self._cells.get((row, column)) != cell:
                    widget.setItem(row, column, _item(cell))
                    self._cells[row, column] = cell

    def select(self, row: int) -> None:
        """Without moving the views."""
        was_blocked = self.widget.blockSignals(True)
        self.widget.setCurrentCell(row, 0)
        self.widget.blockSignals(was_blocked)


class ResultTable:
    def __init__(self, widget: qt.QTableWidget, headings: Mapping[str, str], picked: Callable[[Row], None]) -> None:
        """Of `headings`, by column key, those that hold a value are shown."""
        self.grid, self._headings = CellGrid(widget, lambda row, _column: picked(self.rows[row])), headings
        self.rows: list[Row] = []
        widget.setSelectionBehavior(qt.QAbstractItemView.SelectRows)
        widget.hide()

    @property
    def current(self) -> Row | None:
        return self.rows[row] if 0 <= (row := self.grid.widget.currentRow()) < len(self.rows) else None

    def show(self, table: Table | None) -> None:
        table = table or Table((), [])
        columns = table.filled_columns(column for column in self._headings if column in {c.key for c in table.columns})
        self.rows = table.rows
        headings = [Cell(self._headings[column.key], f"{column.title} {column.unit}") for column in columns]
        self.grid.show(
            headings, [[_cell(row, c.key, cell_text(row.get(c.key), c)) for c in columns] for row in table.rows]
        )

    def reasons(self) -> str:
        levels: dict[str, list[str]] = {}
        for row in self.rows:
            if row.get("review"):
                levels.setdefault(str(row["review"]), []).append(str(row["level"]))
        return "\n".join(f"⚠ {', '.join(names)}: {reason}." for reason, names in levels.items())


def _cell(row: Row, key: str, text: str) -> Cell:
    review, corrected = str(row.get("review") or ""), key in str(row.get("corrected") or "").split()
    below = is_below_limit(row, key)
    marks = "▼" * below + "✎" * corrected + "⚠" * (key == "level" and bool(review))
    tips = (review, str(row["below_limits"]) if below else "", _("corrected") if corrected else "")
    return Cell(f"{text or '-'} {marks}".strip(), "; ".join(filter(None, tips)), AMBER if review else "", corrected)


def _item(cell: Cell) -> qt.QTableWidgetItem:
    item = qt.QTableWidgetItem(cell.text)
    item.setTextAlignment(qt.Qt.AlignCenter)
    if cell.tip:
        item.setToolTip(f"<p>{escape(cell.tip)}</p>")
    if cell.fill:
        item.setBackground(qt.QBrush(qt.QColor(cell.fill)))
    if cell.fill or cell.faint:  # Whatever the theme.
        item.setForeground(qt.QBrush(qt.QColor(GREY if cell.faint else "black")))
    if cell.bold:
        font = item.font()
        font.setBold(True)
        item.setFont(font)
    return item
