"""What each set says of a level's findings and grades, as targets for the sagittal network's SCORES."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from spinemri.anatomy import DISCS, LEVELS, SPINE_LABELS
from spinemri.datasets.manifest import Scan, read_rows, spider_patient
from spinemri.datasets.points import level_points
from spinemri.datasets.reports import REPORTS, reported_discs
from spinemri.networks.prompts import SCORES

UNKNOWN = -1.0
SPIDER_GRADINGS = ("spider-gradings.csv", "radiological_gradings.csv")  # The second as SPIDER publishes it.
_SPIDER_COLUMNS = {
    "modic": ("Modic",),
    "endplate defect": ("UP endplate", "LOW endplate"),
    "herniation": ("Disc herniation",),
    "narrowing": ("Disc narrowing",),
    "bulging": ("Disc bulging",),
}
BOX_MM, STENOSIS_BOX_MM = 14.0, 36.0  # From a box's centre to its disc's.

Score = tuple[str, str, float]  # Level, name and target.


def known_scores(scan: Scan, levels: np.ndarray) -> np.ndarray:
    """Level by score: from 0 to 1, or UNKNOWN. `levels` is the scan's label map, on which boxes are placed."""
    scores = np.full((len(LEVELS), len(SCORES)), UNKNOWN, np.float32)
    grades = ((level, "pfirrmann", (grade - 1) / 4) for level, grade in pfirrmann_grades(scan).items())
    for level, name, target in (
        *known_findings(scan),
        *grades,
        *_spider(scan),
        *_boxes(scan, levels),
        *_reported(scan),
    ):
        scores[LEVELS.index(level), SCORES.index(name)] = target
    return scores


def known_findings(scan: Scan) -> list[Score]:
    points = level_points(scan)
    return [*((point.level, *finding) for point in points for finding in point.findings.items()), *scan.decisions]


def pfirrmann_grades(scan: Scan) -> dict[str, int]:
    """The grade is defined on T2."""
    if scan.contrast != "T2":
        return {}
    given = {level: row["Pfirrman grade"] for level, row in spider_gradings(scan).items()}
    for row in _own_rows(scan, scan.image_path.with_name("pfirrmann.csv")):
        given |= {level: row[level] for level in DISCS if level in row}
    return {level: int(grade) for level, grade in given.items() if grade in list("12345")}


def spider_gradings(scan: Scan) -> dict[str, dict[str, str]]:
    rows = [row for name in SPIDER_GRADINGS for row in _own_rows(scan, scan.folder / name)]
    return {DISCS[-number]: row for row in rows if 1 <= (number := int(row["IVD label"])) <= len(DISCS)}


def _spider(scan: Scan) -> Iterator[Score]:
    for level, row in spider_gradings(scan).items():
        for name, columns in _SPIDER_COLUMNS.items():
            yield level, name, any(row[column] != "0" for column in columns)


def _boxes(scan: Scan, levels: np.ndarray) -> Iterator[Score]:
    if not (boxes := _own_rows(scan, scan.image_path.with_name("boxes.csv"))):
        return
    centres = np.array([(float(box["y"]), float(box["x"])) for box in boxes])
    discs = {level: pixels.mean(0) for level in DISCS if (pixels := np.argwhere(levels[0] == SPINE_LABELS[level])).size}
    distances = np.linalg.norm(centres[:, None] - np.reshape(list(discs.values()), (-1, 2)), axis=2) * scan.pixel_mm
    for index, level in enumerate(discs):
        own = [(box["finding"], row[index]) for box, row in zip(boxes, distances, strict=True) if row.argmin() == index]
        yield level, "boxed stenosis", any(kind == "stenosis" and mm < STENOSIS_BOX_MM for kind, mm in own)
        if kinds := {kind for kind, mm in own if mm < BOX_MM} - {"stenosis", "spondylolisthesis"}:
            yield level, "boxed bulge", bool(kinds & {"bulge", "thoracic bulge"})
            yield level, "boxed degeneration", "degenerated" in kinds


def _reported(scan: Scan) -> Iterator[Score]:
    for row in _own_rows(scan, scan.folder / REPORTS):
        for level, disc in reported_discs(row["report"]).items():
            yield level, "reported bulge", disc.shape != "normal"
            yield level, "reported herniation", disc.shape == "herniation"


def _own_rows(scan: Scan, table: Path) -> list[dict[str, str]]:
    return _by_patient(table).get(scan.patient, []) if table.exists() else []


@cache
def _by_patient(table: Path) -> dict[str, list[dict[str, str]]]:
    patients: dict[str, list[dict[str, str]]] = {}
    for row in read_rows(table):
        patients.setdefault(row.get("patient") or spider_patient(row["Patient"]), []).append(row)
    return patients
