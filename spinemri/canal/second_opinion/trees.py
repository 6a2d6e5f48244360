"""A cascade of boosted regression trees of depth two, which moves 68 points onto the sac's contour."""

from dataclasses import dataclass

import cv2
import numpy as np

POINTS = 68
CROP = 72  # Pixels around the detection.
QUANTILES = (0.5, 25, 50, 99.8)


@dataclass(frozen=True, eq=False)
class Cascade:
    """A contour is `mean` plus a mix of `modes`, as (row, column) in the crop. Leaves hold changes to that mix."""

    mean: np.ndarray  # (point, 2)
    modes: np.ndarray  # (mode, point, 2)
    anchors: np.ndarray  # (stage, pixel): the contour point that each sampled pixel moves with.
    offsets: np.ndarray  # (stage, pixel, 2)
    pairs: np.ndarray  # (stage, tree, node, 2): the two pixels that a node compares. The root is node 0.
    thresholds: np.ndarray  # (stage, tree, node)
    leaves: np.ndarray  # (stage, tree, leaf, mode)

    def contours(self, mixes: np.ndarray) -> np.ndarray:
        return self.mean + np.tensordot(mixes, self.modes, 1)

    def sampled(self, stage: int, crop: np.ndarray, mixes: np.ndarray) -> np.ndarray:
        """(contour, pixel)"""
        places = self.contours(mixes)[:, self.anchors[stage]] + self.offsets[stage]
        columns_first = np.ascontiguousarray(places[..., ::-1], np.float32)
        return cv2.remap(crop, columns_first, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def fit(self, crop: np.ndarray) -> np.ndarray:
        """The median of the contours that five starts lead to."""
        mixes = np.zeros((5, len(self.modes)), np.float32)
        mixes[1:, :2] = 0.2 * POINTS * np.concatenate([np.eye(2), -np.eye(2)])
        for stage, (pairs, thresholds, leaves) in enumerate(zip(self.pairs, self.thresholds, self.leaves, strict=True)):
            pixels = self.sampled(stage, crop, mixes)
            root, low, high = np.moveaxis(pixels[:, pairs[..., 0]] - pixels[:, pairs[..., 1]] > thresholds, -1, 0)
            mixes += leaves[np.arange(len(leaves)), np.where(root, 2 + high, low)].sum(1)
        return self.contours(np.median(mixes, axis=0))


def cut(frame: np.ndarray, centre: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(cv2.getRectSubPix(frame, (CROP, CROP), centre[::-1].tolist()), (0, 0), 0.7)


def matched(crop: np.ndarray, template: np.ndarray) -> np.ndarray:
    """Piecewise-linear histogram matching to the `template`'s QUANTILES, which run from 0 to 1."""
    return np.interp(crop, np.percentile(crop, QUANTILES), template).astype(np.float32)
