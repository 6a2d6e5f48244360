"""Sagittal training batches, drawn from several partly labelled sets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from spinemri.datasets.manifest import Scan
from spinemri.datasets.sagittal_labels import PartialLabels, Tissue
from spinemri.datasets.scores import UNKNOWN
from spinemri.networks.prompts import PIXEL_MM, SCORES
from spinemri.networks.window import antialiased, standardised
from spinemri.training.augment import blend, other_scanner, random_pose, sample, smooth_noise, soft, unit_range
from spinemri.training.disc_wear import random_wear
from spinemri.training.loop import Batch, stacked

Windows = Mapping[tuple[int, int], float]
# Mostly the strip that the segmenter cuts around the spine, sometimes the wider view in which it looks for it.
WINDOWS: Windows = {(256, 128): 0.42, (320, 128): 0.25, (160, 128): 0.2, (384, 160): 0.07, (288, 288): 0.06}
SYNTHETIC_SHARE = 0.25
_FLAGS, _TISSUES = np.arange(256)[:, None, None], np.array([Tissue.BODY, Tissue.DISC, Tissue.CANAL])
_CERTAIN = (255 * (_FLAGS == _TISSUES)).astype(np.uint8)
_UNSURE = (255 * (_FLAGS & _TISSUES > 0)).astype(np.uint8) - _CERTAIN


@dataclass(frozen=True, eq=False)
class LabelledSlice:
    scan: Scan
    image: np.ndarray
    spacing: np.ndarray
    possible: np.ndarray
    levels: np.ndarray
    scores: np.ndarray  # Level by score: from 0 to 1, or UNKNOWN.
    anchors: np.ndarray  # Pixels along the spine, on which windows are centred.
    synthetic: Sequence[np.ndarray] = ()  # The image in other sequences.


def labelled_slices(scan: Scan, labels: PartialLabels, scores: np.ndarray) -> Iterator[LabelledSlice]:
    voxels, spacing = labels.image.voxels, labels.image.grid.spacing
    spine = labels.levels.any(0)
    anchors = np.argwhere(spine)[::20] if spine.any() else np.array([spine.shape]) / 2
    middle = np.nonzero(labels.levels)[0].mean() if spine.any() else 0
    reach = int(spacing[0] < 1.5 and len(voxels) > 2)  # Thin slices are averaged in threes, like a clinical scan's.
    for index in range(reach, len(voxels) - reach):
        if (labels.possible[index] != Tissue.ANY).any():
            slab = voxels[index - reach : index + reach + 1].mean(0)
            image = antialiased(unit_range(slab), spacing[1:], PIXEL_MM)
            own = scores if abs(index - middle) * spacing[0] < 8 else np.full_like(scores, UNKNOWN)
            yield LabelledSlice(scan, image, spacing[1:], labels.possible[index], labels.levels[index], own, anchors)


class SagittalBatches:
    def __init__(
        self,
        slices: Sequence[LabelledSlice],
        shares: Mapping[str, float],
        windows: Windows = WINDOWS,
        worn: float = 0.0,  # The share of windows with worn discs.
    ) -> None:
        self.slices = [item for item in slices if item.scan.dataset in shares]
        self.windows, self.worn = windows, worn
        sets = np.array([item.scan.dataset for item in self.slices])
        # Slices beside the spine are many, and teach little.
        self.chances = np.array([1.0 if item.levels.any() else 0.4 for item in self.slices])
        for name in set(sets):
            self.chances[sets == name] *= shares[name] / self.chances[sets == name].sum()
        self.chances /= self.chances.sum()

    def __call__(self, rng: Generator, size: int) -> Batch:
        shape = list(self.windows)[rng.choice(len(self.windows), p=list(self.windows.values()))]
        chosen = rng.choice(len(self.slices), size, p=self.chances)
        return stacked([_draw(rng, self.slices[index], shape, rng.random() < self.worn) for index in chosen])


def random_window(rng: Generator, item: LabelledSlice, shape: tuple[int, int]) -> np.ndarray:
    """The slice's (row, column) under each pixel of a window around its spine."""
    along = np.array(rng.uniform(0, 1.0 if shape[0] < 200 else 0.7))
    shift = rng.normal((14, 12), (25, 70) if rng.random() < 0.06 else (16, 9))
    centre = blend(item.anchors.mean(0), rng.choice(item.anchors), along) + shift / item.spacing
    return centre + random_pose(rng, shape, degrees=22, zoom=0.25, bend=2.2) * (PIXEL_MM / item.spacing)


def _draw(rng: Generator, item: LabelledSlice, shape: tuple[int, int], worn: bool) -> Batch:
    pixels = random_window(rng, item, shape).astype(np.float32)
    wear = random_wear(rng, item.levels, item.spacing) if worn else []
    for one in wear:
        pixels = (one.source(pixels * item.spacing) / item.spacing).astype(np.float32)
    # Beyond the image there is nothing to find. Neither is there in the part that a short field of view cuts off.
    if rng.random() < 0.2:
        pixels[: rng.integers(shape[0] // 3)] = -1e3
        pixels[shape[0] - rng.integers(2 * shape[0] // 5) :] = -1e3
    flags = cv2.merge([item.possible] * 3)
    tissue, unknown = (np.array(cv2.split(sample(cv2.LUT(flags, table), pixels))) for table in (_CERTAIN, _UNSURE))
    half = (pixels[::2, ::2] + pixels[1::2, 1::2]) / 2
    levels = sample(item.levels, half, cv2.INTER_NEAREST)
    unnamed = sample(item.possible, half, cv2.INTER_NEAREST) & int(Tissue.BODY | Tissue.DISC) > 0

    synthetic = len(item.synthetic) and rng.random() < SYNTHETIC_SHARE
    source = item.synthetic[int(rng.integers(len(item.synthetic)))] if synthetic else item.image
    image = np.maximum(sample(source, pixels, cv2.INTER_CUBIC), 0)
    scores = item.scores.copy()
    for one in wear:  # A disc dries out as it thins, and the grades no longer hold.
        disc = soft(sample(item.levels, pixels, cv2.INTER_NEAREST) == one.level)
        image *= 1 - rng.uniform(0, 1 - one.kept) * disc
        scores[:] = UNKNOWN
    changed = other_contrast(rng, image, tissue * np.float32(1 / 255))
    if synthetic or changed is not image:
        scores[:, SCORES.index("pfirrmann")] = UNKNOWN
    image = other_scanner(rng, _with_artefacts(rng, changed), saturation_chance=0.15)
    return {
        "image": standardised(image * (pixels[..., 0] > -1e3))[None],
        "tissue": tissue,
        "tissue_known": unknown < 64,
        "levels": levels,
        "levels_known": (levels > 0) | ~unnamed,
        "scores": scores,
    }


def other_contrast(rng: Generator, image: np.ndarray, tissue: np.ndarray) -> np.ndarray:
    """Sometimes suppresses fat and marrow, as STIR does, dims the CSF, as T1 does, or makes up a sequence."""
    body, disc, canal = tissue
    chance = rng.random()
    if chance < 0.14:
        muscle = rng.uniform(0.12, 0.3)
        suppressed = blend(image, muscle * np.tanh(image / muscle), np.float32(rng.uniform(0.7, 1)))
        suppressed *= 1 - rng.uniform(0, 0.55) * soft(body, 1.5)
        return blend(suppressed, image * rng.uniform(0.9, 1.5), soft(np.maximum(disc, canal), 1.5))
    if chance < 0.2:
        return image * (1 - rng.uniform(0.3, 0.8) * soft(canal, 1.0))
    if chance < 0.25:
        return image * np.exp(soft(np.tensordot(rng.normal(0, 0.45, 3), tissue, 1), 1.5))
    if chance < 0.29:
        knots = np.linspace(0, 1.2, 7)
        return np.interp(image, knots, np.abs(knots + rng.normal(0, 0.22, 7) * (knots > 0))).astype(np.float32)
    return image


def _with_artefacts(rng: Generator, image: np.ndarray) -> np.ndarray:
    """Sometimes a ghost of movement, or patches of lost signal."""
    chance = rng.random()
    if chance < 0.07:
        return image + rng.uniform(0.05, 0.25) * np.roll(image, rng.integers(-40, 41), rng.integers(2))
    if chance < 0.12:
        return image * np.clip(3 * (1.9 - smooth_noise(rng, image.shape, 24)), 0.05, 1)
    return image
