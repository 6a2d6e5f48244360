"""Suggested findings with calibrated probabilities, and each disc's Pfirrmann grade."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy.special import expit

from spinemri.anatomy import DISCS, findings_of
from spinemri.networks.prompts import SCORES
from spinemri.results.result import Row
from spinemri.sagittal.evidence import GRADED_LEVELS, Evidence
from spinemri.study.series import Contrast

MIN_AUC, MIN_KAPPA = 0.70, 0.6
DISC_SHAPES = ("bulge", "protrusion", "extrusion")  # A disc has at most one of these.


def finding_rows(
    evidence: Mapping[str, Evidence], calibration: Mapping[str, Any], contrast: str | None
) -> Iterator[Row]:
    """`calibration` is the model card's: a logistic model and a validation AUC for each finding."""
    for level, own in evidence.items():
        probabilities, doubts = {}, {}
        for name in findings_of(level):
            fit = calibration[name]
            weights = fit.get("weights") or {name: fit["slope"]}  # A model may weigh its own score alone.
            logit = fit["intercept"] + sum(weight * own.get(key, 0) for key, weight in weights.items())
            probabilities[name] = float(expit(logit))
            if (fit["auc"] or 0) < MIN_AUC:
                doubts[name] = "the model does not detect this finding reliably"
            elif contrast != Contrast.T2:
                doubts[name] = "findings are only validated on T2"
            elif level not in GRADED_LEVELS:
                doubts[name] = f"findings are only validated from {GRADED_LEVELS[0]} to {GRADED_LEVELS[-1]}"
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


def estimated_grades(scores: Mapping[str, np.ndarray]) -> dict[str, float]:
    """Pfirrmann's 1 to 5 for each disc, from a network that has the grading head."""
    index = SCORES.index("pfirrmann")
    return {
        level: float(round(1 + 4 * expit(logits[index])))
        for level, logits in scores.items()
        if level in DISCS and len(logits) > index
    }


def shown_grades(scores: Mapping[str, np.ndarray], card: Mapping[str, Any], contrast: str | None) -> dict[str, float]:
    reliable = (card.get("pfirrmann") or {}).get("kappa", 0) >= MIN_KAPPA
    return estimated_grades(scores) if reliable and contrast == Contrast.T2 else {}
