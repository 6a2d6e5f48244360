"""The sagittal model against people's outlines, points and findings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from spinemri.anatomy import CANAL, DISCS, FINDINGS, SPINE_LABELS
from spinemri.datasets.manifest import Scan
from spinemri.datasets.points import level_points
from spinemri.datasets.sagittal_labels import partial_labels, true_levels
from spinemri.evaluation.metrics import Figures, auc, dice
from spinemri.networks.runner import Model
from spinemri.sagittal.prediction import NoSpineError
from spinemri.sagittal.segmenter import Spine, segment_spine

OUTLINED = {"sudirman-sagittal": "Body", "chu": "Body", "myosegmentum": "Body", "ribeirao": "Disc"}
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
    for scan in scans:
        if scan.dataset not in (*OUTLINED, "spider-space", "tianchi"):
            continue
        spine = segmented(scan, model)
        labels = spine.labels.voxels if spine else np.zeros(scan.image().grid.shape, np.uint8)
        right = (_points_hit if scan.dataset == "tianchi" else _add_overlaps)(scan, labels, figures)
        figures.add_share(f"Scans with every level named right, `{scan.dataset}`", scan.patient, right)
        title = f"{'Right' if right else 'Wrong or incomplete'} numberings marked for review, all sets"
        numbering.add_share(title, scan.patient, not spine or bool(spine.review))
        for case in finding_cases(scan, spine):
            findings.add(f"AUC, {case.finding}, `tianchi`", scan.patient, (case.score, case.present), statistic=_auc)
    return Figures(figures | numbering | dict(sorted(findings.items())))


def _auc(cases: np.ndarray) -> float:
    return auc(cases[:, 0], cases[:, 1] > 0)


def _add_overlaps(scan: Scan, labels: np.ndarray, figures: Figures) -> bool:
    """Adds the Dice of each outlined structure. True if each is mostly covered by its own name."""
    if scan.dataset == "spider-space":
        kind, truth = "Disc", partial_labels(scan).levels
        truth[~np.isin(truth, [SPINE_LABELS[name] for name in DISCS])] = 0
        overlap = dice(labels == SPINE_LABELS[CANAL], scan.mask().voxels == 3)
        figures.add("Canal Dice, `spider-space`", scan.patient, overlap)
    else:
        kind, truth = OUTLINED[scan.dataset], true_levels(scan)
    values = np.unique(truth[truth > 0])
    for value in values:
        figures.add(f"{kind} Dice by name, `{scan.dataset}`", scan.patient, dice(labels == value, truth == value))
    return all(np.mean(labels[truth == value] == value) > 0.5 for value in values)


def _points_hit(scan: Scan, labels: np.ndarray, figures: Figures) -> bool:
    """True if every level's point lies in, or just beside, the segment of that name."""

    def distance_mm(level: str, row: int, column: int) -> float:
        outside = labels[0] != SPINE_LABELS[level]
        return np.inf if outside.all() else ndimage.distance_transform_edt(outside, scan.pixel_mm)[row, column]

    return all(distance_mm(point.level, point.row, point.column) <= POINT_TOLERANCE_MM for point in level_points(scan))
