"""The cord's area along its length against the normal band, as shapes for an SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from spinemri.cord.levels import NORMAL_CORD, normal_band
from spinemri.results.result import Row

WIDTH, HEIGHT = 440.0, 170.0
TICK_MM2 = 20


@dataclass(frozen=True)
class CordPlot:
    """In the SVG's units, with the head on the left and y growing downward."""

    curves: list[str]  # Each an unbroken run of slices.
    bands: list[tuple[float, float, float, float]]  # x, y, width and height of two SDs around each level's mean.
    levels: list[tuple[float, str]]
    ticks: list[tuple[float, int]]
    length_mm: float
    doubts: list[str]
    width: float = WIDTH
    height: float = HEIGHT


def cord_plot(rows: Sequence[Row]) -> CordPlot | None:
    """None if there is no cord."""

    def number(row: Row, key: str = "distance_mm") -> float:
        return float(row.get(key) or 0)

    cord = [row for row in rows if row.get("cord_area_mm2")]
    if len(cord) < 2 or (length := number(cord[-1]) - number(cord[0])) <= 0:
        return None
    rows = rows[rows.index(cord[0]) : rows.index(cord[-1]) + 1]
    top = TICK_MM2 * (1 + int(max(79, *(number(row, "cord_area_mm2") for row in cord)) // TICK_MM2))

    def x(row: Row) -> float:
        return round(WIDTH * (number(row) - number(cord[0])) / length, 1)

    def y(area: float) -> float:
        return round(HEIGHT * (1 - area / top), 1)

    bands, levels = [], []
    for level, run in groupby(rows, key=lambda row: str(row["level"] or "")):
        places = list(map(x, run))
        levels.append(((places[0] + places[-1]) / 2, level))
        if level in NORMAL_CORD:
            low, high = map(y, normal_band(level))
            bands.append((places[0], high, places[-1] - places[0], low - high))
    curves = [
        " ".join(f"{x(row)},{y(number(row, 'cord_area_mm2'))}" for row in run)
        for measured, run in groupby(rows, key=lambda row: bool(row.get("cord_area_mm2")))
        if measured
    ]
    doubts = dict.fromkeys(reason for row in cord for reason in str(row["review"]).split("; ") if reason)
    return CordPlot(curves, bands, levels, [(y(area), area) for area in range(0, top + 1, TICK_MM2)], length, [*doubts])
