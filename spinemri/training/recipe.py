"""What every recipe is given, and the two plain kinds: a network on the one loop, and the SVMs and trees."""

import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import nn

from spinemri.datasets.manifest import Scan
from spinemri.datasets.sources import credits
from spinemri.errors import InputError
from spinemri.networks.runner import CARD, Model
from spinemri.training.export import export_arrays, export_model
from spinemri.training.loop import Batches, Loss, Schedule, fit
from spinemri.training.sac_model import train_sac_model
from spinemri.training.validation import validate

TEXT_ENCODER = "google-bert/bert-base-uncased"


class NoDataError(InputError):
    """The data folder has nothing for this recipe. A recipe that builds on it goes on without."""


@dataclass(frozen=True)
class Job:
    name: str
    data: Path
    models: Path
    scans: list[Scan]  # To train on.
    validation: list[Scan]
    steps: int | None = None
    batch_size: int | None = None
    text_encoder: str = TEXT_ENCODER

    @property
    def folder(self) -> Path:
        return self.models / self.name.removesuffix("-paper").removesuffix("-site")

    @property
    def device(self) -> str:
        return "cuda" if torch.cuda.is_available() else "cpu"

    def checkpoint(self, part: str = "") -> Path:
        return self.models / f"{self.name}{part}.checkpoint"

    def schedule(self, planned: Schedule) -> Schedule:
        """With the user's changes. It also seeds torch."""
        torch.manual_seed(planned.seed)
        fast = self.device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        return replace(
            planned,
            steps=self.steps or planned.steps,
            batch_size=self.batch_size or planned.batch_size,
            mixed_precision=os.environ.get("ACCELERATE_MIXED_PRECISION", "bf16" if fast else "no"),
        )

    def scans_of(self, sets: Mapping[str, float]) -> list[Scan]:
        if not (scans := [scan for scan in self.scans if scan.dataset in sets]):
            raise NoDataError(f"the data folder holds no training scans of {', '.join(sets)}")
        return scans

    def earlier(self, name: str) -> Model | None:
        return Model(self.models / name, self.device) if (self.models / name / CARD).exists() else None

    def required(self, name: str) -> Model:
        if not (model := self.earlier(name)):
            raise InputError(f"this recipe needs '{name}': train that into the same folder first")
        return model


class Recipe(Protocol):
    @property
    def stages(self) -> tuple[str, ...]:
        """The recipes that it builds on. Those that the folder lacks are run first."""

    def make(self, job: Job) -> bool:
        """True in the process that wrote the model."""


@dataclass(frozen=True)
class NetworkRecipe:
    architecture: dict[str, Any]
    shares: dict[str, float]  # How often each data set is drawn.
    schedule: Schedule
    loss: Loss
    prepare: Callable[["NetworkRecipe", Job], tuple[nn.Module, Batches]]  # The network to start from, and its batches.
    start: str
    card: dict[str, Any] = field(default_factory=dict)  # What running the model needs to know.
    stages: tuple[str, ...] = ()

    def make(self, job: Job) -> bool:
        schedule, scans = job.schedule(self.schedule), job.scans_of(self.shares)
        network, batches = self.prepare(self, replace(job, scans=scans))
        if not fit(network, batches, self.loss, schedule, job.checkpoint()):
            return False
        recipe = {"name": job.name, "start": self.start, **asdict(schedule), "shares": self.shares}
        card = {"architecture": self.architecture, **self.card, "recipe": recipe, **credits(scans)}
        export_model(network, card, job.folder)
        validate(job.folder, job.validation)
        return True


@dataclass(frozen=True)
class TreeRecipe:
    shares: dict[str, float]
    trees: int  # In each stage of the cascade.
    seed: int = 0
    stages: tuple[str, ...] = ()

    def make(self, job: Job) -> bool:
        scans, trees = job.scans_of(self.shares), job.steps or self.trees
        recipe = {"name": job.name, "trees": trees, "seed": self.seed}
        card = {"architecture": {"kind": "hog-svm-trees"}, "recipe": recipe, **credits(scans)}
        export_arrays(train_sac_model(scans, trees, self.seed), card, job.folder)
        validate(job.folder, job.validation)
        return True
