"""Trains the second opinion's seven SVMs, with hard-negative mining."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from sklearn.svm import LinearSVC

from spinemri.canal.second_opinion.detector import hog_windows, window_centres, window_scores

COSTS = (10, 50, 100, 150, 250, 500, 1000)  # The paper's, for a risk that is a mean over images.
MINING_ROUNDS, NEGATIVES_PER_FRAME = 3, 6
HIT_PIXELS, MISS_PIXELS = 2.2, 11.0


def train_detector(rng: Generator, frames: Sequence[tuple[np.ndarray, np.ndarray]]) -> dict[str, np.ndarray]:
    """Each frame comes with its sac's centre."""
    positives, negatives, searches = [], [], []
    for frame, centre in frames:
        windows = hog_windows(frame)
        distances = np.linalg.norm(window_centres(np.indices(windows.shape[:2]).transpose(1, 2, 0)) - centre, axis=-1)
        searches.append((windows, distances > MISS_PIXELS))
        positives.append(windows[distances < HIT_PIXELS])
        negatives.append(windows[tuple(rng.choice(np.argwhere(distances > MISS_PIXELS), NEGATIVES_PER_FRAME).T)])

    def fitted(costs: Sequence[int]) -> dict[str, np.ndarray]:
        hits, misses = np.concatenate(positives), np.concatenate(negatives)
        windows = np.concatenate([hits, misses, hits[:, :, ::-1][..., _mirrored_bins(hits.shape[-1])]])
        truth = np.repeat([True, False, True], [len(hits), len(misses), len(hits)])
        # A miss costs more than a false alarm, since only the best window of a slice is taken.
        svms = [
            LinearSVC(C=cost / len(frames), class_weight={True: 6}, intercept_scaling=10, tol=1e-3) for cost in costs
        ]
        svms = [svm.fit(windows.reshape(len(windows), -1), truth) for svm in svms]
        weights = np.stack([svm.coef_.reshape(hits.shape[1:]) for svm in svms], -1).astype(np.float32)
        return {"weights": weights, "biases": np.array([svm.intercept_[0] for svm in svms], np.float32)}

    for _ in range(MINING_ROUNDS):
        detector = fitted([COSTS[3]])
        for windows, wrong in searches:
            scores = np.where(wrong, window_scores(windows, **detector)[..., 0], -np.inf)
            hardest = np.argpartition(scores, -NEGATIVES_PER_FRAME, axis=None)[-NEGATIVES_PER_FRAME:]
            negatives.append(windows[np.unravel_index(hardest[scores.flat[hardest] > -1], scores.shape)])
    return fitted(COSTS)


def _mirrored_bins(count: int) -> np.ndarray:
    return (count // 2 - np.arange(count)) % count
