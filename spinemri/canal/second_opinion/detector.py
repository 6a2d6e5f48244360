"""Finds the canal by the votes of seven linear SVMs on windows of histograms of oriented gradients."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

SHRINK = 2.5  # From the frame to the detector's pixels, so that a window spans 43 mm.
CELL, CELLS = 5, 5  # A window is 25 x 25 pixels.
BINS = 12  # Over the full circle: a bright sac is not a dark one.
VOTES = 4
_HALF = CELL * (CELLS // 2)


def hog_windows(frame: np.ndarray) -> np.ndarray:
    """A view (row, column, cell row, cell column, bin) of the window at each place."""
    small = np.sqrt(cv2.resize(frame, None, fx=1 / SHRINK, fy=1 / SHRINK, interpolation=cv2.INTER_AREA))
    strength, angle = cv2.cartToPolar(*(cv2.Sobel(small, cv2.CV_32F, *order, ksize=1) for order in ((1, 0), (0, 1))))
    place = angle[..., None] * np.float32(BINS / (2 * np.pi)) - np.arange(BINS, dtype=np.float32)
    shares = np.maximum(1 - np.minimum(np.abs(place), BINS - np.abs(place)), 0)
    cells = cv2.blur(strength[..., None] * shares, (CELL, CELL))
    energy = cv2.blur(np.einsum("ijk,ijk->ij", cells, cells), (2 * CELL + 1, 2 * CELL + 1))
    cells = np.minimum(cells / np.sqrt(energy + 1e-4)[..., None], 0.7)
    windows = sliding_window_view(cells, (2 * _HALF + 1, 2 * _HALF + 1), axis=(0, 1))
    return np.moveaxis(windows[..., ::CELL, ::CELL], 2, -1)


def window_scores(windows: np.ndarray, weights: np.ndarray, biases: np.ndarray) -> np.ndarray:
    """(row, column, SVM). `weights` is (cell row, cell column, bin, SVM)."""
    return biases + sum(windows[:, :, row, column] @ weights[row, column] for row, column in np.ndindex(CELLS, CELLS))


def window_centres(places: np.ndarray) -> np.ndarray:
    """In the frame's pixels."""
    return (places + _HALF + 0.5) * SHRINK - 0.5


def detect(frame: np.ndarray, weights: np.ndarray, biases: np.ndarray, reach: float = np.inf) -> np.ndarray | None:
    """The centre of the best window that has enough votes, within `reach` pixels of the frame's middle."""
    scores = window_scores(hog_windows(frame), weights, biases)
    offsets = window_centres(np.indices(scores.shape[:2]).transpose(1, 2, 0)) - (np.array(frame.shape) - 1) / 2
    if not (elected := ((scores > 0).sum(-1) >= VOTES) & (np.linalg.norm(offsets, axis=-1) <= reach)).any():
        return None
    mean = np.where(elected, scores.mean(-1), -np.inf)
    places = np.argwhere(elected)
    places = places[np.abs(places - np.unravel_index(mean.argmax(), mean.shape)).max(1) <= 2]
    return window_centres(np.average(places, axis=0, weights=np.exp(mean[tuple(places.T)])))
