"""What `spinemri train` can make. A recipe writes one model into a folder of models."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch
from numpy.random import Generator
from torch import nn

from spinemri.anatomy import AXIAL_LABELS
from spinemri.datasets.manifest import Scan, read_manifest
from spinemri.datasets.sagittal_labels import partial_labels
from spinemri.datasets.sources import credits
from spinemri.errors import InputError
from spinemri.networks.architectures import build_network
from spinemri.networks.prompts import PROMPTS
from spinemri.networks.runner import CARD, Model
from spinemri.training.axial_data import AxialBatches
from spinemri.training.export import export_model
from spinemri.training.labelling import LabelCompleter
from spinemri.training.loop import Batch, Loss, Schedule, fit
from spinemri.training.losses import axial_loss, sagittal_loss
from spinemri.training.pretrained import embed_prompts, inherit_channels
from spinemri.training.sagittal_data import SagittalBatches
from spinemri.training.validation import validate

TEXT_ENCODER = "google-bert/bert-base-uncased"
IMAGE_DONOR = "convnext_tiny.in12k_ft_in1k"
TEXT_GUIDED = {
    "kind": "text-guided",
    "encoder": "convnextv2_pico",
    "decoder_widths": [128, 96, 48, 32],
    "text_width": 768,
}
SEGNET = {
    "kind": "segnet",
    "widths": [16, 32, 64, 96],
    "depths": [2, 2, 3, 3],
    "channels": 3,
    "classes": len(AXIAL_LABELS) + 1,
}

Batches = Callable[[Generator, int], Batch]


@dataclass(frozen=True)
class Recipe:
    architecture: dict[str, Any]
    shares: dict[str, float]  # How often each data set is drawn.
    schedule: Schedule
    loss: Loss
    # From the recipe, the training scans and the folder of models, to the network to start from and its batches.
    prepare: Callable[["Recipe", list[Scan], Path], tuple[nn.Module, Batches]]
    start: str


def _prepare_axial_base(recipe: Recipe, scans: list[Scan], models: Path) -> tuple[nn.Module, Batches]:
    return build_network(recipe.architecture), AxialBatches(scans)


def _prepare_axial(recipe: Recipe, scans: list[Scan], models: Path) -> tuple[nn.Module, Batches]:
    return _earlier(models, "axial-base").torch_network(), AxialBatches(scans, hard=True)


def _prepare_labeller(recipe: Recipe, scans: list[Scan], models: Path) -> tuple[nn.Module, Batches]:
    network: Any = build_network(recipe.architecture)
    inherit_channels(network.encoder, IMAGE_DONOR)
    network.prompt_embeddings.copy_(embed_prompts(PROMPTS, TEXT_ENCODER))
    return network, SagittalBatches(scans, recipe.shares, partial_labels)


def _prepare_sagittal(recipe: Recipe, scans: list[Scan], models: Path) -> tuple[nn.Module, Batches]:
    labeller = _earlier(models, "labeller")
    return labeller.torch_network(), SagittalBatches(scans, recipe.shares, LabelCompleter(labeller, scans))


def _earlier(models: Path, name: str) -> Model:
    if not (models / name / CARD).exists():
        raise InputError(f"this recipe starts from '{name}': train that into the same folder first")
    return Model(models / name)


_NO_SPINE = {"sudirman-axial": 0.015, "sct-cord": 0.015}
RECIPES = {
    "labeller": Recipe(
        TEXT_GUIDED,
        {"sudirman-sagittal": 0.38, "spider-space": 0.22, "chu": 0.14, "myosegmentum": 0.09, "tianchi": 0.13}
        | {"ribeirao": 0.01, **_NO_SPINE},
        Schedule(steps=1800, batch_size=5, learning_rate=1e-3),
        sagittal_loss,
        _prepare_labeller,
        f"image encoder from channels of {IMAGE_DONOR}; prompts embedded by {TEXT_ENCODER}",
    ),
    "sagittal": Recipe(
        TEXT_GUIDED,
        {"sudirman-sagittal": 0.33, "spider-space": 0.16, "chu": 0.14, "myosegmentum": 0.08, "tianchi": 0.16}
        | {"spider-slices": 0.09, "ribeirao": 0.01, **_NO_SPINE},
        Schedule(steps=4000, batch_size=5, learning_rate=7e-4, seed=1),
        sagittal_loss,
        _prepare_sagittal,
        f"the labeller, which also completes the labels; its image encoder is from channels of {IMAGE_DONOR}, "
        f"and its prompts are embedded by {TEXT_ENCODER}",
    ),
    "axial-base": Recipe(
        SEGNET,
        {"sudirman-axial": 1.0},
        Schedule(steps=9000, batch_size=6, learning_rate=4e-3),
        axial_loss,
        _prepare_axial_base,
        "random weights",
    ),
    "axial": Recipe(
        SEGNET,
        {"sudirman-axial": 1.0},
        Schedule(steps=1600, batch_size=6, learning_rate=1e-3, seed=1),
        axial_loss,
        _prepare_axial,
        "axial-base, which starts from random weights",
    ),
}


def train(name: str, data: Path, models: Path, steps: int | None = None) -> None:
    """Writes `models/name`. Run again after an interruption, it carries on from its checkpoint."""
    if name not in RECIPES:
        raise InputError(f"unknown recipe '{name}': choose from {', '.join(RECIPES)}")
    recipe, folder, checkpoint = RECIPES[name], models / name, models / f"{name}.checkpoint"
    if (folder / CARD).exists() and not checkpoint.exists():
        raise InputError(f"the folder already holds a finished {name} model: choose another folder")
    if steps is not None and steps < 1:
        raise InputError("the number of steps must be at least 1")
    scans = [scan for scan in read_manifest(data, "train") if scan.dataset in recipe.shares]
    if not scans:
        raise InputError(f"the manifest lists no training scans of {', '.join(recipe.shares)}")
    schedule = replace(recipe.schedule, steps=steps or recipe.schedule.steps)

    torch.manual_seed(schedule.seed)
    network, batches = recipe.prepare(recipe, scans, models)
    models.mkdir(parents=True, exist_ok=True)
    if not fit(network, batches, recipe.loss, schedule, checkpoint):
        return
    card = {
        "architecture": recipe.architecture,
        "recipe": {"name": name, "start": recipe.start, **asdict(schedule), "shares": recipe.shares},
        **credits(scans),
    }
    export_model(network, card, folder)
    validate(folder, read_manifest(data, "validation"))
    checkpoint.unlink()
