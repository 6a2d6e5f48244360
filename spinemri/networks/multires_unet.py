"""MultiResUNet: a U-Net whose blocks chain three convolutions, and whose skips pass through residual paths."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional

from spinemri.networks.layers import convolution


class MultiResBlock(nn.Module):
    """Three chained 3x3 convolutions see 3, 5 and 7 pixels, with a sixth, a third and a half of the width."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        parts = (width // 6, width // 3, width - width // 6 - width // 3)
        self.chain = nn.ModuleList(map(convolution, (inputs, *parts), parts))
        self.shortcut = nn.Conv2d(inputs, width, 1, bias=False)
        self.norm = nn.BatchNorm2d(width)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        scales = [features]
        for step in self.chain:
            scales.append(step(scales[-1]))
        return self.norm(torch.cat(scales[1:], 1) + self.shortcut(features)).relu()


class ResStep(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.wide, self.shortcut = nn.Conv2d(inputs, width, 3, padding=1, bias=False), nn.Conv2d(inputs, width, 1)
        self.norm = nn.BatchNorm2d(width)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.norm(self.wide(features) + self.shortcut(features)).relu()


class MultiResUNet(nn.Module):
    """Slices (n, channels, h, w), sides a multiple of 32, to `outputs` logit maps of the same size."""

    def __init__(self, widths: Sequence[int], path_lengths: Sequence[int], channels: int, outputs: int) -> None:
        super().__init__()
        skips = [width // 3 for width in widths[:-1]]
        self.encoder = nn.ModuleList(map(MultiResBlock, (channels, *widths), widths))
        self.paths = nn.ModuleList(
            nn.Sequential(*map(ResStep, (width, *[skip] * length), [skip] * length))
            for width, skip, length in zip(widths, skips, path_lengths, strict=False)
        )
        self.ups = nn.ModuleList(nn.Conv2d(width, 2 * skip, 1) for width, skip in zip(widths[1:], skips, strict=True))
        self.decoder = nn.ModuleList(map(MultiResBlock, [3 * skip for skip in skips], widths))
        self.head = nn.Conv2d(widths[0], outputs, 1)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        skips = []
        for block, path in zip(self.encoder, self.paths, strict=False):
            features = block(features)
            skips.append(path(features))
            features = functional.max_pool2d(features, 2)
        features = self.encoder[-1](features)
        for up, block in zip(self.ups[::-1], self.decoder[::-1], strict=True):
            enlarged = functional.interpolate(up(features), scale_factor=2.0, mode="bilinear")
            features = block(torch.cat([enlarged, skips.pop()], 1))
        return self.head(features) - 3.0  # Every structure starts out rare.
