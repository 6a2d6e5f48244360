"""The disc cascade by its paper's rule, against Tianchi's points, and as a check on the text-guided numbering."""

from collections.abc import Sequence

import numpy as np

from spinemri.anatomy import SPINE_LABELS
from spinemri.datasets.manifest import Scan
from spinemri.datasets.named_discs import DRAWN_BY_PEOPLE, named_discs
from spinemri.datasets.points import level_points
from spinemri.evaluation.metrics import Figures
from spinemri.evaluation.sagittal import NAMED_SETS, named_right, segmented
from spinemri.networks.runner import Models
from spinemri.sagittal.cascade import TARGETS, disagreement, find_discs
from spinemri.sagittal.disc_planes import disc_planes
from spinemri.sagittal.prediction import NoSpineError

MIN_IOU = 0.7


def cascade_figures(scans: Sequence[Scan], models: Models) -> Figures:
    figures = Figures()
    for scan in (scan for scan in scans if scan.dataset in NAMED_SETS):
        image, spine = scan.image(), segmented(scan, models["sagittal"], models.second_reader)
        try:
            discs = find_discs(image, models)
        except NoSpineError:
            discs = None
        index = round(image.grid.to_index(discs.labels.grid.centre)[0]) if discs else len(image.voxels) // 2
        labels = discs.labels.voxels[0] if discs else np.zeros(image.grid.shape[1:], np.uint8)
        if scan.dataset == "tianchi":
            points = [point for point in level_points(scan) if point.level in TARGETS]
            inside = all(labels[point.row, point.column] == SPINE_LABELS[point.level] for point in points)
            figures.add_share("All three points inside the right disc, `tianchi`", scan.patient, inside)
        elif scan.dataset in (*DRAWN_BY_PEOPLE, "sudirman-sagittal"):
            _add_overlaps(figures, scan, labels, named_discs(scan, spine)[index])
        if spine:
            right = named_right(scan, spine.labels.voxels)
            marked = not discs or bool(disagreement(discs, disc_planes(spine.labels)))
            title = f"Marks {'right' if right else 'wrong or incomplete'} numberings of the text-guided model"
            figures.add_share(title, scan.patient, marked)
            figures.add_share(f"{title}, with that model's own doubts", scan.patient, marked or bool(spine.review))
    return Figures(sorted(figures.items()))


def _add_overlaps(figures: Figures, scan: Scan, labels: np.ndarray, truth: np.ndarray) -> None:
    """The cascade gives each disc in one piece, so the rule's other half always holds."""
    whose = "drawn by people" if scan.dataset in DRAWN_BY_PEOPLE else "model-labelled and named by people"
    pairs = [(labels == SPINE_LABELS[level], truth == SPINE_LABELS[level]) for level in TARGETS]
    if overlaps := [np.sum(found & true) / np.sum(found | true) for found, true in pairs if true.any()]:
        for overlap in overlaps:
            figures.add(f"IoU, discs {whose}", scan.patient, overlap)
        figures.add_share(f"Images right by the paper's rule, discs {whose}", scan.patient, min(overlaps) >= MIN_IOU)
