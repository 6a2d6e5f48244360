"""Runs the text-guided network over the part of a sagittal volume that holds the spine."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from spinemri.errors import InputError
from spinemri.geometry import Grid, Volume
from spinemri.networks.prompts import (
    BODY_CHANNEL,
    CANAL_CHANNEL,
    EDGE_CHANNELS,
    LEVEL_CHANNELS,
    OUTPUT_STRIDE,
    PIXEL_MM,
    TISSUE_CHANNELS,
)
from spinemri.networks.runner import Forward
from spinemri.networks.window import Window, network_side
from spinemri.threads import in_threads

SLAB_MM = 3.0  # Thinner slices are averaged into slabs of about this thickness.
PROBE_EVERY_MM = 20.0
HALF_WIDTH_MM = 50.0  # To either side of the midline; enough for a scoliotic curve.
STRIP_MARGIN_MM = 28.0
# Cross-section of bodies on a probed slice: below the first there is no spine, above the second the search ends.
SOME_SPINE_MM2, CLEAR_SPINE_MM2 = 500.0, 3000.0

BACKGROUND, BODY, DISC, CANAL = range(4)


class NoSpineError(InputError):
    def __init__(self, detail: str = "") -> None:
        super().__init__(f"no lumbar spine found in the sagittal images{': ' if detail else ''}{detail}")


@dataclass(frozen=True, eq=False)
class Prediction:
    """Logits (slab, channel, row, column) over a window, at the network's output resolution."""

    logits: np.ndarray
    slices: np.ndarray  # What the network saw.
    slabs: np.ndarray  # The slice index at the centre of each.
    window: Window
    spacing: np.ndarray  # Of the volume.

    def blended(self, other: np.ndarray, share: float) -> "Prediction":
        """With a `share` of its outlines and votes from the logits of a network that has no edge maps."""
        logits, shared = self.logits.copy(), slice(LEVEL_CHANNELS.stop)
        logits[:, shared] += share * (other[:, shared] - logits[:, shared])
        logits[:, EDGE_CHANNELS] *= 1 - share
        return replace(self, logits=logits)

    def to_mm(self, voxels: np.ndarray, stride: int = 1) -> np.ndarray:
        """From (slab, row, column) in the window to millimetres along the volume's axes."""
        pixels = self.window.to_slice(voxels[:, 1:] * stride + (stride - 1) / 2)
        # Stored axis by axis, on which means and covariances are several times faster.
        return np.array([self.slabs[voxels[:, 0]], *pixels.T]).T * self.spacing

    def coarse_tissue(self) -> np.ndarray:
        return _classes(np.moveaxis(self.logits[:, TISSUE_CHANNELS], 1, -1))

    def tissue(self) -> np.ndarray:
        """BACKGROUND, BODY, DISC or CANAL for each pixel of the window on each slab."""
        return np.stack([_classes(logits) for logits in self._fine])

    def tissue_on_slices(self, shape: tuple[int, ...]) -> np.ndarray:
        """The same on the volume's own grid."""
        tissue = np.zeros(shape, np.uint8)
        reach = (self.slabs[1] - self.slabs[0]) / 2 if len(self.slabs) > 1 else shape[0]
        fine = self._fine

        def fill(index: int) -> None:
            place = np.interp(index, self.slabs, range(len(self.slabs)))
            below, above = fine[int(place)], fine[int(np.ceil(place))]
            logits = below + np.float32(place % 1) * (above - below)
            # Shifted so that the zeros outside the window mean background.
            tissue[index] = _classes(self.window.paste(logits + 20, shape[1:]) - 20)

        in_threads(
            fill, (index for index in range(shape[0]) if self.slabs[0] - reach <= index <= self.slabs[-1] + reach)
        )
        return tissue

    @cached_property
    def _fine(self) -> list[np.ndarray]:
        """Each slab's tissue logits (row, column, tissue) at the window's resolution."""
        slabs = []
        for logits in self.logits:
            fine = cv2.resize(cv2.merge(list(logits[TISSUE_CHANNELS])), None, fx=OUTPUT_STRIDE, fy=OUTPUT_STRIDE)
            for index, edge in enumerate(logits[EDGE_CHANNELS]):
                tissue, row, column = np.unravel_index(index, (3, OUTPUT_STRIDE, OUTPUT_STRIDE))
                fine[row::OUTPUT_STRIDE, column::OUTPUT_STRIDE, tissue] += edge
            slabs.append(fine)
        return slabs


def _classes(logits: np.ndarray) -> np.ndarray:
    body, disc, canal = np.moveaxis(logits, -1, 0)
    best = np.maximum(np.maximum(body, disc), canal)
    return (best > 0) * np.where(body == best, np.uint8(BODY), np.where(disc == best, np.uint8(DISC), np.uint8(CANAL)))


def slabs(grid: Grid) -> list[np.ndarray]:
    """The slice indices of each slab."""
    count = grid.shape[0]
    return np.array_split(np.arange(count), max(count // max(round(SLAB_MM / grid.spacing[0]), 1), 1))


def predict(volume: Volume, model: Forward) -> Prediction:
    """`volume` is in the sagittal view."""
    spacing = volume.grid.spacing
    groups = slabs(volume.grid)
    centres = np.array([group.mean() for group in groups])

    def slab(index: int) -> np.ndarray:
        return volume.voxels[groups[index][0] : groups[index][-1] + 1].mean(0, dtype=np.float32)

    whole = Window.covering(volume.grid.shape[1:], spacing[1:], PIXEL_MM)
    best_area, midline, spine = 0.0, 0, np.empty((0, 2), int)
    for index in _probe_order(centres * spacing[0]):
        logits = model(whole.cut(slab(index))[None, None])[0]
        area = (logits[BODY_CHANNEL] > 0).sum() * (OUTPUT_STRIDE * PIXEL_MM) ** 2
        if area > best_area:
            best_area, midline, spine = area, index, np.argwhere((logits[[BODY_CHANNEL, CANAL_CHANNEL]] > 0).any(0))
        if best_area > CLEAR_SPINE_MM2:
            break
    if best_area < SOME_SPINE_MM2:
        raise NoSpineError

    front, back = np.percentile(spine[:, 1], [0.5, 99.5]) * OUTPUT_STRIDE
    width = min(network_side(max(back - front + 2 * STRIP_MARGIN_MM / PIXEL_MM, 128)), max(whole.shape[1], 128))
    centre = whole.to_slice(np.array([(whole.shape[0] - 1) / 2, (front + back) / 2]))
    strip = Window(centre, spacing[1:], (whole.shape[0], width), PIXEL_MM)
    near = np.flatnonzero(np.abs(centres - centres[midline]) * spacing[0] <= HALF_WIDTH_MM).tolist()
    slices = np.stack([strip.cut(slab(index))[None] for index in near])
    return Prediction(model(slices), slices, centres[near], strip, spacing)


def _probe_order(positions_mm: np.ndarray) -> list[int]:
    """Slabs from the middle outward."""
    offsets = np.arange(0, np.ptp(positions_mm) / 2 + PROBE_EVERY_MM / 2, PROBE_EVERY_MM)
    targets = positions_mm[len(positions_mm) // 2] + np.outer(offsets, [1, -1]).ravel()
    return list(dict.fromkeys(int(np.abs(positions_mm - target).argmin()) for target in targets))
