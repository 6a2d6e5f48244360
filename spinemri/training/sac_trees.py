"""Trains the second opinion's cascade of regression trees by gradient boosting."""

import cv2
import numpy as np
from numpy.random import Generator

from spinemri.canal.second_opinion.trees import POINTS, Cascade

STAGES, MODES, PIXELS = 9, 14, 500
SHRINKAGE = 0.05
STARTS, CANDIDATES = 2, 40  # For each crop, and for each split.
NEAR_PIXELS = 5.0  # Close pixels are compared more often than distant ones.


def sac_contour(share: np.ndarray) -> np.ndarray:
    """POINTS on evenly spread rays from the centroid, the first straight back. `share` is the sac's of each pixel."""
    centre = np.argwhere(share > 0.5).mean(0)
    angles = np.linspace(0, 2 * np.pi, POINTS, endpoint=False)
    rays = np.column_stack([np.cos(angles), np.sin(angles)])
    places = centre + rays[:, None] * np.arange(0.125, 30, 0.25)[:, None]
    along = cv2.remap(share, np.ascontiguousarray(places[..., ::-1], np.float32), None, cv2.INTER_LINEAR)
    return centre + rays * 0.25 * along.sum(1, keepdims=True)


def train_cascade(rng: Generator, crops: np.ndarray, contours: np.ndarray, trees: int) -> Cascade:
    mean = contours.mean(0)
    flat = (contours - mean).reshape(len(contours), -1)
    modes = np.linalg.eigh(flat.T @ flat)[1][:, : -MODES - 1 : -1].T
    truth = np.repeat(flat @ modes.T, STARTS, axis=0).astype(np.float32)
    # Each crop starts once from the mean, and otherwise from part of another crop's contour.
    mixes = 0.5 * rng.permutation(truth) * (np.arange(len(truth)) % STARTS > 0)[:, None]
    spread = np.geomspace(7, 2.5, STAGES)[:, None, None]
    cascade = Cascade(
        mean.astype(np.float32),
        modes.reshape(MODES, POINTS, 2).astype(np.float32),
        rng.integers(POINTS, size=(STAGES, PIXELS), dtype=np.int16),
        (spread * rng.standard_normal((STAGES, PIXELS, 2))).astype(np.float16),
        np.zeros((STAGES, trees, 3, 2), np.int16),
        np.zeros((STAGES, trees, 3), np.float16),
        np.zeros((STAGES, trees, 4, MODES), np.float16),
    )
    for stage in range(STAGES):
        starts = mixes.reshape(len(crops), STARTS, MODES)
        pixels = np.concatenate([cascade.sampled(stage, crop, own) for crop, own in zip(crops, starts, strict=True)])
        pixels, residuals = np.ascontiguousarray(pixels.T), truth - mixes
        places = mean[cascade.anchors[stage]] + cascade.offsets[stage]
        chances = np.exp(-np.linalg.norm(places[:, None] - places, axis=-1) / NEAR_PIXELS) * (1 - np.eye(PIXELS))
        drawn = rng.choice(PIXELS**2, (trees, CANDIDATES), p=chances.ravel() / chances.sum())
        for tree, pairs in enumerate(np.stack(np.divmod(drawn, PIXELS), -1)):
            chosen, thresholds, leaf = _grow(rng, pixels[pairs[:, 0]] - pixels[pairs[:, 1]], residuals)
            members = (leaf == np.arange(4)[:, None]).astype(np.float32)
            cascade.leaves[stage, tree] = SHRINKAGE * (members @ residuals) / (members.sum(1, keepdims=True) + 5)
            cascade.pairs[stage, tree], cascade.thresholds[stage, tree] = pairs[chosen], thresholds
            residuals -= cascade.leaves[stage, tree].astype(np.float32)[leaf]
        mixes = truth - residuals
    return cascade


def _grow(rng: Generator, differences: np.ndarray, residuals: np.ndarray) -> tuple[list[int], np.ndarray, np.ndarray]:
    """The candidate that each of the three nodes takes, their thresholds, and each sample's leaf."""
    thresholds = differences[np.arange(CANDIDATES), rng.integers(differences.shape[1], size=CANDIDATES)]
    thresholds = thresholds.astype(np.float16)
    above = (differences > thresholds[:, None].astype(np.float32)).astype(np.float32)
    counted = np.column_stack([residuals, np.ones(len(residuals), np.float32)])

    def best(sums: np.ndarray, total: np.ndarray) -> int:
        return int(np.argmax(sum((part[:, :-1] ** 2).sum(1) / (part[:, -1] + 5) for part in (sums, total - sums))))

    sums, total = above @ counted, counted.sum(0)
    root = best(sums, total)
    high_sums = above @ (counted * above[root][:, None])
    low, high = best(sums - high_sums, total - sums[root]), best(high_sums, sums[root])
    return (
        [root, low, high],
        thresholds[[root, low, high]],
        np.where(above[root], 2 + above[high], above[low]).astype(int),
    )
