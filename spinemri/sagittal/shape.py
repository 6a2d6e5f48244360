"""A disc or a body on one sagittal slice, measured along and across its own axis."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage

STEP_MM = 0.1
HEIGHT_PLACES = (0.2, 0.5, 0.8)  # Front, middle and back, as shares of the AP length.
HEIGHT_BAND = 0.05  # Each height is the mean over this share to either side.


@dataclass(frozen=True, eq=False)
class Shape:
    """Points are (down, back) on the slice, in millimetres."""

    mask: np.ndarray
    spacing: np.ndarray
    points: np.ndarray
    backward: np.ndarray

    @classmethod
    def of(cls, mask: np.ndarray, spacing: np.ndarray, backward: np.ndarray | None = None) -> "Shape":
        """Without `backward`, the axis is the one along which the shape is longest."""
        points = cv2.findNonZero(mask.astype(np.uint8)).reshape(-1, 2)[:, ::-1] * spacing
        if backward is None:
            longest = np.linalg.eigh(np.cov(points.T, bias=True))[1][:, 1]
            backward = longest if longest[1] >= 0 else -longest
        return cls(mask, spacing, points, backward)

    @cached_property
    def centre(self) -> np.ndarray:
        return self.points.mean(0)

    @property
    def downward(self) -> np.ndarray:
        return np.array([self.backward[1], -self.backward[0]])

    @property
    def area_mm2(self) -> float:
        return float(len(self.points) * self.spacing.prod())

    @property
    def touches_edge(self) -> bool:
        return bool(self.mask[[0, -1]].any() or self.mask[:, [0, -1]].any())

    def local(self, points: np.ndarray) -> np.ndarray:
        """As (down, back) along the shape's own axes, from its centre."""
        return (points - self.centre) @ np.column_stack([self.downward, self.backward])

    def to_pixels(self, down: np.ndarray, back: np.ndarray) -> np.ndarray:
        """(2, down, back): slice coordinates on a grid along the shape's own axes."""
        axes = zip(self.centre, self.downward, self.backward, self.spacing, strict=True)
        return np.array([np.add.outer(start + down * one, back * other) / size for start, one, other, size in axes])

    def ends(self) -> tuple[float, float]:
        """Front and back, on the axis through the centre."""
        back = np.arange(-40, 40, STEP_MM)
        inside = self._sampled(np.linspace(-1, 1, 5), back).mean(0)
        return float(-inside[back < 0].sum() * STEP_MM), float(inside[back >= 0].sum() * STEP_MM)

    def surfaces(self, shares: np.ndarray) -> np.ndarray:
        """(top, bottom, back) at each share of the way from front to back."""
        front, back = self.ends()
        down, along = np.arange(-25, 25, STEP_MM), front + shares * (back - front)
        inside = self._sampled(down, along)
        heights = inside.sum(0) * STEP_MM
        middles = down @ inside / np.maximum(inside.sum(0), 1e-6)
        return np.stack([middles - heights / 2, middles + heights / 2, along])

    def heights(self) -> np.ndarray:
        """At HEIGHT_PLACES."""
        top, bottom, _ = self.surfaces(np.add.outer(HEIGHT_PLACES, np.linspace(-HEIGHT_BAND, HEIGHT_BAND, 9)).ravel())
        return (bottom - top).reshape(len(HEIGHT_PLACES), -1).mean(1)

    def _sampled(self, down: np.ndarray, back: np.ndarray) -> np.ndarray:
        return ndimage.map_coordinates(self.mask.view(np.uint8), self.to_pixels(down, back), np.float32, order=1)


def middle_slice(labels: np.ndarray, *values: int) -> int | None:
    """The slice through the centroid of these labels, among those that show them all."""
    counts = np.array([[np.count_nonzero(part == value) for part in labels] for value in values])
    if not (shown := np.flatnonzero(counts.all(0))).size:
        return None
    centre = np.average(np.arange(len(labels)), weights=counts.sum(0))
    return int(shown[np.abs(shown - centre).argmin()])
