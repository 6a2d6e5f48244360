"""SegNet: a VGG-style encoder whose pooling indices, not its features, guide the decoder."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional

from spinemri.networks.layers import convolution


def _stage(widths: Sequence[int]) -> nn.Sequential:
    return nn.Sequential(*map(convolution, widths[:-1], widths[1:]))


class SegNet(nn.Module):
    """Slices (n, channels, h, w), sides a multiple of 2 ** len(widths), to class logits of the same size."""

    def __init__(self, widths: Sequence[int], depths: Sequence[int], channels: int, classes: int) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(
            _stage([inputs, *[width] * depth])
            for inputs, width, depth in zip((channels, *widths), widths, depths, strict=False)
        )
        self.decoder = nn.ModuleList(
            _stage([*[width] * depth, outputs])
            for outputs, width, depth in zip((widths[0], *widths), widths, depths, strict=False)
        )
        self.head = nn.Conv2d(widths[0], classes, 1)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        switches = []
        for stage in self.encoder:
            features, indices = functional.max_pool2d(stage(features), 2, return_indices=True)
            switches.append(indices)
        for stage in reversed(self.decoder):
            features = stage(functional.max_unpool2d(features, switches.pop(), (2, 2)))
        return self.head(features)
