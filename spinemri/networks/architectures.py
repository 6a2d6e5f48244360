"""Torch modules from the `architecture` entry of a model card."""

from collections.abc import Mapping
from typing import Any

from torch import nn

from spinemri.networks.multires_unet import MultiResUNet
from spinemri.networks.segnet import SegNet
from spinemri.networks.text_guided import TextGuidedSegmenter
from spinemri.networks.translator import Translator


def build_network(architecture: Mapping[str, Any]) -> nn.Module:
    settings = dict(architecture)
    kinds = {
        "text-guided": TextGuidedSegmenter,
        "segnet": SegNet,
        "multires-unet": MultiResUNet,
        "translator": Translator,
    }
    return kinds[settings.pop("kind")](**settings)
