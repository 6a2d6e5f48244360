"""What a trained model's card gains from the validation patients: its accuracy."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from spinemri.datasets.manifest import Scan
from spinemri.evaluation.axial import second_opinion_figures, segnet_figures
from spinemri.evaluation.cascade import cascade_figures
from spinemri.evaluation.sagittal import sagittal_figures
from spinemri.networks.runner import Model, Models
from spinemri.training.export import write_card


def validate(folder: Path, scans: Sequence[Scan], device: str = "cpu") -> None:
    """A network of the cascade is validated with the others of its folder, or else with the shipped ones."""
    model = Model(folder, device)
    match model.card["architecture"]["kind"]:
        case "text-guided":
            figures = sagittal_figures(scans, model)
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
