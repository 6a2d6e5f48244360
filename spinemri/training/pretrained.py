"""Starting points for the text-guided network, from public checkpoints."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import timm
import torch
from torch import nn

from spinemri.errors import InputError


@contextmanager
def downloading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise InputError(
            f"the pretrained model {Path(name).name} could not be loaded from a folder or huggingface.co"
        ) from error


def embed_prompts(prompts: Sequence[str], text_encoder: str, adapted: nn.Module | None = None) -> torch.Tensor:
    """Mean token embeddings, standardised over the prompts, which otherwise differ by very little."""
    from transformers import AutoModel, AutoTokenizer

    with downloading(text_encoder):
        tokens = AutoTokenizer.from_pretrained(text_encoder)(list(prompts), padding=True, return_tensors="pt")
        encoder = adapted or AutoModel.from_pretrained(text_encoder).float()
    with torch.no_grad():
        states = encoder.eval()(**tokens).last_hidden_state
    mask = tokens["attention_mask"][..., None]
    embeddings = (states * mask).sum(1) / mask.sum(1)
    # Halfway to whitening: prompts stay related, but "L3" and "L4" are no longer all but equal.
    left, strengths, right = torch.linalg.svd(embeddings - embeddings.mean(0), full_matrices=False)
    embeddings = left * strengths**0.25 @ right
    return embeddings / embeddings.std()


def inherit_channels(encoder: nn.Module, donor_name: str) -> None:
    """From a pretrained encoder. A ConvNeXt V2 can take a V1, and of a wider one evenly spaced channels."""
    with downloading(donor_name):
        donor = timm.create_model(donor_name, pretrained=True, features_only=True, in_chans=1).state_dict()
    # V2 has no layer scale, so that of V1 is folded into each block's last layer.
    for name in [name for name in donor if name.endswith(".gamma")]:
        scale, block = donor.pop(name), name.removesuffix("gamma")
        for part in ("weight", "bias"):
            donor[f"{block}mlp.fc2.{part}"].movedim(0, -1).mul_(scale)
    for name, weights in encoder.state_dict().items():
        if (source := donor.get(name)) is not None:
            for axis, (have, want) in enumerate(zip(source.shape, weights.shape, strict=False)):
                source = source.index_select(axis, torch.linspace(0, have - 1, want).round().long())
            weights.copy_(source.reshape(weights.shape))


def inherit_vgg(encoder: nn.Module, donor: str) -> None:
    """SegNet's encoder has the convolutions of VGG16 with batch normalisation, in the same order."""
    layers = timm.create_model(donor, pretrained=True).features
    encoder.load_state_dict(dict(zip(encoder.state_dict(), _without_biases(layers), strict=True)))


def _without_biases(layers: nn.Sequential) -> list[torch.Tensor]:
    """A convolution's bias moves into the running mean of the normalisation after it."""
    tensors = []
    for convolution, norm in pairwise(layers):
        if isinstance(convolution, nn.Conv2d):
            state = norm.state_dict()
            state["running_mean"] = state["running_mean"] - convolution.state_dict().get("bias", 0)
            tensors += [convolution.weight.detach(), *state.values()]
    return tensors


def inherit_weights(network: nn.Module, donor: nn.Module) -> None:
    """From a network that differs only in having fewer input channels. The new ones start with no effect."""
    state = network.state_dict()
    for name, tensor in donor.state_dict().items():
        state[name].zero_()[tuple(map(slice, tensor.shape))] = tensor
