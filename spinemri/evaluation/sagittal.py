"""The sagittal model against people's outlines, points and findings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from spinemri.anatomy import CANAL, DISCS, FINDINGS, SPINE_LABELS
from spinemri.datasets.manifest import Scan
from spinemri.datasets.points import level_points
from spinemri.datasets.sagittal_labels import partial_labels, true_levels
from spinemri.evaluation.metrics import Figures, dice
from spinemri.networks.runner import Model
from spinemri.sagittal.prediction import NoSpineError
from spinemri.sagittal.segmenter import Spine, segment_spine

OUTLINED = {
    "sudirman-sagittal": "Body",
    "chu": "Body",
    "myosegmentum": "Body",
    "ribeirao": "Disc",
    "spider-space": "Disc",
}
NAMED_SETS = (*OUTLINED, "tianchi")
POINT_TOLERANCE_MM = 3.0


@dataclass(frozen=True)
class FindingCase:
    finding: str
    score: float
    present: bool


def segmented(scan: Scan, model: Model) -> Spine | None:
    try:
        return segment_spine(scan.image(), model)
    except NoSpineError:
        return None


def finding_cases(scan: Scan, spine: Spine | None) -> Iterator[FindingCase]:
    """By level name, as a user would read them."""
    for point in level_points(scan):
        if spine and (scores := spine.finding_scores.get(point.level)) is not None:
            for finding, present in point.findings.items():
                yield FindingCase(finding, float(scores[FINDINGS.index(finding)]), present)


def sagittal_figures(scans: Sequence[Scan], model: Model) -> Figures:
    figures, numbering, findings = Figures(), Figures(), Figures()
    for scan in (scan for scan in scans if scan.dataset in NAMED_SETS):
        spine = segmented(scan, model)
        labels = spine.labels.voxels if spine else np.zeros(scan.image().grid.shape, np.uint8)
        if scan.dataset != "tianchi":
            _add_overlaps(scan, labels, figures)
        right = named_right(scan, labels)
        figures.add_share(f"Scans with every level named right, `{scan.dataset}`", scan.patient, right)
        title = f"{'Right' if right else 'Wrong or incomplete'} numberings marked for review, all sets"
        numbering.add_share(title, scan.patient, not spine or bool(spine.review))
        for case in finding_cases(scan, spine):
            findings.add_auc(f"AUC, {case.finding}, `tianchi`", scan.patient, case.score, case.present)
    return Figures(figures | numbering | dict(sorted(findings.items())))


def named_right(scan: Scan, labels: np.ndarray) -> bool:
    """Each outlined structure is mostly covered by its own name, or each level's point is in or just beside it."""

    def distance_mm(level: str, row: int, column: int) -> float:
        outside = labels[0] != SPINE_LABELS[level]
        return np.inf if outside.all() else ndimage.distance_transform_edt(outside, scan.pixel_mm)[row, column]

    if scan.dataset == "tianchi":
        return all(
            distance_mm(point.level, point.row, point.column) <= POINT_TOLERANCE_MM for point in level_points(scan)
        )
    truth = _outlines(scan)
    return all(np.mean(labels[truth == value] == value) > 0.5 for value in np.unique(truth[truth > 0]))


def _outlines(scan: Scan) -> np.ndarray:
    if scan.dataset != "spider-space":
        return true_levels(scan)
    levels = partial_labels(scan).levels
    return levels * np.isin(levels, [SPINE_LABELS[name] for name in DISCS])


def _add_overlaps(scan: Scan, labels: np.ndarray, figures: Figures) -> None:
    if scan.dataset == "spider-space":
        overlap = dice(labels == SPINE_LABELS[CANAL], scan.mask().voxels == 3)
        figures.add("Canal Dice, `spider-space`", scan.patient, overlap)
    truth, title = _outlines(scan), f"{OUTLINED[scan.dataset]} Dice by name, `{scan.dataset}`"
    for value in np.unique(truth[truth > 0]):
        figures.add(title, scan.patient, dice(labels == value, truth == value))
