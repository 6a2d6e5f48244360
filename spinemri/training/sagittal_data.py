"""Sagittal training batches, drawn from several partly labelled sets."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from spinemri.anatomy import FINDINGS, LEVELS
from spinemri.datasets.manifest import Scan
from spinemri.datasets.points import level_points
from spinemri.datasets.sagittal_labels import PartialLabels, Tissue
from spinemri.networks.prompts import PIXEL_MM
from spinemri.networks.window import antialiased, standardised
from spinemri.training.augment import blend, other_scanner, random_pose, sample, soft, unit_range
from spinemri.training.loop import Batch

# Mostly the strip that the segmenter cuts around the spine, sometimes the wider view in which it looks for it.
WINDOWS = {(256, 128): 0.5, (192, 128): 0.3, (288, 160): 0.12, (256, 256): 0.08}
TISSUES = (Tissue.BODY, Tissue.DISC, Tissue.CANAL)


@dataclass(frozen=True, eq=False)
class LabelledSlice:
    image: np.ndarray
    spacing: np.ndarray
    possible: np.ndarray
    levels: np.ndarray
    findings: np.ndarray  # Level by finding: 1, 0, or -1 for unknown.
    anchors: np.ndarray  # Pixels along the spine, on which windows are centred.


class SagittalBatches:
    def __init__(
        self, scans: Sequence[Scan], shares: Mapping[str, float], labels_of: Callable[[Scan], PartialLabels]
    ) -> None:
        sets: dict[str, list[LabelledSlice]] = {}
        for scan in scans:
            if scan.dataset in shares:
                sets.setdefault(scan.dataset, []).extend(_slices(scan, labels_of(scan)))
        self.slices = [item for items in sets.values() for item in items]
        chances = np.array([shares[name] / len(items) for name, items in sets.items() for _ in items])
        self.chances = chances / chances.sum()

    def __call__(self, rng: Generator, size: int) -> Batch:
        shape = list(WINDOWS)[rng.choice(len(WINDOWS), p=list(WINDOWS.values()))]
        samples = [
            _draw(rng, self.slices[index], shape) for index in rng.choice(len(self.slices), size, p=self.chances)
        ]
        return {name: np.stack([item[name] for item in samples]) for name in samples[0]}


def _slices(scan: Scan, labels: PartialLabels) -> Iterator[LabelledSlice]:
    findings = np.full((len(LEVELS), len(FINDINGS)), -1, np.float32)
    for point in level_points(scan):
        for name, present in point.findings.items():
            findings[LEVELS.index(point.level), FINDINGS.index(name)] = present
    voxels, spacing = labels.image.voxels, labels.image.grid.spacing
    spine = labels.levels.any(0)
    anchors = np.argwhere(spine)[::20] if spine.any() else np.array([spine.shape]) / 2
    reach = int(spacing[0] < 1.5)  # Thin slices are averaged in threes, to look like a clinical scan.
    for index in range(reach, len(voxels) - reach, 1 + reach):
        if (labels.possible[index] != Tissue.ANY).any():
            slab = voxels[index - reach : index + reach + 1].mean(0)
            image = antialiased(unit_range(slab), spacing[1:], PIXEL_MM)
            yield LabelledSlice(image, spacing[1:], labels.possible[index], labels.levels[index], findings, anchors)


def _draw(rng: Generator, item: LabelledSlice, shape: tuple[int, int]) -> Batch:
    middle = item.anchors.mean(0)
    centre = blend(middle, rng.choice(item.anchors), np.array(rng.uniform(0, 0.8))) + np.array([14, 12]) / item.spacing
    shift = rng.normal(0, (25, 70) if rng.random() < 0.08 else (14, 9))
    offsets = random_pose(rng, shape, degrees=18, zoom=0.22, bend=2.2) + shift
    pixels = centre + offsets * PIXEL_MM / item.spacing

    # Beyond the image there is nothing to find. Neither is there in the part that a short field of view cuts off.
    in_view = np.ones((shape[0], 1), np.float32)
    if rng.random() < 0.15:
        in_view[: rng.integers(shape[0] // 3)] = 0
        in_view[shape[0] - rng.integers(shape[0] // 4) :] = 0
    certain = np.dstack([item.possible == tissue for tissue in TISSUES]).astype(np.float32)
    unsure = np.dstack([item.possible & int(tissue) > 0 for tissue in TISSUES]).astype(np.float32) - certain
    tissue, unknown = (np.moveaxis(sample(maps, pixels), -1, 0) * in_view for maps in (certain, unsure))
    half = (pixels[::2, ::2] + pixels[1::2, 1::2]) / 2
    levels = sample(item.levels, half, cv2.INTER_NEAREST) * in_view[::2].astype(np.uint8)
    unnamed = sample(item.possible, half, cv2.INTER_NEAREST) & int(Tissue.BODY | Tissue.DISC) > 0

    image = other_contrast(rng, np.maximum(sample(item.image, pixels, cv2.INTER_CUBIC), 0), tissue)
    return {
        "image": standardised(other_scanner(rng, image) * in_view)[None],
        "tissue": tissue,
        "tissue_known": (unknown < 0.25).astype(np.float32),
        "levels": levels,
        "levels_known": ((levels > 0) | ~unnamed).astype(np.float32),
        "findings": item.findings,
    }


def other_contrast(rng: Generator, image: np.ndarray, tissue: np.ndarray) -> np.ndarray:
    """Sometimes suppresses the fat and the marrow, as STIR and Dixon water images do, or dims the CSF, as T1 does."""
    body, disc, canal = tissue
    chance = rng.random()
    if chance < 0.17:
        muscle = rng.uniform(0.12, 0.3)
        suppressed = blend(image, muscle * np.tanh(image / muscle), np.array(rng.uniform(0.7, 1)))
        suppressed *= 1 - rng.uniform(0, 0.55) * soft(body, 1.5)
        return blend(suppressed, image * rng.uniform(0.9, 1.5), soft(np.maximum(disc, canal), 1.5))
    if chance < 0.25:
        return image * (1 - rng.uniform(0.3, 0.8) * soft(canal, 1.0))
    return image
