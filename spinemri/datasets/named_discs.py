"""Lumbar discs for the cascade. Their names are people's; outlines that people did not draw are model-labelled."""

import numpy as np

from spinemri.anatomy import CANAL, DISCS, LUMBAR_DISCS, SPINE_LABELS
from spinemri.datasets.manifest import Scan
from spinemri.datasets.sagittal_labels import partial_labels
from spinemri.sagittal.segmenter import Spine

DRAWN_BY_PEOPLE = ("spider-space", "ribeirao")


def named_discs(scan: Scan, spine: Spine | None) -> np.ndarray:
    """SPINE_LABELS values of the lumbar discs and the canal. `spine` is a model's reading of the scan."""
    given = partial_labels(scan).levels
    predicted = spine.labels.voxels if spine else np.zeros_like(given)
    if not given.any() and spine and not spine.review:  # A set with no labels at all.
        given = predicted
    canal = scan.mask().voxels == 3 if scan.dataset == "spider-space" else predicted == SPINE_LABELS[CANAL]
    labels = canal * np.uint8(SPINE_LABELS[CANAL])
    is_disc = np.isin(predicted, [SPINE_LABELS[level] for level in DISCS])
    for value in (SPINE_LABELS[level] for level in LUMBAR_DISCS):
        known = given == value
        if scan.dataset in DRAWN_BY_PEOPLE:
            labels[known] = value
        elif (known & is_disc).any():
            labels[predicted == np.bincount(predicted[known & is_disc]).argmax()] = value
    return labels
