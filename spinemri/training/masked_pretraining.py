"""The `encoder` stage: restores slices of which 60% is hidden, and grades their discs at the same time."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import nn

from spinemri.datasets.sources import credits
from spinemri.networks.architectures import build_network
from spinemri.networks.prompts import OUTPUT_STRIDE
from spinemri.training.export import export_arrays
from spinemri.training.labelling import training_slices
from spinemri.training.loop import Batch, Batches, Schedule, fit
from spinemri.training.losses import pretraining_loss
from spinemri.training.pretrained import inherit_channels
from spinemri.training.recipe import Job
from spinemri.training.sagittal_data import SagittalBatches

HIDDEN_SHARE, PATCH = 0.6, 16


@dataclass(frozen=True)
class MaskedBatches:
    batches: Batches

    def __call__(self, rng: Generator, size: int) -> Batch:
        batch = self.batches(rng, size)
        rows, columns = np.array(batch["image"].shape[2:]) // PATCH
        patches = np.arange(rows * columns) < HIDDEN_SHARE * rows * columns
        hidden = rng.permuted(np.tile(patches, (size, 1)), axis=1).reshape(size, 1, rows, columns)
        return batch | {"hidden": hidden.repeat(PATCH, 2).repeat(PATCH, 3)}


class Restorer(nn.Module):
    """The segmenter's encoder, decoder and grading head, with an image in place of the prompted maps."""

    def __init__(self, architecture: dict[str, Any]) -> None:
        super().__init__()
        self.segmenter: Any = build_network(architecture | {"text_width": 0})
        self.paint = nn.Sequential(
            nn.Conv2d(architecture["decoder_widths"][-1], OUTPUT_STRIDE**2, 1), nn.PixelShuffle(OUTPUT_STRIDE)
        )

    def forward(self, slices: torch.Tensor, hidden: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        encoded, decoded = self.segmenter.features(slices * ~hidden)
        return self.paint(decoded[-1]), self.segmenter.grading(encoded, decoded)


@dataclass(frozen=True)
class EncoderRecipe:
    architecture: dict[str, Any]
    donor: str
    shares: dict[str, float]
    schedule: Schedule
    stages: tuple[str, ...] = ("labeller",)  # It finds the discs that the grades belong to.

    def make(self, job: Job) -> bool:
        schedule, scans = job.schedule(self.schedule), job.scans_of(self.shares)
        network = Restorer(self.architecture)
        inherit_channels(network.segmenter.encoder, self.donor)
        batches = MaskedBatches(SagittalBatches(training_slices(scans, job.earlier("labeller")), self.shares))
        if not fit(network, batches, pretraining_loss, schedule, job.checkpoint(), ("image", "hidden")):
            return False
        weights = {name: tensor.half().numpy() for name, tensor in network.segmenter.encoder.state_dict().items()}
        card = {
            "architecture": {"kind": "encoder", "encoder": self.architecture["encoder"]},
            "recipe": {"name": job.name, "start": self.donor, **asdict(schedule), "shares": self.shares},
        }
        export_arrays(weights, card | credits(scans), job.folder)
        return True
