"""The circular Hough transform on each slice, and the one smooth path through its votes."""

from itertools import pairwise

import cv2
import numpy as np

DIRECTIONS = 12


def circle_votes(slices: np.ndarray, radii: tuple[float, float], full_edge: float) -> np.ndarray:
    """For each pixel, from 0 to 1: how much of a bright circle's edge lies around it, at `radii` pixels.

    An edge votes for the centres that its gradient points at, in full from a step of `full_edge` a pixel. Each
    direction counts once, so that a single strong edge cannot pass for a circle.
    """
    reach = int(np.ceil(radii[1]))
    padded = np.pad(slices.astype(np.float32), ((0, 0), (reach, reach), (0, 0)), mode="edge")
    sheet = padded.reshape(-1, padded.shape[2])  # All slices as one picture, for speed.
    gradients = [cv2.Sobel(sheet, cv2.CV_32F, *order, borderType=cv2.BORDER_REPLICATE) for order in ((0, 1), (1, 0))]
    votes = np.zeros(sheet.shape, np.uint16)
    for angle in np.arange(DIRECTIONS // 2) * 2 * np.pi / DIRECTIONS:
        sides = []
        for direction in np.outer([1, -1], [np.sin(angle), np.cos(angle)]):
            weights = -255 / (8 * full_edge) * direction
            inward = cv2.addWeighted(gradients[0], weights[0], gradients[1], weights[1], 0, dtype=cv2.CV_8U)
            ray = np.zeros((2 * reach + 1,) * 2, np.uint8)
            ray[tuple((reach + np.outer(direction, np.linspace(*radii, 20))).round().astype(int))] = 1
            sides.append(cv2.dilate(inward, ray))
        # Opposite edges count for more together than apart.
        votes += sides[0] // 4 + sides[1] // 4 + np.minimum(*sides) // 2
    return (votes.astype(np.float32) / (255 * DIRECTIONS // 2)).reshape(padded.shape)[:, reach:-reach]


def best_path(scores: np.ndarray, step_cost: float, max_step: int) -> np.ndarray:
    """One (row, column) on each slice, with the highest total score less `step_cost` for each pixel squared moved."""
    moves = np.arange(-max_step, max_step + 1)
    costs = (step_cost * moves**2).astype(np.float32)
    totals = np.pad(scores.astype(np.float32), ((0, 0), (max_step,) * 2, (max_step,) * 2), constant_values=-np.inf)
    rows, columns = scores.shape[1:]
    for before, total in pairwise(totals):
        reached = np.max([before[start : start + rows] - cost for start, cost in enumerate(costs)], 0)
        reached = np.max([reached[:, start : start + columns] - cost for start, cost in enumerate(costs)], 0)
        total[max_step:-max_step, max_step:-max_step] += reached
    path = [np.array(np.unravel_index(totals[-1].argmax(), totals[-1].shape))]
    for total in totals[-2::-1]:
        corner = path[-1] - max_step
        near = total[corner[0] : corner[0] + len(moves), corner[1] : corner[1] + len(moves)] - costs - costs[:, None]
        path.append(corner + np.unravel_index(near.argmax(), near.shape))
    return np.array(path[::-1]) - max_step
