"""K-Seg as Sabaghian et al. published it: the baseline that `spinemri evaluate` sets beside the shipped method."""

import cv2
import numpy as np
from scipy import ndimage

from spinemri.anatomy import CORD, CSF
from spinemri.cord.region import line_bounds, symmetry_line
from spinemri.cord.search import resampled
from spinemri.cord.sections import local_k_means, perona_malik
from spinemri.geometry import Volume

HALF_WIDTH_MM = 10  # The paper's eight slices of 1.3 mm, to either side.
RADII_MM = (7, 9)


def segment_as_published(volume: Volume) -> np.ndarray:
    """CORD_LABELS values for a T2 in the cord view: one circle on each slice, and one clustering of them all."""
    image, _ = resampled(volume.voxels, volume.grid.spacing, (1, 1, 1))
    image = np.clip(image / np.percentile(image, 99.5), 0, 1).astype(np.float32)
    middle = symmetry_line(image[None, len(image) // 2])
    front, back = line_bounds(image[..., middle])
    left = max(middle - HALF_WIDTH_MM, 0)
    rows, columns = np.indices(image.shape[1:])
    inside, circle = np.zeros(image.shape, bool), None
    for index, axial in enumerate(image):
        strip = (255 * axial[front:back, left : middle + HALF_WIDTH_MM + 1]).astype(np.uint8)
        found = cv2.HoughCircles(strip, cv2.HOUGH_GRADIENT, 1, 5, None, 60, 5, *RADII_MM)
        if found is not None:
            circles = found.reshape(-1, 3) + np.array([left, front, 0])
            circle = circles[np.abs(circles[:, 0] - middle).argmin()]
        if circle is not None:
            inside[index] = np.hypot(columns - circle[0], rows - circle[1]) <= circle[2]
    labels = np.zeros(image.shape, np.uint8)
    values = perona_malik(image)[inside]
    labels[inside] = np.array([0, CORD, CSF])[np.abs(values[:, None] - local_k_means(values[None])[0]).argmin(1)]
    return ndimage.zoom(labels, np.array(volume.grid.shape) / labels.shape, order=0, mode="nearest", grid_mode=True)
