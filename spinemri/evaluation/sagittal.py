"""The sagittal model's outlines and names against people's."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from spinemri.anatomy import CANAL, DISCS, LEVELS, SPINE_LABELS
from spinemri.datasets.manifest import Scan
from spinemri.datasets.points import level_points
from spinemri.datasets.sagittal_labels import SPIDER_SETS, partial_labels, true_levels
from spinemri.evaluation.metrics import Figures, dice
from spinemri.networks.runner import Forward
from spinemri.sagittal.prediction import NoSpineError
from spinemri.sagittal.segmenter import Spine, segment_spine

NAMED_SETS = ("sudirman-sagittal", "chu", "myosegmentum", "ribeirao", *SPIDER_SETS, "tianchi", "site")
POINT_TOLERANCE_MM = 3.0


def segmented(scan: Scan, model: Forward, second: Forward | None = None) -> Spine | None:
    try:
        return segment_spine(scan.image(), model, second=second)
    except NoSpineError:
        return None


def sagittal_figures(scans: Sequence[Scan], model: Forward, second: Forward | None = None) -> Figures:
    figures, papers, numbering = Figures(), Figures(), Figures()
    for scan in (scan for scan in scans if scan.dataset in NAMED_SETS):
        spine = segmented(scan, model, second)
        labels = spine.labels.voxels if spine else np.zeros(scan.image().grid.shape, np.uint8)
        if scan.dataset != "tianchi":
            _add_overlaps(scan, labels, figures, papers)
        right = named_right(scan, labels)
        figures.add_share(f"Scans with every level named right, `{scan.dataset}`", scan.patient, right)
        title = f"{'Right' if right else 'Wrong or incomplete'} numberings marked for review, all sets"
        numbering.add_share(title, scan.patient, not spine or bool(spine.review))
    return Figures(figures | numbering | dict(sorted(papers.items())))


def named_right(scan: Scan, labels: np.ndarray) -> bool:
    """Each outlined structure is mostly covered by its own name, or each level's point is in or just beside it."""

    def distance_mm(level: str, row: int, column: int) -> float:
        outside = labels[0] != SPINE_LABELS[level]
        return np.inf if outside.all() else ndimage.distance_transform_edt(outside, scan.pixel_mm)[row, column]

    if scan.dataset == "tianchi":
        return all(
            distance_mm(point.level, point.row, point.column) <= POINT_TOLERANCE_MM for point in level_points(scan)
        )
    return covered_by_own_names(outlines(scan), labels)


def covered_by_own_names(truth: np.ndarray, labels: np.ndarray) -> bool:
    return all(np.mean(labels[truth == value] == value) > 0.5 for value in np.unique(truth[truth > 0]))


def outlines(scan: Scan) -> np.ndarray:
    """The named bodies and discs that people drew."""
    if scan.dataset not in SPIDER_SETS:
        return true_levels(scan)
    levels = partial_labels(scan).levels
    return levels * np.isin(levels, [SPINE_LABELS[name] for name in DISCS])


def _add_overlaps(scan: Scan, labels: np.ndarray, figures: Figures, papers: Figures) -> None:
    if scan.dataset in SPIDER_SETS:
        overlap = dice(labels == SPINE_LABELS[CANAL], scan.mask().voxels == 3)
        figures.add(f"Canal Dice, `{scan.dataset}`", scan.patient, overlap)
    truth = outlines(scan)
    for value in np.unique(truth[truth > 0]):
        found, true = labels == value, truth == value
        kind, kinds = ("Disc", "discs") if LEVELS[value - 1] in DISCS else ("Body", "bodies")
        figures.add(f"{kind} Dice by name, `{scan.dataset}`", scan.patient, dice(found, true))
        measures = overlap_measures(found, true)
        papers.add("All sets, bodies and discs: mean IoU", scan.patient, measures["mean IoU"])
        for name, measure in measures.items():
            papers.add(f"All sets, {kinds}: {name}", scan.patient, measure)


def overlap_measures(found: np.ndarray, true: np.ndarray) -> dict[str, float]:
    """The paper's, for one structure. Its halves meet at the middle row of its true outline."""
    rows, both = np.flatnonzero(true.any((0, 2))), np.count_nonzero(found & true)
    middle = (rows[0] + rows[-1] + 1) // 2
    return {
        "mean IoU": both / np.count_nonzero(found | true),
        "upper Dice": dice(found[:, : max(middle, rows[0] + 1)], true[:, : max(middle, rows[0] + 1)]),
        "lower Dice": dice(found[:, middle:], true[:, middle:]),
        "recall": both / np.count_nonzero(true),
        "precision": both / max(int(found.sum()), 1),
    }
