"""Finds the canal's course through a whole volume."""

import cv2
import numpy as np
from scipy import ndimage

from spinemri.cord.circles import best_path, circle_votes
from spinemri.cord.region import line_bounds, symmetry_line

SLAB_MM = 2.0
HALF_WIDTH_MM = 60  # Around the symmetry line; enough for a scoliotic curve.
LINE_MARGIN_MM = 25
BESIDE_MM = 17
CANAL_RADII_MM, CORD_RADII_MM = (4.5, 11.0), (2.5, 6.0)
GUIDE_REACH_MM = 8.0
MIN_DEPTH_MM = 30.0


def resampled(
    voxels: np.ndarray, spacing: np.ndarray, target: tuple[float, float, float]
) -> tuple[np.ndarray, np.ndarray]:
    """A volume over the same extent at about the `target` spacing, and its exact spacing."""
    for axis in np.argsort(spacing / target):
        size = max(round(voxels.shape[axis] * spacing[axis] / target[axis]), 1)
        if size != voxels.shape[axis]:
            moved = np.moveaxis(voxels, axis, 0)
            sheet = np.ascontiguousarray(moved, np.float32).reshape(len(moved), -1)
            sheet = cv2.resize(
                sheet, (sheet.shape[1], size), interpolation=cv2.INTER_AREA if size < len(moved) else cv2.INTER_LINEAR
            )
            spacing = spacing * np.where(np.arange(3) == axis, len(moved) / size, 1)
            voxels = np.moveaxis(sheet.reshape(size, *moved.shape[1:]), 0, axis)
    return voxels.astype(np.float32, copy=False), spacing


def find_canal(voxels: np.ndarray, spacing: np.ndarray, guide: np.ndarray | None = None) -> np.ndarray:
    """A point in the canal on each slab. Over its own length, `guide` holds the search close to its points."""
    image, steps = resampled(voxels, spacing, (SLAB_MM, 1, 1))
    image = np.maximum(image - np.percentile(image[::2, ::3, ::3], 2).astype(np.float32), 0)
    depth = _depth_under_skin(image, steps[1])
    corner = np.zeros(3)
    if guide is None:
        if image.shape[2] > 2 * HALF_WIDTH_MM:
            corner[2] = max(symmetry_line(image[:: len(image) // 8 + 1]) - HALF_WIDTH_MM, 0)
            image = image[..., int(corner[2]) : int(corner[2]) + 2 * HALF_WIDTH_MM]
        front, back = line_bounds(image.max(2).repeat(round(SLAB_MM), 0))
        corner[1] = max(front - LINE_MARGIN_MM, 0)
        image, depth = (array[:, int(corner[1]) : back + LINE_MARGIN_MM] for array in (image, depth))
    origin = corner * steps + (steps - spacing) / 2

    # The fat under the skin is as bright as CSF, and as long and smooth as the canal.
    scores = _canal_scores(image) - 0.6 * np.clip((MIN_DEPTH_MM - depth[..., None]) / 10, 0, 1)
    if guide is not None:
        down, back, left = (origin[axis] + steps[axis] * np.arange(size) for axis, size in enumerate(image.shape))
        centres = [
            np.interp(down, guide[:, 0], guide[:, axis], left=np.nan, right=np.nan)[:, None, None] for axis in (1, 2)
        ]
        scores -= np.hypot(back[:, None] - centres[0], left - centres[1]) > GUIDE_REACH_MM
    path = best_path(scores, step_cost=0.02, max_step=4)
    return origin + steps * np.column_stack([range(len(path)), path])


def _depth_under_skin(image: np.ndarray, pixel_mm: float) -> np.ndarray:
    """For each (slab, row), how far in front of the skin of the back it lies."""
    profile = ndimage.uniform_filter(image.mean(2), (5, 3), mode="nearest")
    tissue = profile > 0.15 * np.percentile(profile, 90, axis=1, keepdims=True)
    air_rows = tissue[:, ::-1].argmax(1)[:, None]
    return (np.arange(image.shape[1])[::-1] - air_rows) * pixel_mm


def _canal_scores(image: np.ndarray) -> np.ndarray:
    """High at the centre of a bright disc, and higher if a dark one lies in it. Ratios, so coil fall-off cancels."""
    image = ndimage.gaussian_filter(image, (1.0, 0.6, 0.6), mode="nearest", truncate=2)
    bright = ndimage.gaussian_filter1d(np.percentile(image[:, ::2, ::2], 99, axis=(1, 2)), 8, mode="nearest")
    image /= np.maximum(bright, 0.1 * bright.max() + 1e-12)[:, None, None].astype(np.float32)
    ratios = np.log(image + 0.4)
    canal = circle_votes(ratios, CANAL_RADII_MM, full_edge=0.35)
    cord = circle_votes(-ratios, CORD_RADII_MM, full_edge=0.25)
    inside = np.minimum(ndimage.uniform_filter(image, (1, 9, 9), mode="nearest"), 0.9)
    # A sheet of fat goes on to both sides; the canal does not.
    wide = np.pad(inside, ((0, 0), (0, 0), (BESIDE_MM, BESIDE_MM)))
    sheet = np.maximum(wide[..., : -2 * BESIDE_MM], wide[..., 2 * BESIDE_MM :])
    return canal + 0.5 * canal * cord + 0.5 * (inside - sheet)
