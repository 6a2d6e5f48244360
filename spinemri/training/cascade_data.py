"""Training batches for the three networks of the disc cascade."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from spinemri.anatomy import CANAL, LUMBAR_DISCS, SPINE_LABELS
from spinemri.datasets.manifest import Scan
from spinemri.datasets.named_discs import named_discs
from spinemri.evaluation.sagittal import segmented
from spinemri.networks.runner import Model
from spinemri.networks.window import antialiased, network_side, standardised
from spinemri.sagittal.cascade import CROP_MM, UPPER_VIEW_MM, saliency_map, with_distance_maps
from spinemri.training.augment import other_scanner, random_pose, sample, unit_range
from spinemri.training.loop import Batch, stacked
from spinemri.training.sagittal_data import other_contrast

MIN_DISC_MM2 = 60.0
OFF_MIDLINE_WEIGHT = 0.3
NO_SPINE_SETS = ("sudirman-axial", "sct-cord")


@dataclass(frozen=True, eq=False)
class DiscSlice:
    image: np.ndarray
    labels: np.ndarray
    spacing: np.ndarray
    centres: np.ndarray  # Of each lumbar disc; NaN where its place is not known.
    midline: bool


class CascadeBatches:
    def __init__(self, scans: Sequence[Scan], shares: Mapping[str, float], labeller: Model, pixel_mm: float) -> None:
        self.pixel_mm = pixel_mm
        sets: dict[str, list[DiscSlice]] = {name: [] for name in shares}
        # A patient's T1 and T2 share one mask, and discs and canal are far clearer on T2.
        labelled: dict[object, np.ndarray] = {}
        for scan in sorted(scans, key=lambda scan: scan.contrast != "T2"):
            if scan.dataset in NO_SPINE_SETS:
                if len(sets[scan.dataset]) < 60:
                    image = scan.image()
                    middle = image.slice(len(image.voxels) // 2)
                    nothing = np.zeros(middle.grid.shape[1:], np.uint8), image.grid.spacing[1:], np.full((5, 2), -1e4)
                    sets[scan.dataset].append(DiscSlice(self._prepared(middle.voxels, nothing[1]), *nothing, True))
                continue
            if (key := scan.mask_path or scan) not in labelled:
                labelled[key] = named_discs(scan, segmented(scan, labeller))
            sets[scan.dataset].extend(self._slices(scan, labelled[key]))
        self.slices = [item for items in sets.values() for item in items]
        weights = [np.array([1 if item.midline else OFF_MIDLINE_WEIGHT for item in items]) for items in sets.values()]
        chances = np.concatenate([share * own / own.sum() for share, own in zip(shares.values(), weights, strict=True)])
        self.chances = chances / chances.sum()

    def saliency(self, rng: Generator, size: int) -> Batch:
        """Whole slices, some of which end above the sacrum."""
        shape = self._shape((320, 320) if rng.random() < 0.25 else UPPER_VIEW_MM)
        return stacked([self._maps(rng, self._pick(rng), shape, guided=False) for _ in range(size)])

    def upper_disc(self, rng: Generator, size: int) -> Batch:
        return stacked([self._maps(rng, self._pick(rng), self._shape(UPPER_VIEW_MM), guided=True) for _ in range(size)])

    def crops(self, rng: Generator, size: int) -> Batch:
        return stacked([self._crop(rng, self._pick(rng)) for _ in range(size)])

    def _prepared(self, slab: np.ndarray, spacing: np.ndarray) -> np.ndarray:
        return antialiased(unit_range(slab.mean(0)), spacing, self.pixel_mm)

    def _slices(self, scan: Scan, labels: np.ndarray) -> Iterator[DiscSlice]:
        image = scan.image()
        spacing, canal = image.grid.spacing, (labels == SPINE_LABELS[CANAL]).sum((1, 2))
        reach = int(spacing[0] < 1.5)
        for index in range(reach, len(labels) - reach, 1 + reach):
            discs = [np.argwhere(labels[index] == SPINE_LABELS[level]) for level in LUMBAR_DISCS]
            centres = [
                disc.mean(0) if len(disc) * spacing[1:].prod() > MIN_DISC_MM2 else [np.nan] * 2 for disc in discs
            ]
            if np.isfinite(centres[3]).all():
                pixels = self._prepared(image.voxels[index - reach : index + reach + 1], spacing[1:])
                yield DiscSlice(
                    pixels, labels[index], spacing[1:], np.array(centres), canal[index] >= 0.6 * canal.max()
                )

    def _pick(self, rng: Generator) -> DiscSlice:
        return self.slices[rng.choice(len(self.slices), p=self.chances)]

    def _shape(self, size_mm: tuple[float, float]) -> tuple[int, int]:
        return network_side(size_mm[0] / self.pixel_mm), network_side(size_mm[1] / self.pixel_mm)

    def _image(self, rng: Generator, item: DiscSlice, pixels: np.ndarray) -> np.ndarray:
        labels = sample(item.labels, pixels, cv2.INTER_NEAREST)
        canal = labels == SPINE_LABELS[CANAL]
        tissue = np.array([np.zeros_like(canal), (labels > 0) & ~canal, canal], np.float32)
        image = other_contrast(rng, np.maximum(sample(item.image, pixels, cv2.INTER_CUBIC), 0), tissue)
        return other_scanner(rng, image, pixel_mm=self.pixel_mm)

    def _maps(self, rng: Generator, item: DiscSlice, shape: tuple[int, int], guided: bool) -> Batch:
        has_spine = item.centres[3, 0] >= 0
        centre = item.centres[3] + (-60, 15) / item.spacing if has_spine else np.array(item.image.shape) / 2
        offsets = self.pixel_mm * random_pose(rng, shape, degrees=18, zoom=0.2, bend=2.5 / self.pixel_mm)
        pixels = centre + (offsets + rng.normal(0, (8, 6) if guided else (22, 14))) / item.spacing
        distances = np.linalg.norm((pixels - item.centres[:, None, None]) * item.spacing, axis=-1)
        known = np.append(np.isfinite(item.centres[:, 0]), True)
        canal = sample((item.labels == SPINE_LABELS[CANAL]).astype(np.float32), pixels)
        maps = np.concatenate([saliency_map(np.nan_to_num(distances, nan=1e3)), canal[None]], dtype=np.float32)

        in_view = np.ones((shape[0], 1), np.float32)
        if rng.random() < 0.3:
            in_view[: rng.integers(round(0.5 * shape[0]))] = 0
        if rng.random() < 0.2:
            in_view[shape[0] - rng.integers(round((0.12 if guided else 0.45) * shape[0])) :] = 0
        image = standardised(self._image(rng, item, pixels) * in_view)
        inputs = image[None]
        if guided:
            lower = np.array([np.unravel_index(np.nan_to_num(d, nan=1e3).argmin(), shape) for d in distances[3:]])
            inputs = with_distance_maps(image, lower + rng.normal(0, 1.5 / self.pixel_mm, (2, 2)), self.pixel_mm)
            known &= known[4]
        return {"image": inputs, "maps": maps * in_view, "known": known[:, None, None].astype(np.float32)}

    def _crop(self, rng: Generator, item: DiscSlice) -> Batch:
        chances = np.isfinite(item.centres[:, 0]) * (2, 1, 1, 2, 3)
        disc = rng.choice(len(LUMBAR_DISCS), p=chances / chances.sum())
        shape = self._shape((CROP_MM, CROP_MM))
        offsets = self.pixel_mm * random_pose(rng, shape, degrees=25, zoom=0.2, bend=1.5) + rng.normal(0, 2.5, 2)
        pixels = item.centres[disc] + offsets / item.spacing
        mask = sample((item.labels == SPINE_LABELS[LUMBAR_DISCS[disc]]).astype(np.float32), pixels)
        image = standardised(self._image(rng, item, pixels))
        return {"image": image[None], "maps": mask[None], "known": np.ones((1, 1, 1), np.float32)}
