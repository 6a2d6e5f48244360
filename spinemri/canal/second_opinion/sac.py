"""The sac's contour on one axial slice."""

from dataclasses import dataclass, fields

import cv2
import numpy as np

from spinemri.canal.bias import bias_corrected
from spinemri.canal.regions import PIXEL_MM
from spinemri.canal.second_opinion.detector import detect
from spinemri.canal.second_opinion.trees import CROP, Cascade, cut, matched
from spinemri.geometry import Grid, Volume
from spinemri.networks.runner import Model
from spinemri.networks.window import Window, antialiased

FRAME = (256, 256)
REACH_MM = 18.0


@dataclass(frozen=True, eq=False)
class SacContour:
    pixels: np.ndarray  # (row, column) on the slice.
    grid: Grid

    @property
    def area_mm2(self) -> float:
        return float(cv2.contourArea(self.pixels.astype(np.float32)) * self.grid.spacing[1:].prod())

    @property
    def centre(self) -> np.ndarray:
        return self.grid.to_patient((0, *self.pixels.mean(0)))

    def mask(self) -> np.ndarray:
        # A filled polygon includes every pixel that its edge touches, so it is drawn finer and then sampled.
        mask = np.zeros(self.grid.shape[1:], bool)
        low, high = np.clip([self.pixels.min(0) - 1, self.pixels.max(0) + 2], 0, mask.shape).astype(int)
        if (low < high).all():
            corners = (5 * (self.pixels - low)[:, ::-1] + 2).round().astype(np.int32)
            fine = cv2.fillPoly(np.zeros(5 * (high - low), np.uint8), [corners], 1)
            mask[tuple(map(slice, low, high))] = fine[2::5, 2::5]
        return mask


def find_sac(image: Volume, is_t1: bool, model: Model, near: np.ndarray | None = None) -> SacContour | None:
    """`image` is one slice in the axial view; `near`, a patient point in or beside the canal."""
    arrays = {name.split(".")[1]: array for name, array in model.arrays.items() if name.startswith("T1") == is_t1}
    spacing = image.grid.spacing[1:]
    middle = image.grid.to_index(image.grid.centre if near is None else near)[1:]
    window = Window(np.floor(middle + 1e-3) + 0.5, spacing, FRAME, PIXEL_MM)
    source = antialiased(image.voxels[0], spacing, PIXEL_MM)
    frame = normalised(window.resample(source - source.min()))
    reach = np.inf if near is None else REACH_MM / PIXEL_MM
    if (centre := detect(frame, arrays["weights"], arrays["biases"], reach)) is None:
        return None
    cascade = Cascade(**{field.name: arrays[field.name] for field in fields(Cascade)})
    crop = matched(cut(frame, centre), arrays["template"])
    # The mean with the mirror image favours neither side.
    mirrored = cascade.fit(np.ascontiguousarray(crop[:, ::-1])) * (1, -1) + (0, CROP - 1)
    contour = (cascade.fit(crop) + np.roll(mirrored[::-1], 1, axis=0)) / 2
    return SacContour(window.to_slice(contour + centre - (CROP - 1) / 2), image.grid)


def normalised(frame: np.ndarray) -> np.ndarray:
    """Without bias, and from 0 to about 1."""
    frame = bias_corrected(np.maximum(frame, 0))
    return frame / max(float(np.percentile(frame[::3, ::3], 99)), 1e-12)
