"""A tube along a centreline, as one closed outline in each section, and how such outlines are fitted."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np
from scipy import ndimage

from spinemri.cord.centreline import Centreline
from spinemri.cord.sections import OFFSETS_MM, PIXEL_MM

ANGLES = np.arange(32) * 2 * np.pi / 32
RAYS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])  # (back, left)


@dataclass(frozen=True, eq=False)
class Tube:
    line: Centreline
    centres: np.ndarray  # (place, 2): back and left of the centreline.
    radii: np.ndarray  # (place, ray). Zero where there is no tube.

    @property
    def areas(self) -> np.ndarray:
        return np.pi * (self.radii**2).mean(1)

    @property
    def centroids(self) -> np.ndarray:
        return self.centres + 2 / 3 * self.radii**3 @ RAYS / ((self.radii**2).sum(1, keepdims=True) + 1e-9)

    def course(self) -> np.ndarray:
        """The centroids as points in the volume."""
        return self.line.points + np.einsum("ij,ijk->ik", self.centroids, self.line.frames[:, 1:])

    def depth(self, places: np.ndarray, across: np.ndarray) -> np.ndarray:
        """How far inside the outline each (back, left) point lies, along its ray."""
        back, left = np.moveaxis(across - self.centres[places], -1, 0)
        turn = np.arctan2(left, back) / ANGLES[1]
        ray = np.floor(turn).astype(int)
        before, after = self.radii[places, ray], self.radii[places, ray + 1]
        return before + (turn - ray) * (after - before) - np.hypot(back, left)

    @cached_property
    def section_depths(self) -> np.ndarray:
        pixels = np.stack(np.meshgrid(OFFSETS_MM, OFFSETS_MM, indexing="ij"), -1)
        return self.depth(np.arange(len(self.radii))[:, None, None], pixels).astype(np.float32)


def along_rays(sections: np.ndarray, centres: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Values (place, ray, radius), outward from each section's centre."""
    offsets = (centres[:, None, None, ::-1] - OFFSETS_MM[0]).astype(np.float32)
    pixels = (offsets + (RAYS[:, None, ::-1] * radii[..., None]).astype(np.float32)) / np.float32(PIXEL_MM)
    pairs = zip(sections.astype(np.float32, copy=False), pixels, strict=True)
    return np.stack([cv2.remap(image, at, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE) for image, at in pairs])


def best_outlines(scores: np.ndarray, step_cost: float, max_step: int = 3) -> np.ndarray:
    """For scores (place, ray, radius), the radius index on each ray of each place's best smooth outline."""
    _, rays, size = scores.shape
    moves = np.arange(-max_step, max_step + 1)
    costs = (step_cost * moves**2).astype(np.float32)
    # Two turns, of which the middle is kept, so that the outline closes.
    totals = np.pad(
        np.tile(np.moveaxis(scores, 1, 0), (2, 1, 1)), ((0, 0), (0, 0), (max_step,) * 2), constant_values=-np.inf
    )
    for before, total in pairwise(totals):
        total[:, max_step:-max_step] += np.max(
            [before[:, start : start + size] - cost for start, cost in enumerate(costs)], 0
        )
    path = [totals[-1].argmax(1)]
    for total in totals[-2::-1]:
        near = np.take_along_axis(total, path[-1][:, None] + moves, 1) - costs
        path.append(path[-1] + moves[near.argmax(1)])
    middle = np.array(path[::-1])[rays // 2 : rays // 2 + rays]
    return np.roll(middle, rays // 2, 0).T - max_step


def rounded(radii: np.ndarray, weights: np.ndarray, harmonics: int, length_mm: float) -> np.ndarray:
    """Outlines of a few harmonics, fitted over `length_mm`. Rays of little weight follow from the others."""
    orders = np.repeat(np.arange(harmonics + 1), 2)[1:]
    basis = np.cos(np.outer(ANGLES, orders) - (np.arange(len(orders)) % 2 == 1) * np.pi / 2)
    moments = ndimage.gaussian_filter1d(weights * radii, length_mm, axis=0)
    weights = ndimage.gaussian_filter1d(weights, length_mm, axis=0)
    stiffness = np.diag(0.002 * orders**3 + 1e-9) * weights.sum(1)[:, None, None]
    system = np.einsum("pr,ri,rj->pij", weights, basis, basis) + stiffness
    return np.linalg.solve(system, (moments @ basis)[..., None])[..., 0] @ basis.T
