"""CycleGAN's generators: one slice, from 0 to about 1, as other sequences would show it."""

import torch
from torch import nn


def _layer(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.GroupNorm(4, outputs), nn.ReLU())


class Generator(nn.Module):
    """A residual network. The input joins its last layers, which keeps edges where they are."""

    def __init__(self, width: int, blocks: int) -> None:
        super().__init__()
        self.down = nn.Sequential(_layer(1, width), _layer(width, 2 * width, 2), _layer(2 * width, 4 * width, 2))
        self.blocks = nn.ModuleList(
            nn.Sequential(_layer(4 * width, 4 * width), _layer(4 * width, 4 * width)[:-1]) for _ in range(blocks)
        )
        self.up = nn.Sequential(
            _layer(4 * width, 2 * width),
            nn.Upsample(scale_factor=2),
            _layer(2 * width, width),
            nn.Upsample(scale_factor=2),
        )
        self.lift = nn.Conv2d(1, width, 3, padding=1)
        self.paint = nn.Sequential(_layer(2 * width, width), nn.Conv2d(width, 1, 3, padding=1))

    def forward(self, slices: torch.Tensor) -> torch.Tensor:
        features = self.down(slices)
        for block in self.blocks:
            features = features + block(features)
        return slices + 0.3 * self.paint(torch.cat([self.up(features), self.lift(slices)], 1))


class Translator(nn.Module):
    """One output channel for each target sequence."""

    def __init__(self, width: int, blocks: int, targets: list[str]) -> None:
        super().__init__()
        self.generators = nn.ModuleList(Generator(width, blocks) for _ in targets)

    def forward(self, slices: torch.Tensor) -> torch.Tensor:
        return torch.cat([generator(slices) for generator in self.generators], 1)
