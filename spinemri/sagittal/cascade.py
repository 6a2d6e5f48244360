"""The disc cascade: L4-L5 and L5-S1 by saliency maps and crops, then L1-L2 by distance maps from those."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from scipy.special import expit

from spinemri.anatomy import LUMBAR_DISCS, SPINE_LABELS
from spinemri.geometry import Volume
from spinemri.networks.runner import Model, Models
from spinemri.networks.window import Window, network_side
from spinemri.sagittal.disc_planes import DiscPlane
from spinemri.sagittal.numbering import UNCERTAIN_NUMBERING
from spinemri.sagittal.prediction import NoSpineError, slabs

UPPER, LOWER = "L1-L2", ("L4-L5", "L5-S1")
TARGETS = (UPPER, *LOWER)
# The first and third networks give a map for each lumbar disc, which teaches them to count, and one for the canal.
CANAL_MAP = len(LUMBAR_DISCS)
SALIENCY_RADIUS_MM, SALIENCY_POWER = 14.0, 3
DISTANCE_SCALE_MM = 100.0
CROP_MM, UPPER_VIEW_MM = 64.0, (320.0, 160.0)
MAX_SLICES = 13
MIN_PEAK, SURE_PEAK = 0.3, 0.6
PITCH_MM = (20.0, 52.0)  # From one lumbar disc to the next.
MIN_SACRUM_MM = 15.0  # With less in view below a disc, nothing shows that it is the lowest.
MIN_DISC_MM2 = 40.0


@dataclass(frozen=True, eq=False)
class CascadeDiscs:
    labels: Volume  # SPINE_LABELS values, on the mid-sagittal slice alone.
    centres: dict[str, np.ndarray]  # In patient space, for each disc found.
    doubts: dict[str, str]  # Why a disc is missing, or unsure.


def saliency_map(distance_mm: np.ndarray) -> np.ndarray:
    return np.maximum(1 - (distance_mm / SALIENCY_RADIUS_MM) ** SALIENCY_POWER, 0)


def with_distance_maps(image: np.ndarray, centres: np.ndarray, pixel_mm: float) -> np.ndarray:
    """The third network's input, from the lower discs' centres in the image's pixels."""
    offsets = np.indices(image.shape) - centres[:, :, None, None]
    return np.concatenate([image[None], np.linalg.norm(offsets, axis=1) * pixel_mm / DISTANCE_SCALE_MM - 1], dtype="f4")


def find_discs(volume: Volume, models: Models) -> CascadeDiscs:
    """`volume` is in the sagittal view."""
    spacing = volume.grid.spacing[1:]
    index, pixels, peaks = _mid_sagittal(volume, models["saliency"])
    if not (peaks := _lower_peaks(peaks, pixels.shape, spacing)):
        raise NoSpineError("L4-L5 and L5-S1 are not both in view")
    masks = {level: _outline(pixels, spacing, peaks[level][0], models["lower-discs"]) for level in LOWER}
    centres = [np.argwhere(mask).mean(0) if mask.any() else peaks[level][0] for level, mask in masks.items()]
    if upper := _upper_peak(pixels, spacing, np.array(centres), models["upper-disc"]):
        peaks[UPPER] = upper
        masks[UPPER] = _outline(pixels, spacing, upper[0], models["lower-discs"])

    grid, labels = volume.grid.slice(index), np.zeros(pixels.shape, np.uint8)
    found, doubts = {}, {}
    for level in TARGETS:
        mask = masks.get(level)
        if mask is None or mask[[0, -1]].any() or mask[:, [0, -1]].any():
            doubts[level] = "out of view, or not found"
        elif mask.sum() * spacing.prod() < MIN_DISC_MM2:
            doubts[level] = "no disc could be outlined here: it may be fused"
        else:
            labels[mask] = SPINE_LABELS[level]
            found[level] = grid.to_patient((0, *np.argwhere(mask).mean(0)))
            if peaks[level][1] < SURE_PEAK:
                doubts[level] = "the cascade is unsure of this level"
    if not found:
        raise NoSpineError
    return CascadeDiscs(Volume(labels[None], grid), found, doubts)


def disagreement(found: CascadeDiscs, named: Sequence[DiscPlane]) -> str | None:
    """A review reason if the text-guided model has another name for one of these discs."""
    for level, centre in reversed(found.centres.items()):
        nearest = min(named, key=lambda disc: _apart(centre, disc))
        if nearest.level != level or _apart(centre, nearest) > PITCH_MM[0]:
            other = nearest.level if _apart(centre, nearest) <= PITCH_MM[0] else "no disc"
            return f"{UNCERTAIN_NUMBERING}: the cascade's {level} is {other} to the text-guided model"
    return None


def _apart(point: np.ndarray, disc: DiscPlane) -> float:
    """As seen from the side."""
    return float(np.linalg.norm((point - disc.centre)[1:]))


Peak = tuple[np.ndarray, float]  # A pixel of the slice, and the map's height there.


def _mid_sagittal(volume: Volume, model: Model) -> tuple[int, np.ndarray, dict[str, Peak]]:
    """The slice that shows most of the canal and the lower discs: its index, its pixels and its saliency peaks."""
    groups = slabs(volume.grid)
    window = Window.covering(volume.grid.shape[1:], volume.grid.spacing[1:], model.card["pixel_mm"])
    maps: dict[int, np.ndarray] = {}

    def pixels(slab: int) -> np.ndarray:
        return volume.voxels[groups[slab]].mean(0, dtype=np.float32)

    def score(slab: int) -> float:
        if slab not in maps:
            maps[slab] = expit(model(window.cut(pixels(slab))[None, None])[0])
        return float(
            (maps[slab][CANAL_MAP] ** 2).sum() * (0.1 + maps[slab][CANAL_MAP - 2 : CANAL_MAP].max((1, 2)).sum())
        )

    stride = max(2, -(-len(groups) // MAX_SLICES))
    best = max(range(len(groups) // 2 % stride, len(groups), stride), key=score)
    best = max(range(max(best - stride + 1, 0), min(best + stride, len(groups))), key=score)
    peaks = {level: _peak(maps[best][LUMBAR_DISCS.index(level)], window) for level in LOWER}
    return int(groups[best][len(groups[best]) // 2]), pixels(best), peaks


def _peak(saliency: np.ndarray, window: Window) -> Peak:
    smooth = cv2.GaussianBlur(saliency, (0, 0), 3 / window.pixel_mm)
    top = np.unravel_index(smooth.argmax(), smooth.shape)
    places = np.argwhere(smooth > 0.5 * smooth[top])
    places = places[np.linalg.norm(places - top, axis=1) * window.pixel_mm < SALIENCY_RADIUS_MM]
    return window.to_slice(np.average(places, axis=0, weights=smooth[tuple(places.T)])), float(smooth[top])


def _lower_peaks(peaks: dict[str, Peak], shape: tuple[int, ...], spacing: np.ndarray) -> dict[str, Peak]:
    """Both or none: either disc alone could be a neighbour."""
    (above, one), (below, other) = (peaks[level] for level in LOWER)
    sacrum_in_view = (shape[0] - below[0]) * spacing[0] >= MIN_SACRUM_MM
    return peaks if min(one, other) >= MIN_PEAK and sacrum_in_view and _in_order([above, below], spacing) else {}


def _in_order(centres: list[np.ndarray], spacing: np.ndarray) -> bool:
    steps = [(lower - upper) * spacing for upper, lower in pairwise(centres)]
    return all(step[0] > 0 and PITCH_MM[0] < np.linalg.norm(step) < PITCH_MM[1] for step in steps)


def _upper_peak(pixels: np.ndarray, spacing: np.ndarray, lower: np.ndarray, model: Model) -> Peak | None:
    """L1-L2, if the discs between it and L4-L5 are there too."""
    pixel_mm = model.card["pixel_mm"]
    rows, columns = (network_side(side / pixel_mm) for side in UPPER_VIEW_MM)
    window = Window(lower[0] + (-60, 15) / spacing, spacing, (rows, columns), pixel_mm)
    maps = expit(model(with_distance_maps(window.cut(pixels), window.to_window(lower), pixel_mm)[None])[0])
    peaks = [_peak(saliency, window) for saliency in maps[:3]]
    return (
        peaks[0] if peaks[0][1] >= MIN_PEAK and _in_order([*(peak[0] for peak in peaks), lower[0]], spacing) else None
    )


def _outline(pixels: np.ndarray, spacing: np.ndarray, centre: np.ndarray, model: Model) -> np.ndarray:
    """The disc at `centre`, in one piece. A second crop is centred on what the first one shows."""
    pixel_mm = model.card["pixel_mm"]
    side = network_side(CROP_MM / pixel_mm)
    for _ in range(2):
        window = Window(centre, spacing, (side, side), pixel_mm)
        chances = expit(model(window.cut(pixels)[None, None])[0, 0])
        if (chances > 0.5).any():
            centre = window.to_slice(np.argwhere(chances > 0.5).mean(0))
    mask = (window.paste(chances, pixels.shape) > 0.5).astype(np.uint8)
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(np.zeros_like(mask), sorted(outlines, key=cv2.contourArea)[-1:], -1, 1, cv2.FILLED) > 0
