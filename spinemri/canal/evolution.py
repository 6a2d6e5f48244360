"""Contour evolution: draws the back of the disc and the front of the arch to the image's edges, within a pixel."""

from collections.abc import Collection
from itertools import product

import cv2
import numpy as np

from spinemri.anatomy import AAP, DISC, POSTERIOR_ELEMENT, SAC
from spinemri.canal.boundary_grid import BoundaryGrid, Pair
from spinemri.geometry import Grid, Volume

# The paper's important boundaries, on which the landmarks lie.
IMPORTANT: tuple[Pair, ...] = ((DISC, POSTERIOR_ELEMENT), *product((DISC, POSTERIOR_ELEMENT), (SAC, AAP)))
FINEST_MM = 0.18
REACH_MM = 1.4  # How far a boundary may move.
SIGMA_MM = 0.5
MIN_SLOPE_PER_MM = 0.13  # As a share of the local range of grey. A weaker edge is noise, and attracts nothing.
HALF_WIDTH_MM = (1.6, 2.6)  # Of the moving average, where the image's second derivative is lowest and highest.
MAX_ITERATIONS, SETTLED_SHARE = 8, 0.01
MARGIN_MM = 4.0
SPECK_MM = 4.0  # The perimeter under which an island or a hole is an artefact.


def evolve_contours(labels: Volume, image: Volume, chosen: Collection[Pair] = IMPORTANT) -> Volume:
    """`labels` of one slice with the `chosen` boundaries evolved, on a grid that divides each pixel of `image`."""
    plain, spacing = np.ascontiguousarray(labels.voxels[0]), labels.grid.spacing[1:]
    levels = max(round(np.log2(spacing.mean() / FINEST_MM)), 0)
    if not plain.any():
        return labels
    margin = np.ceil(MARGIN_MM / spacing).astype(int)
    whole = _box(plain > 0, margin)
    fine = _enlarged(plain[whole], 2**levels)
    if (edges := _edge_pixels(plain[whole], chosen)).any():
        box = _box(edges, margin)
        pixels = np.ascontiguousarray(image.voxels[0][whole][box], np.float32)
        fine_box = tuple(slice(side.start * 2**levels, side.stop * 2**levels) for side in box)
        fine[fine_box] = _evolved(plain[whole][box], fine[fine_box], pixels, spacing.mean(), levels, chosen)
    corner = np.array([0, *(side.start - 0.5 + 0.5 / 2**levels for side in whole)])
    steps = labels.grid.steps / (1, 2**levels, 2**levels)
    return Volume(fine[None], Grid.from_steps((1, *fine.shape), steps, labels.grid.to_patient(corner)))


def on_pixels(fine: Volume, grid: Grid) -> Volume:
    """Evolved labels back on the slice's own `grid`: each pixel goes to the region that holds its centre."""
    factor = round(grid.spacing[1] / fine.grid.spacing[1])
    _, row, column = np.ceil(grid.to_index(fine.grid.to_patient((0, 0, 0))) - 0.01).astype(int)
    shape = np.array(fine.grid.shape[1:]) // factor
    shares = [
        cv2.resize((fine.voxels[0] == value).astype(np.float32), shape[::-1], interpolation=cv2.INTER_AREA)
        for value in range(AAP + 1)
    ]
    labels = np.zeros(grid.shape, np.uint8)
    labels[0, row : row + shape[0], column : column + shape[1]] = np.argmax(shares, axis=0)
    return Volume(labels, grid)


def _evolved(
    labels: np.ndarray, finest: np.ndarray, image: np.ndarray, pixel_mm: float, levels: int, chosen: Collection[Pair]
) -> np.ndarray:
    """Evolves at the pixels' size, then at each halving of it. `finest` is the unevolved map at the last size."""
    low, high = np.percentile(image[labels > 0], [2, 98])
    image = (image - float(low)) / max(float(high - low), 1e-6)
    distance = cv2.distanceTransform((~_edge_pixels(labels, chosen)).astype(np.uint8), cv2.DIST_L2, 3)
    for level in range(levels + 1):
        factor = 2**level
        labels, mm = _enlarged(labels, 2) if level else labels, pixel_mm / factor
        enlarged = cv2.resize(image, labels.shape[::-1], interpolation=cv2.INTER_CUBIC)
        movable = (cv2.resize(distance, labels.shape[::-1]) + 0.5) * pixel_mm <= max(REACH_MM, pixel_mm)
        grid = BoundaryGrid.of(labels, enlarged, SIGMA_MM / mm)
        for _ in range(MAX_ITERATIONS):
            edges = np.concatenate(list(grid.sparse(chosen).values()))
            if grid.evolve(edges, movable, MIN_SLOPE_PER_MM * mm) <= SETTLED_SHARE * len(edges):
                break
        labels = grid.labels
    curvature = np.abs(cv2.Laplacian(cv2.GaussianBlur(enlarged, (0, 0), SIGMA_MM / mm), cv2.CV_32F))
    for region in sorted({pair[0] for pair in chosen}):
        _smooth(labels, region, [other for pair in chosen if region in pair for other in pair], curvature, mm)
    return np.where(movable, labels, finest)


def _smooth(labels: np.ndarray, region: int, neighbours: list[int], curvature: np.ndarray, pixel_mm: float) -> None:
    """A moving average along the outline of `region` where it meets `neighbours`, of a width that the image sets."""
    inside = labels == region
    others = np.where(np.isin(labels, neighbours) & ~inside, labels, 0)
    beside = cv2.dilate(others, np.ones((3, 3), np.uint8))
    curves = []
    for outline in cv2.findContours(inside.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        points = outline[:, 0].astype(float)
        pixels = tuple(outline[:, 0, ::-1].T)
        if (chosen := beside[pixels] > 0).any():
            if len(points) * pixel_mm < SPECK_MM:
                continue
            feature = curvature[pixels]
            half = np.interp(feature, (feature[chosen].min(), feature[chosen].max() + 1e-9), HALF_WIDTH_MM) / pixel_mm
            half = np.minimum(half.round().astype(int), len(points) // 8) * chosen
            # An average cuts into a bend. Adding back the average of what it took off keeps a herniation's height.
            once = _averaged(points, half)
            points = once + _averaged(points - once, half)
        curves.append(points)
    smooth = _filled(curves, labels.shape)
    side = 2 * round(REACH_MM / pixel_mm / 2) + 1
    nearest = np.where(beside > 0, beside, cv2.dilate(others, np.ones((side, side), np.uint8)))
    labels[smooth & (others > 0)] = region
    lost = inside & ~smooth & (nearest > 0)
    labels[lost] = nearest[lost]


def _averaged(points: np.ndarray, half: np.ndarray) -> np.ndarray:
    sums = np.cumsum(np.tile(points, (3, 1)), axis=0)
    middle = np.arange(len(points)) + len(points)
    return (sums[middle + half] - sums[middle - half - 1]) / (2 * half + 1)[:, None]


def _filled(curves: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    return cv2.fillPoly(np.zeros(shape, np.uint8), [curve.round().astype(np.int32) for curve in curves], 1) > 0


def _edge_pixels(labels: np.ndarray, chosen: Collection[Pair]) -> np.ndarray:
    """The pixels to either side of the chosen boundaries."""
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    near = {value: cv2.dilate((labels == value).astype(np.uint8), cross) > 0 for pair in chosen for value in pair}
    return np.any([near[one] & near[other] & np.isin(labels, (one, other)) for one, other in chosen], axis=0)


def _box(mask: np.ndarray, margin: np.ndarray) -> tuple[slice, ...]:
    filled = np.argwhere(mask)
    return tuple(map(slice, np.maximum(filled.min(0) - margin, 0), np.minimum(filled.max(0) + margin + 1, mask.shape)))


def _enlarged(labels: np.ndarray, factor: int) -> np.ndarray:
    """Without the stairs that repeating each pixel would leave."""
    shape = (labels.shape[1] * factor, labels.shape[0] * factor)
    enlarged, best = np.zeros((2, *shape[::-1]), np.uint8)
    for value in range(labels.max() + 1):
        share = cv2.resize((labels == value) * np.uint8(255), shape)
        enlarged[share > best] = value
        np.maximum(best, share, out=best)
    return enlarged
