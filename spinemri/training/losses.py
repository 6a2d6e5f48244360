"""Loss terms. A pixel whose label is unknown contributes to none."""

import torch
from torch.nn import functional

from spinemri.anatomy import LEVELS
from spinemri.networks.prompts import FINDING_CHANNELS, LEVEL_CHANNELS, OUTPUT_STRIDE, TISSUE_CHANNELS

# Background, disc, posterior element, sac, AAP. Milder than inverse frequency, which fattens the small classes.
AXIAL_CLASS_WEIGHTS = (0.8, 1.0, 1.0, 1.2, 1.2)


def dice_loss(probability: torch.Tensor, target: torch.Tensor, known: torch.Tensor | float = 1.0) -> torch.Tensor:
    """Over the whole batch, averaged over the channels that have a target."""
    probability, target = probability * known, target * known
    overlap, total = (probability * target).sum((0, 2, 3)), (probability**2 + target**2).sum((0, 2, 3))
    present = target.sum((0, 2, 3)) > 0
    return ((1 - 2 * overlap / (total + 1)) * present).sum() / present.sum().clamp(min=1)


def _bce(logits: torch.Tensor, target: torch.Tensor, known: torch.Tensor) -> torch.Tensor:
    total = functional.binary_cross_entropy_with_logits(logits, target, known, reduction="sum")
    return total / known.expand_as(target).sum().clamp(min=1)


def axial_loss(logits: torch.Tensor, batch: dict[str, torch.Tensor], progress: float) -> dict[str, torch.Tensor]:
    weights = logits.new_tensor(AXIAL_CLASS_WEIGHTS)
    return {
        "cross-entropy": functional.cross_entropy(logits, batch["regions"], weights),
        "dice": dice_loss(logits.softmax(1)[:, 1:], batch["regions"][:, 1:]),
    }


def sagittal_loss(logits: torch.Tensor, batch: dict[str, torch.Tensor], progress: float) -> dict[str, torch.Tensor]:
    dice_share = 0.25 + max(progress - 0.5, 0)  # The paper's schedule: 0.25 for half the run, then rising to 0.75.

    def overlap(logits: torch.Tensor, target: torch.Tensor, known: torch.Tensor) -> torch.Tensor:
        return dice_share * dice_loss(logits.sigmoid(), target, known) + (1 - dice_share) * _bce(logits, target, known)

    tissue = functional.interpolate(logits[:, TISSUE_CHANNELS], scale_factor=OUTPUT_STRIDE, mode="bilinear")
    level_logits, levels = logits[:, LEVEL_CHANNELS], batch["levels"].long()
    masks = (levels[:, None] == torch.arange(1, len(LEVELS) + 1, device=levels.device)[:, None, None]).float()
    naming = functional.cross_entropy(level_logits, levels - 1, ignore_index=-1, reduction="sum", label_smoothing=0.02)

    # A finding belongs to a whole vertebra or disc, so its logits are averaged over that structure.
    areas = masks.sum((2, 3))[..., None]
    pooled = masks.flatten(2) @ logits[:, FINDING_CHANNELS].flatten(2).mT / areas.clamp(min=1)
    graded = ((batch["findings"] >= 0) & (areas > 0)).float()
    return {
        "tissue": 4 * overlap(tissue, batch["tissue"], batch["tissue_known"]),
        "levels": 0.5 * overlap(level_logits, masks, batch["levels_known"][:, None]),
        "naming": 0.15 * naming / (levels > 0).sum().clamp(min=1),
        "findings": 0.2 * _bce(pooled, batch["findings"].clamp(min=0), graded),
    }


def balanced_axial_loss(
    logits: torch.Tensor, batch: dict[str, torch.Tensor], progress: float
) -> dict[str, torch.Tensor]:
    """The paper's: cross-entropy, with each class weighted by the inverse of its frequency."""
    shares = batch["regions"].mean((0, 2, 3)).clamp(min=1e-3)
    return {"cross-entropy": functional.cross_entropy(logits, batch["regions"], 1 / (len(shares) * shares))}


def map_loss(logits: torch.Tensor, batch: dict[str, torch.Tensor], progress: float) -> dict[str, torch.Tensor]:
    return {
        "cross-entropy": 5 * _bce(logits, batch["maps"], batch["known"]),
        "dice": dice_loss(logits.sigmoid(), batch["maps"], batch["known"]),
    }
