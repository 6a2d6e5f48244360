"""Parametric bias correction: a slice's log intensity as a few tissue means plus a Legendre polynomial."""

import cv2
import numpy as np
from numpy.polynomial.legendre import legvander2d

SAMPLES = 48  # Along each side.
DEGREE = 2
TISSUE_PERCENTILES = (25, 85)  # Where muscle and fat start out.
ROUNDS = 6
MAX_FACTOR = 2.0


def bias_corrected(image: np.ndarray) -> np.ndarray:
    """`image` is zero where there is no signal."""
    coarse = cv2.resize(cv2.medianBlur(image, 3), (SAMPLES, SAMPLES), interpolation=cv2.INTER_LINEAR).ravel()
    tissue = coarse > 0.06 * np.percentile(coarse, 99)
    if tissue.sum() < 4 * SAMPLES:
        return image
    rows, columns = np.meshgrid(*[np.linspace(-1, 1, SAMPLES)] * 2, indexing="ij")
    terms = legvander2d(rows.ravel(), columns.ravel(), [DEGREE, DEGREE])[:, 1:]
    logs = np.log(coarse[tissue])
    field: np.ndarray = np.zeros(SAMPLES**2)
    means = np.percentile(logs, TISSUE_PERCENTILES)
    for _ in range(ROUNDS):
        nearest = np.abs((logs - field[tissue])[:, None] - means).argmin(1)
        design = np.column_stack([np.eye(len(means))[nearest], terms[tissue]])
        # The ridge holds the field flat where little tissue constrains it.
        ridge = np.diag([1e-6] * len(means) + [0.01 * len(logs)] * terms.shape[1])
        solution = np.linalg.solve(design.T @ design + ridge, design.T @ logs)
        means, field = solution[: len(means)], terms @ solution[len(means) :]
    factor = np.clip(np.exp(np.median(field[tissue]) - field), 1 / MAX_FACTOR, MAX_FACTOR)
    return image * cv2.resize(factor.reshape(SAMPLES, SAMPLES).astype(np.float32), image.shape[::-1])
