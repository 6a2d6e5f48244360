"""Loss terms. A pixel whose label is unknown contributes to none."""

from itertools import accumulate

import torch
from torch.nn import functional

from spinemri.anatomy import FINDINGS, LEVELS
from spinemri.networks.prompts import OUTPUT_STRIDE, SCORES

# Background, disc, posterior element, sac, AAP. Milder than inverse frequency, which fattens the small classes.
AXIAL_CLASS_WEIGHTS = (0.8, 1.0, 1.0, 1.2, 1.2)
MIN_SCORED_PIXELS = 4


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

    logits = logits.contiguous()  # With the channels last, each of these parts would be slow to read.
    coarse, level_logits, scores, edges = logits.tensor_split(list(accumulate((3, len(LEVELS), len(SCORES)))), 1)
    tissue = functional.interpolate(coarse, scale_factor=OUTPUT_STRIDE, mode="bilinear")
    if edges.numel():
        tissue = tissue + functional.pixel_shuffle(edges, OUTPUT_STRIDE)
    levels, masks = batch["levels"].long(), _level_masks(batch)
    naming = functional.cross_entropy(level_logits, levels - 1, ignore_index=-1, reduction="sum", label_smoothing=0.02)
    return {
        "tissue": 4 * overlap(tissue, batch["tissue"] / 255, batch["tissue_known"].float()),
        "levels": 0.5 * overlap(level_logits, masks, batch["levels_known"][:, None].float()),
        "naming": 0.15 * naming / (levels > 0).sum().clamp(min=1),
        **_score_losses(scores, masks, batch["scores"]),
    }


def pretraining_loss(
    output: tuple[torch.Tensor, torch.Tensor], batch: dict[str, torch.Tensor], progress: float
) -> dict[str, torch.Tensor]:
    restored, scores = output
    hidden = batch["hidden"].float()
    error = ((restored - batch["image"]) ** 2 * hidden).sum() / hidden.sum()
    return {"restoration": error, "grades": _score_losses(scores, _level_masks(batch), batch["scores"])["grades"]}


def _level_masks(batch: dict[str, torch.Tensor]) -> torch.Tensor:
    values = torch.arange(1, len(LEVELS) + 1, device=batch["levels"].device)
    return (batch["levels"][:, None] == values[:, None, None]).float()


def _score_losses(maps: torch.Tensor, masks: torch.Tensor, targets: torch.Tensor) -> dict[str, torch.Tensor]:
    """A finding or a grade belongs to a whole vertebra or disc, so its logits are averaged over that structure."""
    areas = masks.sum((2, 3))[..., None]
    pooled = masks.flatten(2) @ maps.flatten(2).mT / areas.clamp(min=1)
    targets = targets[..., : maps.shape[1]]  # A network may have no grading head.
    known = ((targets >= 0) & (areas >= MIN_SCORED_PIXELS)).float()
    # The smoothing keeps a long run from growing sure of the few graded patients.
    parts = (part.tensor_split([len(FINDINGS)], 2) for part in (pooled, 0.02 + 0.96 * targets.clamp(min=0), known))
    findings, grades = (_bce(*part) for part in zip(*parts, strict=True))
    return {"findings": 0.5 * findings, "grades": 0.5 * grades}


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
