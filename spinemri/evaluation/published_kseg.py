"""K-Seg as Sabaghian et al. published it: the baseline that `spinemri evaluate` sets beside the shipped method."""

import numpy as np
from scipy import ndimage

from spinemri.anatomy import CORD, CSF
from spinemri.cord.circles import circle_votes
from spinemri.cord.region import line_bounds, symmetry_line
from spinemri.cord.search import resampled
from spinemri.cord.sections import local_k_means, perona_malik
from spinemri.geometry import Volume

HALF_WIDTH_MM = 10  # The paper's eight slices of 1.3 mm, to either side.
ON_LINE_MM = 3  # Of the circles this near the symmetry line, the strongest is taken.
RADII_MM = (7, 9)


def segment_as_published(volume: Volume) -> np.ndarray:
    """CORD_LABELS values for a T2 in the cord view: one circle on each slice, and one clustering of them all."""
    image, _ = resampled(volume.voxels, volume.grid.spacing, (1, 1, 1))
    image = np.clip(image / np.percentile(image, 99.5), 0, 1).astype(np.float32)
    middle = symmetry_line(image[None, len(image) // 2])
    front, back = line_bounds(image[..., middle])
    left = max(middle - HALF_WIDTH_MM, 0)
    votes = circle_votes(image[:, front:back, left : middle + HALF_WIDTH_MM + 1], RADII_MM, full_edge=0.15)
    votes[..., np.abs(np.arange(votes.shape[2]) + left - middle) > ON_LINE_MM] = 0
    rows, columns = np.indices(image.shape[1:])
    centres = (np.unravel_index(axial.argmax(), axial.shape) for axial in votes)
    distances = np.array([np.hypot(rows - front - row, columns - left - column) for row, column in centres])
    inside = distances <= RADII_MM[1]
    values = perona_malik(image)[inside]
    clusters = np.abs(values[:, None] - local_k_means(values[None])[0]).argmin(1)
    # The paper does not say how it tells the cord's cluster from the third: here it is the more central.
    names = [CORD, 0, CSF] if np.less(*ndimage.mean(distances[inside], clusters, [0, 1])) else [0, CORD, CSF]
    labels = np.zeros(image.shape, np.uint8)
    labels[inside] = np.array(names)[clusters]
    return ndimage.zoom(labels, np.array(volume.grid.shape) / labels.shape, order=0, mode="nearest", grid_mode=True)
