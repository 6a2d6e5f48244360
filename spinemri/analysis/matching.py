"""Finds, in a study, the image that a stored segmentation was drawn on. Results hold no pixels and no paths."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from spinemri.canal.without_axial import cut_on, is_3d
from spinemri.geometry import Grid, Volume
from spinemri.results.result import image_mean
from spinemri.study.series import Series, Stack

SAME_PLACE_MM = 0.6  # Two readers of one series may each round its poses.


@dataclass(frozen=True, eq=False)
class FoundImage:
    series: Series
    stack: Stack
    image: Volume
    recut: bool = False


def find_image(view: Grid, mean: float | None, candidates: Sequence[Series]) -> FoundImage | None:
    """The first image on the grid `view` that has this mean signal, if one is given."""
    for found in _images_on(view, candidates):
        if mean is None or math.isclose(image_mean(found.image), mean, rel_tol=1e-4, abs_tol=1e-9):
            return found
    return None


def _images_on(view: Grid, candidates: Sequence[Series]) -> Iterator[FoundImage]:
    corners = np.array(list(product(*((0, size - 1) for size in view.shape))))
    for series in candidates:
        for stack in series.stacks:
            grid = Volume.blank(stack.grid).reordered(view.directions).grid
            first = round(grid.to_index(view.to_patient((0, 0, 0)))[0])
            fits = grid.shape[1:] == view.shape[1:] and 0 <= first <= grid.shape[0] - view.shape[0]
            gaps = grid.to_patient(corners + np.array([first, 0, 0])) - view.to_patient(corners)
            if fits and np.abs(gaps).max() < SAME_PLACE_MM:
                single = view.shape[0] == 1 and abs(view.normal @ stack.grid.normal) > 0.99
                if single and (image := stack.slice(round(stack.grid.to_index(view.centre)[0]))):
                    voxels = image.reordered(view.directions).voxels
                else:
                    voxels = stack.volume().reordered(view.directions).voxels[first : first + view.shape[0]]
                yield FoundImage(series, stack, Volume(voxels, view))
    for series in filter(is_3d, candidates if view.shape[0] == 1 else ()):
        yield FoundImage(series, series.main_stack, cut_on(view, series.main_stack.volume()), recut=True)
