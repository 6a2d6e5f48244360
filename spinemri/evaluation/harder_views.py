"""Outlined scans made harder: coarse, cut short, bent sideways, or with one more lumbar vertebra."""

from collections.abc import Callable, Sequence
from itertools import product

import cv2
import numpy as np
from scipy import ndimage

from spinemri.anatomy import SPINE_LABELS
from spinemri.datasets.manifest import Scan
from spinemri.datasets.sagittal_labels import true_levels
from spinemri.evaluation.metrics import Figures, dice
from spinemri.evaluation.sagittal import covered_by_own_names
from spinemri.geometry import Grid, Volume
from spinemri.networks.runner import Models
from spinemri.sagittal.prediction import NoSpineError
from spinemri.sagittal.segmenter import segment_spine

COARSE_MM = 2.2
COBB_DEGREES, CURVE_MM = 40.0, 300.0
View = tuple[Volume, np.ndarray]  # An image, and its true levels.


def coarse(image: Volume, truth: np.ndarray) -> View:
    scale = image.grid.spacing[1] / COARSE_MM
    pixels, levels = (
        cv2.resize(part[0], None, fx=scale, fy=scale, interpolation=how)[None]
        for part, how in ((image.voxels, cv2.INTER_AREA), (truth, cv2.INTER_NEAREST_EXACT))
    )
    return Volume(pixels, Grid.from_steps(pixels.shape, image.grid.steps / (1, scale, scale))), levels


def without_sacrum(image: Volume, truth: np.ndarray) -> View:
    return _rearranged(image, truth, lambda part: part[:, : _centre(truth, "L4")[0]])


def from_l3_down(image: Volume, truth: np.ndarray) -> View:
    return _rearranged(image, truth, lambda part: part[:, _centre(truth, "L2")[0] :], first="L3")


def with_six_lumbar(image: Volume, truth: np.ndarray) -> View:
    """The stretch from the middle of L1 to the middle of L2 is there twice. Counted from the sacrum, L1 is T12."""
    upper, lower = _centre(truth, "L1"), _centre(truth, "L2")

    def doubled(part: np.ndarray) -> np.ndarray:
        return np.hstack([np.roll(part[:, : lower[0]], upper[1] - lower[1], 2), part[:, upper[0] :]])

    below = truth * (np.arange(truth.shape[1]) >= lower[0])[:, None]
    return _rearranged(image, below, doubled, first="L3")


def scoliotic(image: Volume, truth: np.ndarray) -> View:
    """A whole volume in one sideways curve, with its apex at L2. The vertebrae tilt, but do not turn."""
    spacing, apex = image.grid.spacing, np.argwhere(truth == SPINE_LABELS["L2"]).mean(0)
    across, down = (np.moveaxis(np.indices(truth.shape[:2]), 0, -1) - apex[:2]).transpose(2, 0, 1) * spacing[
        :2, None, None
    ]
    steepest, phase = np.tan(np.radians(COBB_DEGREES / 2)), 2 * np.pi * np.clip(down / CURVE_MM, -0.5, 0.5)
    across, tilt = across - steepest * CURVE_MM / (2 * np.pi) * np.cos(phase), np.arctan(steepest * np.sin(phase))
    source = [apex[0] + across * np.cos(tilt) / spacing[0], apex[1] + (down - across * np.sin(tilt)) / spacing[1]]
    pixels, levels = (
        np.dstack([ndimage.map_coordinates(plane, source, order=order) for plane in np.moveaxis(part, 2, 0)])
        for part, order in ((image.voxels, 1), (truth, 0))
    )
    return Volume(pixels, image.grid), levels


def _centre(truth: np.ndarray, level: str) -> np.ndarray:
    return np.argwhere(truth[0] == SPINE_LABELS[level]).mean(0).astype(int)


def _rearranged(
    image: Volume, truth: np.ndarray, change: Callable[[np.ndarray], np.ndarray], first: str = "T9"
) -> View:
    pixels = change(image.voxels)
    return Volume(pixels, Grid(pixels.shape, image.grid.affine)), change(truth * (truth >= SPINE_LABELS[first]))


SLICE_VIEWS = {
    "Pixels of 2.2 mm": coarse,
    "Cut off above L3": from_l3_down,
    "Cut off at L4": without_sacrum,
    "One lumbar vertebra added": with_six_lumbar,
}
VOLUME_VIEWS = {"Scoliosis of 40 degrees": scoliotic}


def harder_view_figures(scans: Sequence[Scan], models: Models) -> Figures:
    slices = [scan for scan in scans if scan.dataset == "sudirman-sagittal" and scan.contrast == "T2"]
    volumes = [scan for scan in scans if scan.dataset in ("chu", "myosegmentum")]
    figures = Figures()
    for scan, (title, view) in (*product(slices, SLICE_VIEWS.items()), *product(volumes, VOLUME_VIEWS.items())):
        image, truth = view(scan.image(), true_levels(scan))
        try:
            spine = segment_spine(image, models["sagittal"], second=models.second_reader)
            labels, marked = spine.labels.voxels, bool(spine.review)
        except NoSpineError:
            labels, marked = np.zeros_like(truth), True
        right = covered_by_own_names(truth, labels)
        figures.add_share(f"{title}: named right", scan.patient, right)
        figures.add_share(f"{title}: marked or refused", scan.patient, marked)
        figures.add_share(f"{title}: wrong and not marked", scan.patient, not (right or marked))
        for value in np.unique(truth[truth > 0]) if title in VOLUME_VIEWS else ():
            figures.add(f"{title}: body Dice by name", scan.patient, dice(labels == value, truth == value))
    return figures
