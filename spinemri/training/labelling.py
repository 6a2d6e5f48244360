"""Completes partial labels with a labelling model. What it adds is model-labelled."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.special import expit

from spinemri.anatomy import CANAL, LEVELS, SPINE_LABELS
from spinemri.datasets.manifest import Scan
from spinemri.datasets.sagittal_labels import PartialLabels, Tissue, partial_labels
from spinemri.datasets.scores import UNKNOWN, known_scores
from spinemri.evaluation.sagittal import segmented
from spinemri.networks.runner import Forward
from spinemri.sagittal.segmenter import Spine
from spinemri.training.sagittal_data import LabelledSlice, labelled_slices

MIN_NAME_AGREEMENT = 0.9
UNSURE_EDGE_MM = 2.0
_TISSUE_OF_LABEL = np.array(
    [
        Tissue.OTHER,
        *(Tissue.BODY if value % 2 else Tissue.DISC for value in range(1, SPINE_LABELS[CANAL])),
        Tissue.CANAL,
    ],
    np.uint8,
)


def training_slices(scans: Sequence[Scan], labeller: Forward | None, with_scores: bool = False) -> list[LabelledSlice]:
    """The labeller fills only what a set leaves unknown, and only where it agrees with what the set does know."""
    # A patient's T1 and T2 share one mask, and the canal is far clearer on T2.
    clearest = {scan.mask_path: scan for scan in scans if scan.mask_path and scan.contrast == "T2"}
    spines: dict[Scan, Spine | None] = {}
    slices: list[LabelledSlice] = []
    for scan in scans:
        labels, source = partial_labels(scan), clearest.get(scan.mask_path, scan) if scan.mask_path else scan
        if labeller and source not in spines and (labels.possible & int(Tissue.BODY)).any():
            spines[source] = _trusted(segmented(source, labeller), labels)
        if spine := spines.get(source):
            _fill(labels, spine.labels.voxels, canal_is_clear=source.contrast == "T2")
        scores = known_scores(scan, labels.levels)
        for level, logits in spine.finding_scores.items() if spine and with_scores and scan == source else ():
            own = scores[LEVELS.index(level), : len(logits)]
            own[:] = np.where(own == UNKNOWN, expit(logits), own)
        slices += labelled_slices(scan, labels, scores)
    return slices


def _trusted(spine: Spine | None, labels: PartialLabels) -> Spine | None:
    if not spine:
        return None
    predicted = spine.labels.voxels
    if not (both := (labels.levels > 0) & (predicted > 0)).any():
        return None if spine.review else spine
    return spine if np.mean(predicted[both] == labels.levels[both]) > MIN_NAME_AGREEMENT else None


def _fill(labels: PartialLabels, predicted: np.ndarray, canal_is_clear: bool) -> None:
    tissue = _TISSUE_OF_LABEL[predicted]
    # Edges stay unknown, so that they are learned from people's outlines alone.
    side = 2 * max(round(UNSURE_EDGE_MM / labels.image.grid.spacing[1] - 0.5), 1) + 1
    inner = ndimage.minimum_filter(predicted, (1, side, side)) == ndimage.maximum_filter(predicted, (1, side, side))
    # Past the last structure found, the spine may go on: above T9, or where the model lost it.
    found = np.flatnonzero(((predicted > 0) & (tissue != Tissue.CANAL)).any((0, 2)))
    top = slice(found[0] + round(15 / labels.image.grid.spacing[1]))
    inner[:, top] &= predicted[:, top] > 0
    if not (predicted == SPINE_LABELS["S1"]).any():
        inner[:, found[-1] :] = False
    if not canal_is_clear:  # Canal that the model missed is not taught as background.
        tissue[tissue == Tissue.OTHER] |= np.uint8(Tissue.CANAL)
    fill = inner & (labels.possible & tissue > 0) & (labels.possible != tissue)
    labels.possible[fill] &= tissue[fill]
    # Names need no sharp edge, and a thin disc has no inner part.
    named = (labels.levels == 0) & (labels.possible & tissue & int(Tissue.BODY | Tissue.DISC) > 0)
    labels.levels[named] = predicted[named]
