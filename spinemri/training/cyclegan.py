"""The `cyclegan` stage: learns from unpaired slices to show a T2 as each other sequence in the data."""

from dataclasses import asdict, dataclass

import cv2
import numpy as np
import torch
from numpy.random import Generator as Random
from torch import nn

from spinemri.canal.registration import register
from spinemri.datasets.sources import credits
from spinemri.networks.prompts import PIXEL_MM
from spinemri.networks.runner import Model
from spinemri.networks.translator import Generator, Translator
from spinemri.networks.window import Window
from spinemri.training.augment import sample, unit_range
from spinemri.training.export import export_model
from spinemri.training.labelling import training_slices
from spinemri.training.loop import Batch, Schedule, fit
from spinemri.training.recipe import Job, NoDataError
from spinemri.training.sagittal_data import LabelledSlice, random_window

SOURCE, CROP, CYCLE_WEIGHT = "T2", (160, 128), 10.0


def _critic(width: int) -> nn.Sequential:
    """It judges patches."""
    layers: list[nn.Module] = [nn.Conv2d(1, width, 4, 2, 1), nn.LeakyReLU(0.2)]
    for inputs in (width, 2 * width):
        layers += [nn.Conv2d(inputs, 2 * inputs, 4, 2, 1), nn.GroupNorm(4, 2 * inputs), nn.LeakyReLU(0.2)]
    return nn.Sequential(*layers, nn.Conv2d(4 * width, 1, 3, padding=1))


class CycleGan(nn.Module):
    """From unpaired slices, the source's in channel 0, to the loss terms. Both sides learn in the same step."""

    def __init__(self, width: int, blocks: int, targets: list[str]) -> None:
        super().__init__()
        self.translator = Translator(width, blocks, targets)
        self.returns = nn.ModuleList(Generator(width, blocks) for _ in targets)
        self.critics = nn.ModuleList(_critic(2 * width) for _ in range(2 * len(targets)))

    def forward(self, slices: torch.Tensor) -> dict[str, torch.Tensor]:
        source, *targets = slices.split(1, 1)
        critics, terms = iter(self.critics), []
        for there, back, target in zip(self.translator.generators, self.returns, targets, strict=True):
            for forth, again, start, real in ((there, back, source, target), (back, there, target, source)):
                fake, critic = forth(start), next(critics)
                # The generator's term must not reach the critic's weights, nor the critic's the generator's.
                fixed = {name: weights.detach() for name, weights in critic.named_parameters()}
                fooling = (torch.func.functional_call(critic, fixed, (fake,)).float() - 1).square().mean()
                on_real, on_fake = critic(torch.cat([real, fake.detach()])).float().chunk(2)
                judging = ((on_real - 1).square() + on_fake.square()).mean() / 2
                terms.append(torch.stack([fooling, judging, CYCLE_WEIGHT * (again(fake) - start).abs().mean()]))
        return dict(zip(("generators", "critics", "cycle"), torch.stack(terms).mean(0), strict=True))


@dataclass(frozen=True)
class _UnpairedBatches:
    sequences: list[list[LabelledSlice]]

    def __call__(self, rng: Random, size: int) -> Batch:
        def crop(slices: list[LabelledSlice]) -> np.ndarray:
            item = slices[rng.integers(len(slices))]
            return np.minimum(unit_range(sample(item.image, random_window(rng, item, CROP))), 1.2)

        return {"image": np.array([[crop(slices) for slices in self.sequences] for _ in range(size)])}


@dataclass(frozen=True)
class CycleGanRecipe:
    sets: dict[str, float]
    width: int
    blocks: int
    schedule: Schedule
    stages: tuple[str, ...] = ()

    def make(self, job: Job) -> bool:
        schedule, scans = job.schedule(self.schedule), job.scans_of(self.sets)
        contrasts = {scan.contrast for scan in scans}
        if SOURCE not in contrasts or not (targets := sorted(contrasts - {SOURCE, ""})):
            raise NoDataError(f"this recipe needs {SOURCE} scans and those of another sequence")
        slices = [item for item in training_slices(scans, None) if item.levels.any()]
        sequences = [[item for item in slices if item.scan.contrast == name] for name in (SOURCE, *targets)]
        network = CycleGan(self.width, self.blocks, targets)
        if not fit(network, _UnpairedBatches(sequences), lambda terms, *_: terms, schedule, job.checkpoint()):
            return False
        architecture = {"kind": "translator", "width": self.width, "blocks": self.blocks, "targets": targets}
        recipe = {"name": job.name, "start": "random weights", **asdict(schedule)}
        export_model(network.translator, {"architecture": architecture, "recipe": recipe, **credits(scans)}, job.folder)
        return True


def synthesised(image: np.ndarray, spacing: np.ndarray, translator: Model) -> list[np.ndarray]:
    """A T2 slice in each other sequence, moved rigidly back on the original so that its labels still fit."""
    window = Window.covering(image.shape, spacing, PIXEL_MM)
    source = np.minimum(window.resample(image), 1.2)
    images = []
    for fake in np.maximum(translator(source[None, None])[0], 0):
        movement = register(source, fake, np.zeros(2))
        aligned = cv2.warpAffine(fake, movement, fake.shape[::-1], flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)
        images.append(window.paste(aligned, image.shape))
    return images
