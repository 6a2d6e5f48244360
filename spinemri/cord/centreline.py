"""A smooth curve down the canal, with the planes across it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

STEP_MM = 1.0


def smoothed(values: np.ndarray, sigma: float) -> np.ndarray:
    """Along the first axis. The ends keep their slope."""
    margin = int(3 * sigma) + 1
    padding = [(margin, margin)] + [(0, 0)] * (values.ndim - 1)
    padded = np.pad(values.astype(float), padding, mode="reflect", reflect_type="odd")
    return ndimage.gaussian_filter1d(padded, sigma, axis=0)[margin:-margin]


@dataclass(frozen=True, eq=False)
class Centreline:
    """Points every STEP_MM along the curve, from head to foot."""

    points: np.ndarray

    @classmethod
    def through(cls, points: np.ndarray, smoothing_mm: float, overshoot_mm: float = 0) -> "Centreline":
        """`points` are in order and go steadily down. The curve runs straight on for `overshoot_mm` at both ends."""
        if len(points) == 1:
            points = points + np.outer([-STEP_MM, STEP_MM], [1, 0, 0])
        curve = _evenly(smoothed(_evenly(points), smoothing_mm / STEP_MM))
        beyond = np.arange(1, overshoot_mm / STEP_MM + 1)[:, None]
        head, foot = curve[0] + beyond[::-1] * (curve[0] - curve[1]), curve[-1] + beyond * (curve[-1] - curve[-2])
        return cls(np.concatenate([head, curve, foot]))

    @cached_property
    def frames(self) -> np.ndarray:
        """At each point, three rows: the directions along the curve, to the back and to the left."""
        along = np.gradient(self.points, axis=0)
        along /= np.linalg.norm(along, axis=1, keepdims=True)
        back = np.cross([0, 0, 1], along)
        back /= np.linalg.norm(back, axis=1, keepdims=True)
        return np.stack([along, back, np.cross(along, back)], axis=1)

    def place_at(self, down_mm: np.ndarray) -> np.ndarray:
        return np.interp(down_mm, self.points[:, 0], range(len(self.points))).round().astype(int)

    def locate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For points near the curve: the place whose plane each lies in, and its (along, back, left) from there."""
        places = self.place_at(points[:, 0])
        for _ in range(2):
            along = np.einsum("ij,ij->i", points - self.points[places], self.frames[places, 0])
            places = np.clip(places + (along / STEP_MM).round().astype(int), 0, len(self.points) - 1)
        return places, np.einsum("ij,ikj->ik", points - self.points[places], self.frames[places])


def _evenly(points: np.ndarray) -> np.ndarray:
    lengths = np.concatenate([[0], np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()])
    stops = np.linspace(0, lengths[-1], max(round(lengths[-1] / STEP_MM), 1) + 1)
    return np.column_stack([np.interp(stops, lengths, coordinate) for coordinate in points.T])
