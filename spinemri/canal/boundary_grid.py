"""The paper's two structures for a label map's boundaries, and the step that moves them."""

from collections.abc import Collection
from dataclasses import dataclass

import cv2
import numpy as np

Pair = tuple[int, int]  # Two regions, the lower value first.


@dataclass(frozen=True, eq=False)
class BoundaryGrid:
    """The modified boundary grid: labels in the even cells, and the image's gradient in the cells between them."""

    cells: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, image: np.ndarray, sigma: float) -> "BoundaryGrid":
        smooth = cv2.GaussianBlur(image, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)
        cells = np.zeros(2 * np.array(labels.shape) - 1, np.float32)
        cells[::2, ::2], cells[1::2, ::2], cells[::2, 1::2] = labels, np.diff(smooth, axis=0), np.diff(smooth, axis=1)
        return cls(cells)

    @property
    def labels(self) -> np.ndarray:
        return self.cells[::2, ::2].astype(np.uint8)

    def sparse(self, chosen: Collection[Pair]) -> dict[Pair, np.ndarray]:
        """The sparse boundary representation: for each chosen pair of regions, the (row, column) cells between them."""
        labels = self.labels
        down, across = np.nonzero(labels[:-1] != labels[1:]), np.nonzero(labels[:, :-1] != labels[:, 1:])
        edges = np.concatenate([2 * np.column_stack(down) + (1, 0), 2 * np.column_stack(across) + (0, 1)])
        sides = self.cells[tuple((edges - edges % 2).T)], self.cells[tuple((edges + edges % 2).T)]
        low, high = np.minimum(*sides), np.maximum(*sides)
        return {pair: edges[(low == pair[0]) & (high == pair[1])] for pair in chosen}

    def evolve(self, edges: np.ndarray, movable: np.ndarray, min_gradient: float) -> int:
        """Moves each edge cell one pixel up the gradient's slope, along its own axis. Returns the pixels changed.

        Only `movable` pixels change hands, and only where the region that gives one up goes on behind it.
        """
        inside = np.all((edges >= 3) & (edges < np.array(self.cells.shape) - 3), axis=1)
        edges = edges[inside]
        axis = edges % 2

        def at(offset: int | np.ndarray) -> tuple[np.ndarray, ...]:
            return tuple((edges + offset * axis).T)

        # An edge climbs only the slope that it is on, and never crosses to one of the opposite sign.
        sign = np.sign(self.cells[at(0)])
        before, here, after = (sign * self.cells[at(offset)] for offset in (-2, 0, 2))
        way = np.where(after > before, 1, -1)[:, None]
        taken = at(way)
        moves = np.maximum(before, after) > np.maximum(here, min_gradient)
        moves &= movable[taken[0] // 2, taken[1] // 2] & (self.cells[taken] == self.cells[at(3 * way)])
        # A step in a boundary that runs along this axis is the other axis' to move.
        sideways = axis[:, ::-1]
        crosswise = sum(np.abs(self.cells[tuple((edges + way * axis + side * sideways).T)]) for side in (-1, 1)) / 2
        moves &= np.maximum(before, after) >= crosswise
        self.cells[taken[0][moves], taken[1][moves]] = self.cells[at(-way)][moves]
        return int(moves.sum())
