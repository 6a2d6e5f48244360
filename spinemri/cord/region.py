"""Bounds the search for the canal: sideways by the body's symmetry, front to back by long vertical edges."""

import cv2
import numpy as np

SYMMETRY_REACH_MM = 40
LONGEST_EDGES = 50
HISTOGRAM_BINS = 16


def symmetry_line(axial: np.ndarray) -> int:
    """The column about which slices (n, back, left) at 1 mm mirror best, by mutual information."""
    width = axial.shape[2]
    reach = min(SYMMETRY_REACH_MM, width // 4)
    edges = np.percentile(axial[:, ::2, ::2], np.linspace(0, 100, HISTOGRAM_BINS + 1)[1:-1])
    bins = np.digitize(axial[:, ::2], edges)

    def information(column: int) -> float:
        left, right = bins[..., column - reach : column], bins[..., column + reach : column : -1]
        joint = np.bincount((left * HISTOGRAM_BINS + right).ravel(), minlength=HISTOGRAM_BINS**2) / left.size + 1e-12
        joint = joint.reshape(HISTOGRAM_BINS, HISTOGRAM_BINS)
        return float((joint * np.log(joint / np.outer(joint.sum(1), joint.sum(0)))).sum())

    return max(range(width // 4, width - width // 4 - 1), key=information)


def line_bounds(sagittal: np.ndarray) -> tuple[int, int]:
    """The columns that the longest near-vertical edges span, on a (down, back) picture at 1 mm."""
    grey = np.clip(255 * sagittal / max(np.percentile(sagittal, 99), 1e-9), 0, 255).astype(np.uint8)
    edges = cv2.Canny(cv2.GaussianBlur(grey, (0, 0), 1.0), 30, 80)
    lines = cv2.HoughLinesP(edges, 1, np.pi / 90, 20, minLineLength=20, maxLineGap=4)
    ends = np.empty((0, 4)) if lines is None else lines.reshape(-1, 4)
    back, down = np.abs(ends[:, 2:] - ends[:, :2]).T
    ends = ends[down > back][np.argsort(-down[down > back])[:LONGEST_EDGES]]
    return (int(ends[:, ::2].min()), int(ends[:, ::2].max()) + 1) if len(ends) else (0, sagittal.shape[1])
