"""Completes partial labels with a labelling model. What it adds is model-labelled."""

import numpy as np
from scipy import ndimage

from spinemri.anatomy import CANAL, SPINE_LABELS
from spinemri.datasets.manifest import Scan
from spinemri.datasets.sagittal_labels import PartialLabels, Tissue, partial_labels
from spinemri.networks.runner import Model
from spinemri.sagittal.prediction import NoSpineError
from spinemri.sagittal.segmenter import segment_spine

MIN_NAME_AGREEMENT = 0.9
UNSURE_EDGE_MM = 1.5
_TISSUE_OF_LABEL = np.array(
    [
        Tissue.OTHER,
        *(Tissue.BODY if value % 2 else Tissue.DISC for value in range(1, SPINE_LABELS[CANAL])),
        Tissue.CANAL,
    ],
    np.uint8,
)


class LabelCompleter:
    """Fills only what a set leaves unknown, and only from predictions that agree with what it does know."""

    def __init__(self, model: Model, scans: list[Scan]) -> None:
        self.model = model
        # A patient's T1 and T2 share one mask, and the canal is far clearer on T2.
        self.clearest = {scan.mask_path: scan for scan in scans if scan.mask_path and scan.contrast == "T2"}
        self.predictions: dict[Scan, np.ndarray | None] = {}

    def __call__(self, scan: Scan) -> PartialLabels:
        labels = partial_labels(scan)
        if (labels.possible & int(Tissue.BODY)).any():
            source = self.clearest.get(scan.mask_path, scan) if scan.mask_path else scan
            if source not in self.predictions:
                self.predictions[source] = self._predict(source, labels)
            if (predicted := self.predictions[source]) is not None:
                _fill(labels, predicted, canal_is_clear=source.contrast == "T2")
        return labels

    def _predict(self, scan: Scan, labels: PartialLabels) -> np.ndarray | None:
        try:
            spine = segment_spine(scan.image(), self.model)
        except NoSpineError:
            return None
        predicted = spine.labels.voxels
        both = (labels.levels > 0) & (predicted > 0)
        trusted = (
            np.mean(predicted[both] == labels.levels[both]) > MIN_NAME_AGREEMENT if both.any() else not spine.review
        )
        return predicted if trusted else None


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
    named = fill & (tissue & int(Tissue.BODY | Tissue.DISC) > 0)
    labels.levels[named] = predicted[named]
