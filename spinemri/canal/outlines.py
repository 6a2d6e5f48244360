"""The regions of one axial slice as sub-pixel boundary points, in the vertebra's own frame."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from spinemri.anatomy import DISC, SAC
from spinemri.geometry import Volume, unit

SMOOTHING_PIXELS = 0.7  # Takes the stairs out of a label map's edges.


@dataclass(frozen=True, eq=False)
class Outlines:
    """Points are (back, left) in millimetres from the disc's centroid; `back` runs through the sac's centroid."""

    labels: Volume  # One slice in the axial view, with a disc and a sac.
    origin: np.ndarray
    axes: np.ndarray

    @classmethod
    def of(cls, labels: Volume) -> "Outlines":
        spacing = labels.grid.spacing[1:]
        disc, sac = (np.argwhere(labels.voxels[0] == value).mean(0) * spacing for value in (DISC, SAC))
        back = unit(sac - disc)
        return cls(labels, disc, np.array([back, (-back[1], back[0])]))

    def boundary(self, region: int, facing: tuple[int, ...] = ()) -> np.ndarray:
        """Points between pixels on the edge of `region`; with `facing`, only where it borders those regions."""
        labels = self.labels.voxels[0]
        filled = np.argwhere(labels > 0)
        corner = np.maximum(filled.min(0) - 3, 0)
        labels = labels[tuple(map(slice, corner, filled.max(0) + 4))]
        inside = labels == region
        level = ndimage.gaussian_filter(inside.astype(np.float32), SMOOTHING_PIXELS) - 0.5
        beside = ndimage.binary_dilation(np.isin(labels, facing), np.ones((3, 3))) if facing else np.ones_like(inside)
        points = []
        for step in np.eye(2, dtype=int):
            here = tuple(slice(0, size) for size in labels.shape - step)
            there = tuple(slice(start, None) for start in step)
            edge = ((level[here] > 0) != (level[there] > 0)) & beside[here] & beside[there]
            share = level[here][edge] / (level[here][edge] - level[there][edge])
            points.append(np.argwhere(edge) + share[:, None] * step)
        return ((np.concatenate(points) + corner) * self.labels.grid.spacing[1:] - self.origin) @ self.axes.T

    def to_patient(self, point: np.ndarray) -> np.ndarray:
        return self.labels.grid.to_patient([0, *(self.origin + point @ self.axes) / self.labels.grid.spacing[1:]])
