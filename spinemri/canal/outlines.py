"""The regions of one axial slice as sub-pixel boundary points, in the vertebra's own frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from spinemri.anatomy import DISC, SAC
from spinemri.geometry import Volume, unit

SMOOTHING_PIXELS = 0.7  # Takes the stairs out of a label map's edges.


@dataclass(frozen=True, eq=False)
class Outlines:
    """Points are (back, left) in millimetres from the disc's centroid; `back` runs through another region's."""

    labels: Volume  # One slice in the axial view, with both regions.
    origin: np.ndarray
    axes: np.ndarray

    @classmethod
    def of(cls, labels: Volume, through: int = SAC) -> "Outlines":
        disc, behind = (_centroid(labels.voxels[0] == value) * labels.grid.spacing[1:] for value in (DISC, through))
        back = unit(behind - disc)
        return cls(labels, disc, np.array([back, (-back[1], back[0])]))

    def boundary(self, region: int, facing: tuple[int, ...] = ()) -> np.ndarray:
        """Points between pixels on the edge of `region`; with `facing`, only where it borders those regions."""
        left, top, width, height = cv2.boundingRect((self.labels.voxels[0] == region).astype(np.uint8))
        corner = np.maximum(np.array([top, left]) - 3, 0)
        labels = self.labels.voxels[0, corner[0] : top + height + 3, corner[1] : left + width + 3]
        level = cv2.GaussianBlur((labels == region).astype(np.float32), (0, 0), SMOOTHING_PIXELS) - 0.5
        beside = np.ones(labels.shape, bool)
        if facing:
            beside = cv2.dilate(np.isin(labels, facing).astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
        points = []
        for step in np.eye(2, dtype=int):
            here = tuple(slice(0, size) for size in labels.shape - step)
            there = tuple(slice(start, None) for start in step)
            edge = np.nonzero(((level[here] > 0) != (level[there] > 0)) & beside[here] & beside[there])
            share = level[here][edge] / (level[here][edge] - level[there][edge])
            points.append(np.column_stack(edge) + share[:, None] * step)
        return ((np.concatenate(points) + corner) * self.labels.grid.spacing[1:] - self.origin) @ self.axes.T

    def to_patient(self, point: np.ndarray) -> np.ndarray:
        return self.labels.grid.to_patient([0, *(self.origin + point @ self.axes) / self.labels.grid.spacing[1:]])

    def from_patient(self, point: np.ndarray) -> np.ndarray:
        return (self.labels.grid.to_index(point)[1:] * self.labels.grid.spacing[1:] - self.origin) @ self.axes.T


def _centroid(mask: np.ndarray) -> np.ndarray:
    moments = cv2.moments(mask.astype(np.uint8), binaryImage=True)
    return np.array([moments["m01"], moments["m10"]]) / moments["m00"]
