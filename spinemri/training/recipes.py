"""What `spinemri train` can make."""

from dataclasses import replace
from typing import Any

from torch import nn

from spinemri.anatomy import AXIAL_LABELS
from spinemri.networks.architectures import build_network
from spinemri.sagittal.cascade import CANAL_MAP
from spinemri.training.axial_data import AxialWindows
from spinemri.training.cascade_data import CascadeBatches
from spinemri.training.loop import Batches, Schedule
from spinemri.training.losses import axial_loss, balanced_axial_loss, map_loss
from spinemri.training.pretrained import inherit_vgg, inherit_weights
from spinemri.training.recipe import Job, NetworkRecipe, Recipe, TreeRecipe
from spinemri.training.sagittal_recipes import SAGITTAL_RECIPES

VGG = "vgg16_bn.tv_in1k"
SEGNET = {
    "kind": "segnet",
    "widths": [16, 32, 64, 96],
    "depths": [2, 2, 3, 3],
    "channels": 3,
    "classes": len(AXIAL_LABELS) + 1,
}
MULTIRES = {"kind": "multires-unet", "widths": [24, 48, 96, 144, 192], "path_lengths": [1, 1, 1, 1], "channels": 1}
PAPER_MULTIRES = {"widths": [54, 108, 216, 426, 852], "path_lengths": [4, 3, 2, 1]}

Prepared = tuple[nn.Module, Batches]


def _axial(recipe: NetworkRecipe, job: Job) -> Prepared:
    return build_network(recipe.architecture), AxialWindows(job.scans).batch


def _axial_from_base(recipe: NetworkRecipe, job: Job) -> Prepared:
    return job.required("axial-base").torch_network(), AxialWindows(job.scans).batch


def _axial_from_vgg(recipe: NetworkRecipe, job: Job) -> Prepared:
    network: Any = build_network(recipe.architecture)
    inherit_vgg(network.encoder, VGG)
    return network, AxialWindows(job.scans).batch


def _cascade_batches(recipe: NetworkRecipe, job: Job) -> CascadeBatches:
    return CascadeBatches(job.scans, recipe.shares, job.required("labeller"), recipe.card["pixel_mm"])


def _saliency(recipe: NetworkRecipe, job: Job) -> Prepared:
    return build_network(recipe.architecture), _cascade_batches(recipe, job).saliency


def _lower_discs(recipe: NetworkRecipe, job: Job) -> Prepared:
    return build_network(recipe.architecture), _cascade_batches(recipe, job).crops


def _upper_disc(recipe: NetworkRecipe, job: Job) -> Prepared:
    network = build_network(recipe.architecture)
    inherit_weights(network, job.required("saliency").torch_network())
    return network, _cascade_batches(recipe, job).upper_disc


_AXIAL_SETS = {"sudirman-axial": 1.0, "sudirman-published": 1.0}
_CASCADE_SETS = {"sudirman-sagittal": 0.36, "tianchi": 0.21, "spider-space": 0.12, "spider-slices": 0.14}
_CASCADE_SETS |= {"chu": 0.09, "myosegmentum": 0.05, "ribeirao": 0.015}
_DISC_OUTLINES = {
    "spider-space": 0.7,
    "ribeirao": 0.08,
    "sudirman-sagittal": 0.14,
    "tianchi": 0.06,
    "myosegmentum": 0.02,
}
_CASCADE = {
    "saliency": NetworkRecipe(
        MULTIRES | {"outputs": CANAL_MAP + 1},
        _CASCADE_SETS | {"sudirman-axial": 0.01, "sct-cord": 0.01},
        Schedule(steps=4000, batch_size=6, learning_rate=5e-3),
        map_loss,
        _saliency,
        "random weights",
        {"pixel_mm": 2.5},
    ),
    "lower-discs": NetworkRecipe(
        MULTIRES | {"widths": [24, 48, 72, 96], "path_lengths": [1, 1, 1], "outputs": 1},
        _DISC_OUTLINES,
        Schedule(steps=4000, batch_size=8, learning_rate=5e-3),
        map_loss,
        _lower_discs,
        "random weights",
        {"pixel_mm": 1.0},
    ),
    "upper-disc": NetworkRecipe(
        MULTIRES | {"channels": 3, "outputs": CANAL_MAP + 1},
        _CASCADE_SETS,
        Schedule(steps=1000, batch_size=6, learning_rate=2e-3),
        map_loss,
        _upper_disc,
        "the saliency network",
        {"pixel_mm": 2.5},
    ),
}

# A recipe writes the model of its name. One that ends in "-paper" writes the same model with the paper's settings.
RECIPES: dict[str, Recipe] = {
    **SAGITTAL_RECIPES,
    "axial-base": NetworkRecipe(
        SEGNET,
        _AXIAL_SETS,
        Schedule(steps=7000, batch_size=6, learning_rate=4e-3),
        axial_loss,
        _axial,
        "random weights",
    ),
    "axial": NetworkRecipe(
        SEGNET,
        _AXIAL_SETS,
        Schedule(steps=3600, batch_size=6, learning_rate=1.5e-3, seed=1),
        axial_loss,
        _axial_from_base,
        "axial-base, which is from random weights",
    ),
    "axial-paper": NetworkRecipe(
        SEGNET | {"widths": [64, 128, 256, 512, 512], "depths": [2, 2, 3, 3, 3]},
        _AXIAL_SETS,
        Schedule(steps=3100, batch_size=40, learning_rate=1e-3, weight_decay=1e-4, optimizer="sgd"),
        balanced_axial_loss,
        _axial_from_vgg,
        f"encoder from {VGG}",
    ),
    "sac": TreeRecipe(_AXIAL_SETS, trees=250),
    **_CASCADE,
    **{
        f"{name}-paper": replace(
            recipe,
            architecture=recipe.architecture | PAPER_MULTIRES,
            schedule=Schedule(steps=167_000, batch_size=8, learning_rate=1e-3),
            card={"pixel_mm": 0.625},
        )
        for name, recipe in _CASCADE.items()
    },
}
