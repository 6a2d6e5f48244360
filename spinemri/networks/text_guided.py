"""The text-guided segmenter: each prompt and the pooled image generate one 1x1 kernel over the decoder's features."""

from collections.abc import Sequence

import timm
import torch
from torch import nn
from torch.nn import functional

from spinemri.networks.layers import convolution
from spinemri.networks.prompts import PROMPTS

FUSION_WIDTH = 256
DETAIL_WIDTH = 16


class AttentionUp(nn.Module):
    """Doubles the resolution and merges a skip connection through an additive attention gate."""

    def __init__(self, inputs: int, skip: int, outputs: int) -> None:
        super().__init__()
        self.project = convolution(inputs, outputs, 1)
        self.narrow = convolution(skip, outputs, 1) if skip > outputs else nn.Identity()
        skip = min(skip, outputs)
        self.query = nn.Conv2d(outputs, skip // 2, 1)
        self.key = nn.Conv2d(skip, skip // 2, 1, bias=False)
        self.gate = nn.Conv2d(skip // 2, 1, 1)
        self.merge = convolution(outputs + skip, outputs)

    def forward(self, coarse: torch.Tensor, skip: torch.Tensor) -> torch.Tensor:
        coarse = functional.interpolate(self.project(coarse), scale_factor=2.0, mode="bilinear")
        skip = self.narrow(skip)
        attention = self.gate((self.query(coarse) + self.key(skip)).relu()).sigmoid()
        return self.merge(torch.cat([coarse, skip * attention], 1))


class TextGuidedSegmenter(nn.Module):
    """Slices (n, 1, h, w), sides a multiple of 32, to one logit map for each prompt, at half that resolution."""

    prompt_embeddings: torch.Tensor

    def __init__(self, encoder: str, decoder_widths: Sequence[int], text_width: int) -> None:
        super().__init__()
        self.encoder = timm.create_model(encoder, features_only=True, in_chans=1, out_indices=(-4, -3, -2, -1))
        *skips, deepest = self.encoder.feature_info.channels()
        self.detail = nn.Sequential(convolution(1, DETAIL_WIDTH, 4, 2), convolution(DETAIL_WIDTH, DETAIL_WIDTH))
        self.decoder = nn.ModuleList(
            map(AttentionUp, (deepest, *decoder_widths), (*skips[::-1], DETAIL_WIDTH), decoder_widths)
        )
        self.register_buffer("prompt_embeddings", torch.zeros(len(PROMPTS), text_width))
        self.text_projection = nn.Linear(text_width, FUSION_WIDTH)
        self.image_projection = nn.Sequential(nn.LayerNorm(deepest), nn.Linear(deepest, FUSION_WIDTH))
        self.controller = nn.Sequential(
            nn.Linear(2 * FUSION_WIDTH, FUSION_WIDTH), nn.SELU(), nn.Linear(FUSION_WIDTH, decoder_widths[-1] + 1)
        )

    def forward(self, slices: torch.Tensor) -> torch.Tensor:
        *skips, features = self.encoder(slices)
        image = self.image_projection(features.mean((2, 3)))[:, None]
        text = self.text_projection(self.prompt_embeddings)[None]
        # The scale keeps the generated kernels from moving faster than ordinary weights would.
        kernels = 0.2 * self.controller(torch.cat(torch.broadcast_tensors(text, image), 2))
        for up, skip in zip(self.decoder, (*skips[::-1], self.detail(slices)), strict=True):
            features = up(features, skip)
        # A batched product is the paper's grouped 1x1 convolution, with one group for each image.
        logits = kernels[..., :-1] @ features.flatten(2) + kernels[..., -1:]
        return logits.unflatten(2, features.shape[2:]) - 3.0  # Every structure starts out rare.
