"""The image in the planes across a centreline: denoised, and clustered into tissue, cord and CSF."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from spinemri.cord.centreline import Centreline

PIXEL_MM = 0.5
OFFSETS_MM = np.arange(-30, 31) * PIXEL_MM  # Of a section's rows (to the back) and columns (to the left).
CENTRAL = np.hypot(OFFSETS_MM[:, None], OFFSETS_MM) <= 10
CLUSTER_LENGTH_MM = 5.0
LONGEST_SQUEEZE_MM = 51
HISTOGRAM_BINS = 64


@dataclass(frozen=True, eq=False)
class Sections:
    line: Centreline
    brightness: np.ndarray  # (place, back, left). The darkest cluster is at 0 and the brightest, CSF, at 1.
    in_view: np.ndarray
    clusters: np.ndarray  # (place, 3): the cluster means, in the image's own units above its floor.

    @classmethod
    def across(cls, line: Centreline, voxels: np.ndarray, spacing: np.ndarray, floor: float) -> "Sections":
        points, frames = (line.points / spacing).astype(np.float32), (line.frames / spacing).astype(np.float32)
        offsets = OFFSETS_MM.astype(np.float32)
        indices = [
            points[:, axis, None, None]
            + frames[:, 1, axis, None, None] * offsets[:, None]
            + frames[:, 2, axis, None, None] * offsets
            for axis in range(3)
        ]
        in_view = np.all(
            [(index >= -0.5) & (index <= size - 0.5) for index, size in zip(indices, voxels.shape, strict=True)], 0
        )
        image = ndimage.map_coordinates(voxels, indices, np.float32, order=1, mode="nearest") - np.float32(floor)
        scale = ndimage.gaussian_filter1d(np.percentile(image[:, CENTRAL][:, ::3], 95, axis=1), CLUSTER_LENGTH_MM)
        scale = np.maximum(scale, 0.02 * scale.max() + 1e-12).astype(np.float32)
        image = perona_malik(image / scale[:, None, None])
        means = local_k_means(image[:, CENTRAL]).astype(np.float32)
        # Where the canal is squeezed empty, the brightest cluster is not CSF: its level is carried across.
        csf = np.pad(means[:, 2] * scale, LONGEST_SQUEEZE_MM)
        csf = ndimage.grey_closing(csf, LONGEST_SQUEEZE_MM)[LONGEST_SQUEEZE_MM:-LONGEST_SQUEEZE_MM]
        means[:, 2] = csf / scale
        dark, bright = means[:, 0, None, None], means[:, 2, None, None]
        return cls(line, (image - dark) / np.maximum(bright - dark, 0.05), in_view, means * scale[:, None])


def perona_malik(image: np.ndarray, edge: float = 0.12, rounds: int = 3) -> np.ndarray:
    """Anisotropic diffusion, which smooths steps smaller than `edge` and keeps larger ones."""
    image = image.copy()
    for _ in range(rounds):
        for axis in range(image.ndim):
            view = np.moveaxis(image, axis, 0)
            flow = view[1:] - view[:-1]
            flow *= 0.25 / (1 + (flow / edge) ** 2)
            view[:-1] += flow
            view[1:] -= flow
    return image


def local_k_means(values: np.ndarray) -> np.ndarray:
    """Three cluster means for each row of `values` (from 0 to about 1), pooled with the rows near it."""
    levels = (np.arange(HISTOGRAM_BINS) + 0.5) * 1.3 / HISTOGRAM_BINS
    bins = np.clip(values * HISTOGRAM_BINS / 1.3, 0, HISTOGRAM_BINS - 1).astype(int)
    counts = np.bincount(
        (bins + HISTOGRAM_BINS * np.arange(len(bins))[:, None]).ravel(), minlength=len(bins) * HISTOGRAM_BINS
    )
    counts = ndimage.gaussian_filter1d(counts.reshape(len(bins), -1) + 1e-3, CLUSTER_LENGTH_MM, axis=0)
    means = np.tile([0.15, 0.5, 0.9], (len(bins), 1))
    for _ in range(15):
        nearest = np.abs(levels[:, None] - means[:, None]).argmin(2)
        members = counts[..., None] * (nearest[..., None] == np.arange(3))
        means = levels @ members / (members.sum(1) + 1e-12)
    return means
