"""Collapses, slips and tilts a training slice at its discs, since spines that are hard to number are rare."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from spinemri.anatomy import LUMBAR_DISCS, SPINE_LABELS

CHANCES = (0.08, 0.08, 0.14, 0.35, 0.35)  # For each of LUMBAR_DISCS.
MIN_DISC_MM2 = 120.0
THINNEST_MM = 2.5
# Beside the disc a change spreads out, so that no crease across the image gives it away.
SPREAD = 0.9


@dataclass(frozen=True, eq=False)
class Wear:
    """A change at one disc. Points are (row, column) on the slice, in millimetres."""

    level: int
    disc: np.ndarray  # Its points.
    kept: float  # The share of its height that is left.
    slip_mm: float  # Of the spine above, forward.
    flattening_degrees: float  # Loss of lordosis.

    def source(self, points: np.ndarray) -> np.ndarray:
        """Where each point of the changed slice lies in the original."""
        centre, axes = self.disc.mean(0), np.linalg.eigh(np.cov(self.disc.T))[1].T
        down, back = axes * np.where(np.diag(axes) < 0, -1, 1)[:, None]
        ends = np.percentile((self.disc - centre) @ back, [0, 100])
        half = np.sqrt(3) * np.std((self.disc - centre) @ down)
        kept = min(max(self.kept, THINNEST_MM / (2 * half)), 1)
        across, along = (points - centre) @ down, (points - centre) @ back
        beside = SPREAD * np.abs(along - np.clip(along, *ends))

        def side(reach: float) -> np.ndarray:
            """From -1 above the disc to 1 below it."""
            return np.clip(across / (reach + beside), -1, 1)

        turn = np.radians(self.flattening_degrees) / 2 * side(8)
        across, along = across + (1 - kept) * half * side(kept * half), along - self.slip_mm / 2 * side(4)
        across, along = np.cos(turn) * across - np.sin(turn) * along, np.sin(turn) * across + np.cos(turn) * along
        return centre + across[..., None] * down + along[..., None] * back


def random_wear(rng: Generator, levels: np.ndarray, spacing: np.ndarray) -> list[Wear]:
    """One worn disc, or an L5 that passes for S1: a thin, flat disc below it, and the promontory above."""
    if rng.random() < 0.5:
        changes = {rng.choice(LUMBAR_DISCS, p=CHANCES): (rng.uniform(0.2, 0.8), rng.normal(2, 4), rng.normal(2, 7))}
    else:
        changes = {
            "L4-L5": (min(rng.uniform(0.4, 2), 1), rng.normal(1, 3), rng.uniform(-18, 0)),
            "L5-S1": (rng.uniform(0.25, 0.9), 0, rng.uniform(0, 25)),
        }
    wear = [
        Wear(SPINE_LABELS[name], np.argwhere(levels == SPINE_LABELS[name]) * spacing, *how)
        for name, how in changes.items()
    ]
    return [one for one in wear if len(one.disc) * spacing.prod() >= MIN_DISC_MM2]
