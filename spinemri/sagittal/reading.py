"""What a network says of each place in the column, and why its names may be wrong."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spinemri.anatomy import SPINE_LABELS
from spinemri.geometry import Grid
from spinemri.networks.prompts import LEVEL_CHANNELS, OUTPUT_STRIDE, SCORE_CHANNELS, TISSUE_CHANNELS
from spinemri.sagittal.column import Column, trace_column
from spinemri.sagittal.numbering import SURE_AGREEMENT, Numbering, number_column
from spinemri.sagittal.prediction import BODY, DISC, Prediction

FULL_DISC = 0.75  # Of the length of the disc above.
BEYOND_BODY_MM = 45.0  # From a disc, past the body below it and the place of the next disc.
MID_SAGITTAL_MM = 5.0  # Findings were learned on mid-sagittal slices, so they are read within this of the middle.


@dataclass(frozen=True, eq=False)
class Reading:
    prediction: Prediction
    column: Column
    votes: np.ndarray  # Mean logits of the levels.
    scores: np.ndarray  # Mean logits of SCORES, near the middle.
    sizes: np.ndarray  # In voxels.
    lengths: np.ndarray  # From front to back, in millimetres.
    ends: bool  # The last body is whole, and the image goes on below it.
    clarity: float  # The mean logit of the tissues that were found.

    @cached_property
    def numbering(self) -> Numbering:
        return self.counted_from(None)

    def counted_from(self, first: int | None) -> Numbering:
        return number_column(self.votes, np.minimum(self.sizes / max(np.median(self.sizes), 1), 1), first, self.ends)

    @property
    def sacrum(self) -> int | None:
        """The place of S1, if any of it was found."""
        places = np.flatnonzero((self.numbering.labels == SPINE_LABELS["S1"]) & (self.sizes > 0))
        return int(places[0]) if places.size else None

    @property
    def stops_short(self) -> bool:
        """L5-S1 should be the lowest full disc."""
        above, lowest, below = self._lowest_discs()
        return bool(below > FULL_DISC * max(above, lowest))

    def doubt(self) -> str | None:
        above, lowest, _ = self._lowest_discs()
        checks = {
            "a full disc lies below S1, so there may be six lumbar vertebrae": self.stops_short,
            "the lowest disc is small, and may lie inside the sacrum": lowest < FULL_DISC * above,
            "check for a transitional vertebra": self.numbering.agreement < SURE_AGREEMENT,
        }
        return next((doubt for doubt, holds in checks.items() if holds), None)

    def _lowest_discs(self) -> np.ndarray:
        """The lengths of L4-L5, L5-S1 and the disc below; zero where there is none."""
        return np.zeros(3) if self.sacrum is None else np.pad(self.lengths, 3)[self.sacrum + np.array([0, 2, 4])]


def read_column(prediction: Prediction, grid: Grid) -> Reading:
    column = trace_column(prediction)
    tissue = prediction.coarse_tissue()
    voxels = np.argwhere((tissue == BODY) | (tissue == DISC))
    points = prediction.to_mm(voxels, OUTPUT_STRIDE)
    places = column.places(points, tissue[tuple(voxels.T)] == DISC)
    logits = prediction.logits[voxels[:, 0], : SCORE_CHANNELS.stop, voxels[:, 1], voxels[:, 2]]
    pooled, central = np.zeros((2, column.place_count, logits.shape[1]))
    lengths = np.zeros(column.place_count)
    for place in np.unique(places[places >= 0]):
        own = places == place
        sideways = np.abs(points[own, 0] - points[own, 0].mean())
        near = sideways <= max(MID_SAGITTAL_MM, sideways.min())
        pooled[place], central[place] = logits[own].mean(0), logits[own][near].mean(0)
        lengths[place] = np.sqrt(12 * np.linalg.eigvalsh(np.cov(points[own][near, 1:].T, bias=True))[1])
    sizes = np.bincount(places[places >= 0], minlength=column.place_count)
    beyond = column.centres[-1, 1] + BEYOND_BODY_MM * column.normals[-1, 1]
    ends = bool(sizes[-1] > 0.4 * np.median(sizes[::2]) and beyond < grid.shape[1] * grid.spacing[1])
    clarity = float(logits[:, TISSUE_CHANNELS].max(1).mean())
    votes, scores = pooled[:, LEVEL_CHANNELS], central[:, SCORE_CHANNELS]
    return Reading(prediction, column, votes, scores, sizes, lengths, ends, clarity)
