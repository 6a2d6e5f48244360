"""The text-guided segmenter: each prompt and the pooled image generate one 1x1 kernel over the decoder's features."""

from collections.abc import Sequence

import timm
import torch
from torch import nn
from torch.nn import functional

from spinemri.networks.layers import convolution
from spinemri.networks.prompts import EDGE_CHANNELS, FINDING_CHANNELS, GRADES, PROMPTS, SCORES

FUSION_WIDTH = 256
DETAIL_WIDTH = 16
GRADING_WIDTH = 128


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


class GradingHead(nn.Module):
    """A map for each of SCORES, from features that are coarse enough to see a whole disc."""

    def __init__(self, encoded: int, decoded: int) -> None:
        super().__init__()
        self.project = convolution(encoded, GRADING_WIDTH, 1)
        self.grade = nn.Sequential(
            convolution(GRADING_WIDTH + decoded, GRADING_WIDTH, 1), nn.Conv2d(GRADING_WIDTH, len(SCORES), 1)
        )

    def forward(self, encoded: list[torch.Tensor], decoded: list[torch.Tensor]) -> torch.Tensor:
        context = functional.interpolate(self.project(encoded[-2]), scale_factor=2.0, mode="bilinear")
        maps = self.grade(torch.cat([context, decoded[1]], 1))
        return functional.interpolate(maps, scale_factor=4.0, mode="bilinear")


class TextGuidedSegmenter(nn.Module):
    """Slices (n, 1, h, w), sides a multiple of 32, to the logit maps of `prompts.py`, at half that resolution."""

    prompt_embeddings: torch.Tensor

    def __init__(
        self,
        encoder: str,
        decoder_widths: Sequence[int],
        text_width: int,  # With 0, ordinary kernels stand in for the generated ones.
        grading: bool = False,
        edges: bool = False,  # Only with `grading`.
        drop_path: float = 0.0,
    ) -> None:
        super().__init__()
        self.encoder = timm.create_model(
            encoder, features_only=True, in_chans=1, out_indices=(-4, -3, -2, -1), drop_path_rate=drop_path
        )
        *skips, deepest = self.encoder.feature_info.channels()
        finest = decoder_widths[-1]
        self.detail = nn.Sequential(convolution(1, DETAIL_WIDTH, 4, 2), convolution(DETAIL_WIDTH, DETAIL_WIDTH))
        self.decoder = nn.ModuleList(
            map(AttentionUp, (deepest, *decoder_widths), (*skips[::-1], DETAIL_WIDTH), decoder_widths)
        )
        self.plain = None if text_width else nn.Conv2d(finest, len(PROMPTS), 1)
        if text_width:
            self.register_buffer("prompt_embeddings", torch.zeros(len(PROMPTS), text_width))
            self.text_projection = nn.Linear(text_width, FUSION_WIDTH)
            self.image_projection = nn.Sequential(nn.LayerNorm(deepest), nn.Linear(deepest, FUSION_WIDTH))
            self.controller = nn.Sequential(
                nn.Linear(2 * FUSION_WIDTH, FUSION_WIDTH), nn.SELU(), nn.Linear(FUSION_WIDTH, finest + 1)
            )
        self.grading = GradingHead(skips[-1], decoder_widths[1]) if grading else None
        self.edges = nn.Conv2d(finest, EDGE_CHANNELS.stop - EDGE_CHANNELS.start, 1) if edges else None

    def forward(self, slices: torch.Tensor) -> torch.Tensor:
        encoded, decoded = self.features(slices)
        logits = self._prompted(encoded[-1], decoded[-1]) - 3.0  # Every structure starts out rare.
        if not self.grading:
            return logits
        structures, findings = logits.split([FINDING_CHANNELS.start, len(SCORES) - len(GRADES)], 1)
        graded, grades = self.grading(encoded, decoded).to(logits.dtype).split([findings.shape[1], len(GRADES)], 1)
        edges = [self.edges(decoded[-1])] if self.edges else []
        return torch.cat([structures, findings + 3.0 + graded, grades, *edges], 1)

    def features(self, slices: torch.Tensor) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
        """The output of each stage of the encoder, and of the decoder."""
        encoded = self.encoder(slices)
        decoded = [encoded[-1]]
        for up, skip in zip(self.decoder, (*encoded[-2::-1], self.detail(slices)), strict=True):
            decoded.append(up(decoded[-1], skip))
        return encoded, decoded[1:]

    def _prompted(self, deepest: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        if self.plain:
            return self.plain(features)
        image = self.image_projection(deepest.mean((2, 3)))[:, None]
        text = self.text_projection(self.prompt_embeddings)[None]
        # The scale keeps the generated kernels from moving faster than ordinary weights would.
        kernels = 0.2 * self.controller(torch.cat(torch.broadcast_tensors(text, image), 2))
        # A batched product is the paper's grouped 1x1 convolution, with one group for each image.
        logits = kernels[..., :-1] @ features.flatten(2) + kernels[..., -1:]
        return logits.unflatten(2, features.shape[2:])
