"""Trains the second opinion: a detector and a cascade for T1, and the same for every other contrast."""

import logging
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
from numpy.random import Generator

from spinemri.anatomy import SAC
from spinemri.canal.regions import WINDOW
from spinemri.canal.second_opinion.sac import FRAME, normalised
from spinemri.canal.second_opinion.trees import CROP, QUANTILES, cut, matched
from spinemri.datasets.manifest import Scan
from spinemri.training.axial_data import AxialWindows
from spinemri.training.sac_detector import train_detector
from spinemri.training.sac_trees import sac_contour, train_cascade

log = logging.getLogger(__name__)

FRAMES_PER_TREE, CROPS_PER_TREE = 2, 14  # The samples grow with the length of the run.
DETECTION_ERROR_PIXELS = 1.8
# Shallow trees cannot tell a small bright sac in fat from a large one, and would shrink every sac on T2.
SMALL_SAC_CHANCE = {"T1": 0.15, "T2": 0.03}


def train_sac_model(scans: Sequence[Scan], trees: int, seed: int) -> dict[str, np.ndarray]:
    """`trees` is for each stage of a cascade."""
    rng, windows = np.random.default_rng(seed), AxialWindows(scans)
    arrays: dict[str, np.ndarray] = {}
    for contrast in ("T1", "T2"):
        frames = [_example(rng, windows, contrast, FRAME) for _ in range(FRAMES_PER_TREE * trees)]
        parts = train_detector(rng, [(normalised(image), contour.mean(0)) for image, contour in frames])
        log.info("trained the %s detector", contrast)
        examples = [_cropped(rng, *_example(rng, windows, contrast, WINDOW)) for _ in range(CROPS_PER_TREE * trees)]
        quantiles = np.mean([np.percentile(crop / crop.max(), QUANTILES) for crop, _ in examples], axis=0)
        template = parts["template"] = (quantiles - quantiles[0]) / np.ptp(quantiles)
        crops = np.stack([matched(crop, template) for crop, _ in examples])
        parts |= asdict(train_cascade(rng, crops, np.stack([contour for _, contour in examples]), trees))
        log.info("trained the %s trees", contrast)
        arrays |= {f"{contrast}.{name}": array for name, array in parts.items()}
    return arrays


def _example(
    rng: Generator, windows: AxialWindows, contrast: str, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    while True:
        window = windows.draw(rng, shape, SMALL_SAC_CHANCE[contrast])
        inside = np.argwhere(window.regions[SAC] > 0.5)
        if len(inside) > 20 and np.all(np.abs(inside.mean(0) - np.array(shape) / 2) < (np.array(shape) - CROP) / 2):
            image = window.as_t1(rng) if contrast == "T1" else window.as_t2(rng)
            return image, sac_contour(window.regions[SAC])


def _cropped(rng: Generator, image: np.ndarray, contour: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centre = contour.mean(0) + rng.normal(0, DETECTION_ERROR_PIXELS, 2)
    return cut(image, centre), contour - centre + (CROP - 1) / 2
