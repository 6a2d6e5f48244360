"""The network's finding scores to suggestions with calibrated probabilities."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy.special import expit

from spinemri.anatomy import FINDINGS, findings_of
from spinemri.results.result import Row
from spinemri.study.series import Contrast

MIN_AUC = 0.70
DISC_SHAPES = ("bulge", "protrusion", "extrusion")  # A disc has at most one of these.


def finding_rows(
    scores: Mapping[str, np.ndarray], calibration: Mapping[str, Any], contrast: Contrast | None
) -> Iterator[Row]:
    """`calibration` is the model card's: a slope, an intercept and a validation AUC for each finding."""
    for level, logits in scores.items():
        probabilities, doubts = {}, {}
        for name in findings_of(level):
            fit = calibration[name]
            probabilities[name] = float(expit(fit["slope"] * logits[FINDINGS.index(name)] + fit["intercept"]))
            if (fit["auc"] or 0) < MIN_AUC:
                doubts[name] = "the model does not detect this finding reliably"
            elif contrast != Contrast.T2:
                doubts[name] = "findings are only validated on T2"
        likely = [name for name, probability in probabilities.items() if probability >= 0.5 and name not in doubts]
        shape = max((name for name in likely if name in DISC_SHAPES), key=probabilities.__getitem__, default=None)
        for name, probability in probabilities.items():
            present = name == shape if name in DISC_SHAPES else name in likely
            yield {
                "level": level,
                "finding": name,
                "probability": probability,
                "present": present,
                "review": doubts.get(name, ""),
            }
