"""Each sagittal set's partial labels in one form: what a voxel may be, and its level where that is known."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntFlag

import cv2
import numpy as np
from scipy import ndimage

from spinemri.anatomy import CANAL, LEVELS, SPINE_LABELS
from spinemri.datasets.manifest import SITE, SPIDER, Scan
from spinemri.datasets.points import level_points
from spinemri.errors import InputError
from spinemri.geometry import Volume


class Tissue(IntFlag):
    OTHER = 1
    BODY = 2
    DISC = 4
    CANAL = 8
    ANY = 15


@dataclass(frozen=True, eq=False)
class PartialLabels:
    image: Volume
    possible: np.ndarray  # Tissue flags; a single flag makes the voxel certain.
    levels: np.ndarray  # SPINE_LABELS values of bodies and discs; 0 elsewhere, and where the name is unknown.

    def mark(self, where: np.ndarray, level: int) -> None:
        """Makes voxels certain. `level` may be below 1, for a structure above the highest name."""
        self.possible[where] = Tissue.BODY if level % 2 else Tissue.DISC
        self.levels[where] = max(level, 0)

    def allow(self, where: np.ndarray, tissue: Tissue) -> None:
        self.possible[np.broadcast_to(where, self.possible.shape)] |= np.uint8(tissue)


def partial_labels(scan: Scan) -> PartialLabels:
    return READERS[scan.dataset](scan)


def true_levels(scan: Scan) -> np.ndarray:
    """The mask of a set that numbers its structures, as SPINE_LABELS values."""
    mask = scan.mask().voxels.astype(int)
    if scan.dataset == SITE:
        return np.where(mask <= len(LEVELS), mask, 0).astype(np.uint8)
    first, step = _NUMBERING[scan.dataset]
    return np.where(mask > 0, SPINE_LABELS[first] + step * (mask - 1), 0).astype(np.uint8)


SPIDER_SETS = ("spider-space", SPIDER)
_NUMBERING = {"sudirman-sagittal": ("L1", 2), "chu": ("L5", -2), "myosegmentum": ("L5", -2), "ribeirao": ("L5-S1", -2)}


def _blank(image: Volume, tissue: Tissue) -> PartialLabels:
    return PartialLabels(image, np.full(image.grid.shape, tissue, np.uint8), np.zeros(image.grid.shape, np.uint8))


def _distance(mask: np.ndarray, image: Volume) -> np.ndarray:
    """Millimetres to a slice's `mask`. These sets all have square pixels."""
    return cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 5) * image.grid.spacing[1]


def _beyond(end: np.ndarray, direction: int, image: Volume) -> np.ndarray:
    """The cone above (-1) or below (1) the last labelled structure, where the spine goes on without labels."""
    _, rows, columns = np.ogrid[tuple(map(slice, end.shape))]
    _, row, column = np.argwhere(end).mean(0)
    along = direction * (rows - row) * image.grid.spacing[1]
    back = (columns - column) * image.grid.spacing[2]
    return (along > -10) & (back > -40 - 0.3 * along) & (back < 60 + (0.9 if direction > 0 else 0.4) * along)


def _slices_near(mask: np.ndarray, slices: int) -> np.ndarray:
    return ndimage.maximum_filter1d(mask.any((1, 2)), 2 * slices + 1)[:, None, None]


def _allow_canal(labels: PartialLabels, column: np.ndarray, ends: np.ndarray) -> None:
    """The canal lies somewhere behind the labelled `column`, near the midline."""
    image = labels.image
    middle = np.argwhere(column)[:, 0].mean()
    central = np.abs(np.arange(len(column)) - middle) * image.grid.spacing[0] < 19
    behind = ndimage.shift(column.any(0), (0, 18 / image.grid.spacing[2]), order=0)
    labels.allow(central[:, None, None] & ((_distance(behind, image) < 22) | ends), Tissue.CANAL)


def _from_numbered(scan: Scan) -> PartialLabels:
    """A run of named levels. A kind of structure that the mask lacks is unknown."""
    labels, levels = _blank(scan.image(), Tissue.OTHER), true_levels(scan)
    present = [int(level) for level in np.unique(levels) if level]
    if not present or levels.shape != labels.levels.shape:
        raise InputError(f"a mask of the set {scan.dataset} is empty, or is not on the grid of its image")
    top, bottom = levels == present[0], levels == present[-1]
    above, below = _beyond(top, -1, labels.image), _beyond(bottom, 1, labels.image)
    canal = scan.mask().voxels == SPINE_LABELS[CANAL]
    if canal.any():
        labels.allow(above, Tissue.CANAL)
    else:
        _allow_canal(labels, levels > 0, above | below)
    labels.allow(above & _slices_near(top, 1), Tissue.BODY | Tissue.DISC)
    if present[-1] < len(LEVELS):
        labels.allow(below & _slices_near(bottom, 0), Tissue.BODY | Tissue.DISC)
    if all(level % 2 for level in present):
        for upper in present[:-1]:
            _mark_disc_between(labels, levels == upper, levels == upper + 2, upper + 1)
    elif not any(level % 2 for level in present):
        labels.allow(_distance(levels.max(0) > 0, labels.image) < 22, Tissue.BODY)
    labels.possible[canal] = Tissue.CANAL
    for level in present:
        labels.mark(levels == level, level)
    return labels


def _mark_disc_between(labels: PartialLabels, upper: np.ndarray, lower: np.ndarray, level: int) -> None:
    """The middle of the gap between two bodies is disc. Where the disc ends is left unknown."""
    image, core, near = labels.image, np.zeros_like(upper), np.zeros_like(upper)
    for index in np.flatnonzero(upper.any((1, 2)) & lower.any((1, 2))):
        bodies = upper[index] | lower[index]
        between = _distance(upper[index], image) + _distance(lower[index], image) < 24
        gap = between & ~bodies & (_distance(_distance(bodies, image) > 16, image) > 16)
        depth = _distance(~gap, image)
        core[index] = depth > np.clip(0.6 * depth.max(), 1.3, 2.5)
        near[index] = _distance(gap, image) < 7
    labels.allow(ndimage.maximum_filter1d(near, 5, axis=0), Tissue.DISC)
    labels.mark(core, level)


def _from_spider(scan: Scan) -> PartialLabels:
    """Whole vertebrae, discs and the canal, without names. The lowest disc is L5-S1, and the sacrum has no label."""
    image, mask = scan.image(), scan.mask().voxels
    labels = _blank(image, Tissue.OTHER)
    parts, count = ndimage.label(mask == 2)
    discs = [disc for disc in (parts == part for part in range(1, count + 1)) if disc.sum() > 200]
    discs.sort(key=lambda disc: -np.argwhere(disc)[:, 1].mean())
    above = _beyond(discs[-1], -1, image)
    labels.allow(above, Tissue.BODY | Tissue.CANAL)
    labels.allow(above & (_distance(discs[-1].any(0), image) > 8), Tissue.DISC)
    sacral = _beyond(discs[0], 1, image)
    labels.allow(sacral & (_distance(discs[0].any(0), image) < 42), Tissue.BODY)
    labels.allow(sacral & (_distance(discs[0].any(0), image) > 25), Tissue.CANAL)
    labels.possible[mask == 1] = Tissue.OTHER | Tissue.BODY
    labels.possible[mask == 3] = Tissue.CANAL

    # Cutting out the canal's shadow parts each body from its posterior elements.
    canal = mask == 3
    bones, _ = ndimage.label((mask == 1) & (canal[canal.any((1, 2))].mean(0) < 0.3))
    halos = [np.unique(bones[:, _distance(disc.any(0), image) < 2]) for disc in discs]
    labels.possible[(bones > 0) & ~np.isin(bones, np.concatenate(halos)) & ~above] = Tissue.OTHER
    for place, disc in enumerate(discs):
        level = SPINE_LABELS["L5-S1"] - 2 * place
        labels.mark(disc, level)
        if place + 1 < len(discs):
            others = np.concatenate([[0], *halos[:place], *halos[place + 2 :]])
            body = np.isin(bones, np.setdiff1d(np.intersect1d(halos[place], halos[place + 1]), others))
            span = _distance(_distance((disc | discs[place + 1]).any(0), image) > 60, image) > 55
            labels.mark(body & span, level - 1)
    return labels


def _from_points(scan: Scan) -> PartialLabels:
    """A point in each body and disc."""
    labels = _blank(scan.image(), Tissue.ANY)
    _, rows, columns = np.indices(labels.image.grid.shape)
    for point in level_points(scan):
        level = SPINE_LABELS[point.level]
        down, back = (rows - point.row) * scan.pixel_mm, (columns - point.column) * scan.pixel_mm
        labels.mark(np.hypot(down / (5.5 if level % 2 else 1.8), back / (7 if level % 2 else 4)) < 1, level)
    return labels


READERS: dict[str, Callable[[Scan], PartialLabels]] = {
    **dict.fromkeys((*_NUMBERING, SITE), _from_numbered),
    **dict.fromkeys(SPIDER_SETS, _from_spider),
    "tianchi": _from_points,
    "spider-slices": lambda scan: _blank(scan.image(), Tissue.ANY),
    # No lumbar spine in sagittal view: these teach the network to find nothing.
    "sudirman-axial": lambda scan: _blank(scan.image(), Tissue.OTHER),
    "sct-cord": lambda scan: _blank(scan.image(), Tissue.OTHER | Tissue.CANAL),
}
