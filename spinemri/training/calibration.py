"""Fits each finding's probability to the evidence on patients whose findings the network did not learn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from spinemri.datasets.manifest import Scan
from spinemri.datasets.scores import known_findings
from spinemri.evaluation.findings import grade_pairs
from spinemri.evaluation.metrics import auc, weighted_kappa
from spinemri.evaluation.sagittal import segmented
from spinemri.networks.runner import Forward
from spinemri.sagittal.evidence import Evidence, level_evidence

MIN_PATIENTS = 8  # With the finding, and without it. With fewer, its AUC is unknown.
STRENGTH = 0.05  # The inverse of the penalty on the weights.
_HERNIATION = ("protrusion", "boxed stenosis", "reported bulge", "back overhang", "level")
_BESIDE = ("front overhang", "back overhang", "pfirrmann", "endplate defect", "narrowing", "bulging")
EVIDENCE = {
    "degeneration": ("degeneration", "level", "hollow", "squat", *(f"beside {key}" for key in _BESIDE)),
    "bulge": ("bulge", "beside bulge", "scan bulge", "front overhang", "height"),
    "protrusion": (*_HERNIATION, "bulging", "front overhang"),
    "extrusion": ("extrusion", *_HERNIATION, "herniation", "reported herniation"),
    "schmorl": ("schmorl", "endplate defect", "waist", "canal dent", "back overhang", "beside squat"),
}


@dataclass(frozen=True)
class Case:
    patient: str
    finding: str
    evidence: Evidence
    present: bool


def finding_cases(scans: Sequence[Scan], model: Forward) -> list[Case]:
    cases = []
    for scan in scans:
        if (known := known_findings(scan)) and (spine := segmented(scan, model)):
            evidence = level_evidence(spine.labels, spine.finding_scores)
            cases += [
                Case(scan.patient, name, evidence[at], bool(truth)) for at, name, truth in known if at in evidence
            ]
    return cases


def calibrated_findings(cases: Sequence[Case], earlier: Mapping[str, Any]) -> dict[str, Any]:
    """A card's `findings`. With too few cases, a finding keeps the `earlier` fit of the model that was trained on."""
    fits = {}
    for finding, keys in EVIDENCE.items():
        own = [case for case in cases if case.finding == finding]
        if min(len({case.patient for case in own if case.present == state}) for state in (False, True)) >= MIN_PATIENTS:
            fits[finding] = _fitted(own, keys)
        elif finding in earlier:
            fits[finding] = earlier[finding] | {"inherited": True}
        else:
            fits[finding] = {"weights": {finding: 1.0}, "intercept": 0.0, "auc": None}
    return fits


def _fitted(cases: Sequence[Case], keys: Sequence[str]) -> dict[str, Any]:
    """The AUC is of each patient's probabilities from a fit to the others."""
    values = np.array([[case.evidence.get(key, 0) for key in keys] for case in cases])
    truth, patients = np.array([case.present for case in cases]), [case.patient for case in cases]
    model = make_pipeline(scaler := StandardScaler(), line := LogisticRegression(C=STRENGTH))
    unseen = cross_val_predict(model, values, truth, groups=patients, cv=LeaveOneGroupOut(), method="decision_function")
    model.fit(values, truth)
    weights = line.coef_[0] / scaler.scale_
    return {
        "weights": dict(zip(keys, weights.round(4).tolist(), strict=True)),
        "intercept": round(float(line.intercept_[0] - weights @ scaler.mean_), 4),
        "auc": round(auc(unseen, truth), 3),
        "patients": len(set(patients)),
        "levels": len(truth),
        "present": int(truth.sum()),
    }


def pfirrmann_agreement(scans: Sequence[Scan], model: Forward) -> dict[str, Any] | None:
    """A card's `pfirrmann`. The kappa has quadratic weights."""
    graded = list(grade_pairs(scans, model))
    if (patients := len({scan.patient for scan, _ in graded})) < MIN_PATIENTS:
        return None
    kappa = np.nan_to_num(weighted_kappa(np.array([pair for _, pair in graded])))
    return {"kappa": round(float(kappa), 3), "patients": patients, "discs": len(graded)}
