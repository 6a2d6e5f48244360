"""The two kinds of recipe: for a network on the one training loop, and for the second opinion's SVMs and trees."""

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from numpy.random import Generator
from torch import nn

from spinemri.datasets.manifest import Scan
from spinemri.datasets.sources import credits
from spinemri.errors import InputError
from spinemri.networks.runner import CARD, Model
from spinemri.training.export import export_arrays, export_model
from spinemri.training.loop import Batch, Loss, Schedule, fit
from spinemri.training.sac_model import train_sac_model

Batches = Callable[[Generator, int], Batch]


@dataclass(frozen=True)
class NetworkRecipe:
    architecture: dict[str, Any]
    shares: dict[str, float]  # How often each data set is drawn.
    schedule: Schedule
    loss: Loss
    # From the recipe, the training scans and the folder of models, to the network to start from and its batches.
    prepare: Callable[["NetworkRecipe", list[Scan], Path], tuple[nn.Module, Batches]]
    start: str
    card: dict[str, Any] = field(default_factory=dict)  # What running the model needs to know.

    def make(self, name: str, scans: list[Scan], folder: Path, checkpoint: Path, steps: int | None) -> bool:
        """True in the process that wrote the model."""
        precision = os.environ.get("ACCELERATE_MIXED_PRECISION", "no")
        schedule = replace(self.schedule, steps=steps or self.schedule.steps, mixed_precision=precision)
        torch.manual_seed(schedule.seed)
        network, batches = self.prepare(self, scans, folder.parent)
        if not fit(network, batches, self.loss, schedule, checkpoint):
            return False
        recipe = {"name": name, "start": self.start, **asdict(schedule), "shares": self.shares}
        export_model(
            network, {"architecture": self.architecture, **self.card, "recipe": recipe, **credits(scans)}, folder
        )
        return True


@dataclass(frozen=True)
class TreeRecipe:
    shares: dict[str, float]
    trees: int  # In each stage of the cascade.
    seed: int = 0

    def make(self, name: str, scans: list[Scan], folder: Path, checkpoint: Path, steps: int | None) -> bool:
        recipe = {"name": name, "trees": steps or self.trees, "seed": self.seed}
        card = {"architecture": {"kind": "hog-svm-trees"}, "recipe": recipe, **credits(scans)}
        export_arrays(train_sac_model(scans, steps or self.trees, self.seed), card, folder)
        return True


def earlier_model(models: Path, name: str) -> Model:
    if not (models / name / CARD).exists():
        raise InputError(f"this recipe needs '{name}': train that into the same folder first")
    return Model(models / name)
