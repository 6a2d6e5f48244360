"""What `spinemri train` can make."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import nn

from spinemri.anatomy import AXIAL_LABELS
from spinemri.datasets.manifest import Scan
from spinemri.datasets.sagittal_labels import partial_labels
from spinemri.networks.architectures import build_network
from spinemri.networks.prompts import PROMPTS
from spinemri.sagittal.cascade import CANAL_MAP
from spinemri.training.axial_data import AxialWindows
from spinemri.training.cascade_data import CascadeBatches
from spinemri.training.labelling import LabelCompleter
from spinemri.training.loop import Schedule
from spinemri.training.losses import axial_loss, balanced_axial_loss, map_loss, sagittal_loss
from spinemri.training.pretrained import embed_prompts, inherit_channels, inherit_vgg, inherit_weights
from spinemri.training.recipe import Batches, NetworkRecipe, TreeRecipe, earlier_model
from spinemri.training.sagittal_data import SagittalBatches

TEXT_ENCODER = "google-bert/bert-base-uncased"
IMAGE_DONOR, VGG = "convnext_tiny.in12k_ft_in1k", "vgg16_bn.tv_in1k"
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
MULTIRES = {"kind": "multires-unet", "widths": [24, 48, 96, 144, 192], "path_lengths": [1, 1, 1, 1], "channels": 1}
PAPER_MULTIRES = {"widths": [54, 108, 216, 426, 852], "path_lengths": [4, 3, 2, 1]}

Prepared = tuple[nn.Module, Batches]


def _labeller(recipe: NetworkRecipe, scans: list[Scan], models: Path) -> Prepared:
    network: Any = build_network(recipe.architecture)
    inherit_channels(network.encoder, IMAGE_DONOR)
    network.prompt_embeddings.copy_(embed_prompts(PROMPTS, TEXT_ENCODER))
    return network, SagittalBatches(scans, recipe.shares, partial_labels)


def _sagittal(recipe: NetworkRecipe, scans: list[Scan], models: Path) -> Prepared:
    labeller = earlier_model(models, "labeller")
    return labeller.torch_network(), SagittalBatches(scans, recipe.shares, LabelCompleter(labeller, scans))


def _axial(recipe: NetworkRecipe, scans: list[Scan], models: Path) -> Prepared:
    return build_network(recipe.architecture), AxialWindows(scans).batch


def _axial_from_base(recipe: NetworkRecipe, scans: list[Scan], models: Path) -> Prepared:
    return earlier_model(models, "axial-base").torch_network(), AxialWindows(scans).batch


def _axial_from_vgg(recipe: NetworkRecipe, scans: list[Scan], models: Path) -> Prepared:
    network: Any = build_network(recipe.architecture)
    inherit_vgg(network.encoder, VGG)
    return network, AxialWindows(scans).batch


def _cascade_batches(recipe: NetworkRecipe, scans: list[Scan], models: Path) -> CascadeBatches:
    return CascadeBatches(scans, recipe.shares, earlier_model(models, "labeller"), recipe.card["pixel_mm"])


def _saliency(recipe: NetworkRecipe, scans: list[Scan], models: Path) -> Prepared:
    return build_network(recipe.architecture), _cascade_batches(recipe, scans, models).saliency


def _lower_discs(recipe: NetworkRecipe, scans: list[Scan], models: Path) -> Prepared:
    return build_network(recipe.architecture), _cascade_batches(recipe, scans, models).crops


def _upper_disc(recipe: NetworkRecipe, scans: list[Scan], models: Path) -> Prepared:
    network = build_network(recipe.architecture)
    inherit_weights(network, earlier_model(models, "saliency").torch_network())
    return network, _cascade_batches(recipe, scans, models).upper_disc


_NO_SPINE = {"sudirman-axial": 0.015, "sct-cord": 0.015}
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
RECIPES: dict[str, NetworkRecipe | TreeRecipe] = {
    "labeller": NetworkRecipe(
        TEXT_GUIDED,
        {"sudirman-sagittal": 0.38, "spider-space": 0.22, "chu": 0.14, "myosegmentum": 0.09, "tianchi": 0.13}
        | {"ribeirao": 0.01, **_NO_SPINE},
        Schedule(steps=1600, batch_size=5, learning_rate=1e-3),
        sagittal_loss,
        _labeller,
        f"image encoder from channels of {IMAGE_DONOR}; prompts embedded by {TEXT_ENCODER}",
    ),
    "sagittal": NetworkRecipe(
        TEXT_GUIDED,
        {"sudirman-sagittal": 0.33, "spider-space": 0.16, "chu": 0.14, "myosegmentum": 0.08, "tianchi": 0.16}
        | {"spider-slices": 0.09, "ribeirao": 0.01, **_NO_SPINE},
        Schedule(steps=4200, batch_size=5, learning_rate=7e-4, seed=1),
        sagittal_loss,
        _sagittal,
        f"the labeller, which also completes the labels; its image encoder is from channels of {IMAGE_DONOR}, "
        f"and its prompts are embedded by {TEXT_ENCODER}",
    ),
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
