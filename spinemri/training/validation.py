"""What a trained model's card gains from the validation patients: its accuracy, and its findings' calibration."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from spinemri.anatomy import FINDINGS
from spinemri.datasets.manifest import Scan
from spinemri.evaluation.axial import second_opinion_figures, segnet_figures
from spinemri.evaluation.cascade import cascade_figures
from spinemri.evaluation.metrics import auc
from spinemri.evaluation.sagittal import finding_cases, sagittal_figures, segmented
from spinemri.networks.runner import Model, Models
from spinemri.training.export import write_card

MIN_CASES = 5  # Of either kind. With fewer, the AUC is unknown and the score is left as it is.


def validate(folder: Path, scans: Sequence[Scan]) -> None:
    """A network of the cascade is validated with the others of its folder, or else with the shipped ones."""
    model = Model(folder)
    match model.card["architecture"]["kind"]:
        case "text-guided":
            figures = sagittal_figures(scans, model)
            model.card["findings"] = _calibrated_findings(model, scans)
        case "multires-unet":
            figures = cascade_figures(scans, Models(folder.parent))
        case kind:
            figures = (segnet_figures if kind == "segnet" else second_opinion_figures)(scans, model)
            model.card["validation_against"] = "model-labelled masks"
    model.card["validation"] = {
        title: {"value": round(figure.value, 3), "patients": len(figure.cases)}
        for title, figure in figures.items()
        if np.isfinite(figure.value) and not title.startswith("AUC")
    }
    write_card(model.card, folder)


def _calibrated_findings(model: Model, scans: Sequence[Scan]) -> dict[str, Any]:
    cases = [
        case for scan in scans if scan.dataset == "tianchi" for case in finding_cases(scan, segmented(scan, model))
    ]
    fits = {}
    for finding in FINDINGS:
        scores = np.array([case.score for case in cases if case.finding == finding])
        truth = np.array([case.present for case in cases if case.finding == finding], bool)
        fit: dict[str, Any] = {"slope": 1.0, "intercept": 0.0, "auc": None}
        if min(truth.sum(), (~truth).sum()) >= MIN_CASES:
            line = LogisticRegression().fit(scores[:, None], truth)
            values = {"slope": line.coef_[0, 0], "intercept": line.intercept_[0], "auc": auc(scores, truth)}
            fit = {name: round(float(value), 3) for name, value in values.items()}
        fits[finding] = fit | {"levels": len(truth), "present": int(truth.sum())}
    return fits
