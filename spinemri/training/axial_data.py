"""Axial training batches. Narrow canals are rare in the data and matter most, so more are made from wide ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from spinemri.anatomy import AAP, AXIAL_LABELS, SAC
from spinemri.canal.composite import composite
from spinemri.canal.evolution import evolve_contours, on_pixels
from spinemri.canal.regions import CLIP_PERCENTILE, PIXEL_MM, WINDOW
from spinemri.datasets.manifest import Scan
from spinemri.networks.window import standardised
from spinemri.training.augment import blend, other_scanner, random_pose, sample, smooth_noise, soft, unit_range
from spinemri.training.loop import Batch
from spinemri.training.painting import low_field_t1, painted_t1, painted_t2, with_dark_wall

NARROW_SAC_MM2 = 100
# A T1 in the T2 channel stands for a scan whose contrast is not known yet.
INPUTS = {"T1": 0.35, "T2": 0.42, "both": 0.19, "unknown": 0.04}
# On T2, a small sac in fat with roots beside it looks much like a large one with roots along its wall.
SMALL_SAC_CHANCE = {"T1": 0.1, "T2": 0.05, "both": 0.12, "unknown": 0.1}


@dataclass(frozen=True, eq=False)
class AxialWindow:
    t1: np.ndarray
    t2: np.ndarray | None  # A real one, where the data have it.
    regions: np.ndarray  # Each class's share of each pixel.

    def as_t1(self, rng: Generator) -> np.ndarray:
        image = painted_t1(rng, self.t1, self.regions)
        return _scanned(rng, low_field_t1(rng, image, self.regions) if rng.random() < 0.3 else image)

    def as_t2(self, rng: Generator, beside_t1: bool = False) -> np.ndarray:
        if self.t2 is not None:
            return _scanned(rng, self.t2)
        image = painted_t2(rng, self.t1, self.regions).astype(np.float32)
        if rng.random() < 0.6:
            image = with_dark_wall(rng, image, self.regions)
        if beside_t1:  # It is painted from the labels. Bent a little, it no longer gives their edges away.
            bends = 0.6 * np.dstack([smooth_noise(rng, image.shape, 14) for _ in "yx"])
            image = sample(image, np.moveaxis(np.indices(image.shape), 0, -1) + bends, cv2.INTER_CUBIC)
        return _scanned(rng, image)


class AxialWindows:
    """Random windows on labelled slices, whose important boundaries are evolved first."""

    def __init__(self, scans: Sequence[Scan]) -> None:
        t2 = {scan.mask_path: scan for scan in scans if scan.contrast == "T2"}
        self.slices = []
        for scan in scans:
            if scan.contrast == "T1" and ((mask := scan.mask()).voxels == SAC).any():
                image = scan.image()
                partner = unit_range(t2[scan.mask_path].image().voxels[0]) if scan.mask_path in t2 else None
                evolved = on_pixels(evolve_contours(mask, image), mask.grid).voxels[0]
                self.slices.append((unit_range(image.voxels[0]), partner, evolved, image.grid.spacing[1:]))
        areas = np.array([(mask == SAC).sum() * spacing.prod() for _, _, mask, spacing in self.slices])
        chances = np.where(areas < NARROW_SAC_MM2, 2.0, 1.0)
        self.chances = chances / chances.sum()

    def batch(self, rng: Generator, size: int) -> Batch:
        kinds = rng.choice(list(INPUTS), size, p=list(INPUTS.values()))
        windows = [self.draw(rng, WINDOW, SMALL_SAC_CHANCE[kind]) for kind in kinds]
        return {
            "image": np.stack([_network_input(rng, window, kind) for window, kind in zip(windows, kinds, strict=True)]),
            "regions": np.stack([window.regions for window in windows]),
        }

    def draw(self, rng: Generator, shape: tuple[int, int], small_sac_chance: float) -> AxialWindow:
        t1, t2, mask, spacing = self.slices[rng.choice(len(self.slices), p=self.chances)]
        scale = PIXEL_MM / spacing
        sac = np.argwhere(mask == SAC)
        # A few windows fall anywhere, for the pass that looks for the spine on a whole slice.
        shift = rng.normal(0, 60 if rng.random() < 0.1 else 8, 2)
        offsets = random_pose(rng, shape, degrees=22, zoom=0.2, bend=2.0) + shift
        offsets[..., 1] *= rng.choice([-1, 1])
        if rng.random() < 0.18:
            offsets *= 1 + rng.uniform(0, (0.5, 0.5)) * np.exp(-((offsets / 20) ** 2).sum(-1, keepdims=True))
        if rng.random() < 0.27:
            # Drawn forward instead, the margin is as hollow as that of an upper lumbar disc.
            direction = -0.5 if rng.random() < 0.3 else 1
            offsets[..., 0] -= direction * _herniation(rng, offsets, np.ptp(sac[:, 0]) / scale[0] + 1)
        pixels = sac.mean(0) + offsets * scale

        t1 = np.maximum(sample(t1, pixels, cv2.INTER_CUBIC), 0)
        regions = np.stack([sample((mask == value).astype(np.float32), pixels) for value in AXIAL_LABELS.values()])
        regions = np.concatenate([np.maximum(1 - regions.sum(0, keepdims=True), 0), regions])
        if rng.random() < small_sac_chance and regions[SAC].sum() > 100:
            return AxialWindow(_shrink_sac_into_fat(rng, t1, regions), None, regions)
        return AxialWindow(t1, None if t2 is None else sample(t2, pixels, cv2.INTER_CUBIC), regions)


def _herniation(rng: Generator, offsets: np.ndarray, sac_depth: float) -> np.ndarray:
    """How far each pixel has been pushed back by a disc that bulges into the sac, whose back wall stays put."""
    push = rng.uniform(0.15, 0.55) * sac_depth
    front = -sac_depth / 2
    along = np.interp(offsets[..., 0], [front - 30, front + push, -front + 1], [0, push, 0])
    return along * np.exp(-(((offsets[..., 1] - rng.normal(0, 5)) / rng.uniform(8, 24)) ** 2))


def _shrink_sac_into_fat(rng: Generator, t1: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """A sac that tapers early, or epidural lipomatosis. Changes `regions` to match."""
    inside = np.argwhere(regions[SAC] > 0.5)
    anchor = blend(inside.mean(0), inside[inside[:, 0].argmax()], np.array(rng.uniform(-0.2, 0.7)))
    scale = rng.uniform(0.42, 0.85) * np.exp(rng.normal(0, 0.08, 2))
    pixels = anchor + (np.moveaxis(np.indices(t1.shape), 0, -1) - anchor) / scale
    small = np.minimum(sample(regions[SAC], pixels), regions[SAC])
    fat = np.percentile(t1[regions[AAP] + regions[SAC] > 0.5], 97) * rng.uniform(0.85, 1.1)
    filled = blend(t1, fat * (1 + 0.07 * smooth_noise(rng, t1.shape, 4)), soft(regions[SAC], 0.6) ** 0.6)
    for side in (-1, 1):  # The roots that have left the sac.
        root = np.zeros_like(t1)
        row, column = inside.mean(0) + inside.std(0) * (rng.uniform(-1.4, -0.3), side * rng.uniform(1.2, 1.8))
        cv2.circle(root, (round(column), round(row)), int(rng.integers(1, 4)), 1, cv2.FILLED)
        filled *= 1 - rng.uniform(0, 0.7) * soft(root, 0.8)
    regions[AAP] += regions[SAC] - small
    regions[SAC] = small
    return blend(filled, sample(t1, pixels), soft(small, 0.7)).astype(np.float32)


def _scanned(rng: Generator, image: np.ndarray) -> np.ndarray:
    return other_scanner(rng, image, saturation_chance=0.04)


def _network_input(rng: Generator, window: AxialWindow, kind: str) -> np.ndarray:
    def channel(image: np.ndarray) -> np.ndarray:
        return standardised(image, CLIP_PERCENTILE)

    match kind:
        case "T1":
            return composite(channel(window.as_t1(rng)), None)
        case "T2":
            return composite(None, channel(window.as_t2(rng)))
        case "unknown":
            return composite(None, channel(_scanned(rng, window.t1)))
    registered = np.ones(WINDOW, bool)
    if rng.random() < 0.08:
        registered[: rng.integers(WINDOW[0] // 3)] = False
        registered = np.rot90(registered, 2 * int(rng.integers(2)))
    return composite(channel(window.as_t1(rng)), channel(window.as_t2(rng, beside_t1=True)), registered)
