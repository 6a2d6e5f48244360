"""Which axial slices to measure on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spinemri.geometry import Plane, Volume
from spinemri.sagittal.disc_planes import DiscPlane
from spinemri.study.series import Contrast, Series, Stack

MAX_OFFSET_MM = 5.0  # Further from mid-height than this, a slice misses the disc.
MAX_TILT_DEGREES = 45.0
SAME_POSITION_MM, SAME_ANGLE_DEGREES = 1.5, 3.0
# What a tilted slice or a less clear contrast costs, as millimetres of offset.
MM_PER_DEGREE, RECUT_COST_MM = 0.2, 4.0
CONTRAST_COST_MM = {Contrast.T2: 0.0, Contrast.T1: 1.0, Contrast.PD: 2.5, Contrast.FAT_SUPPRESSED: 3.0, None: 3.0}


@dataclass(frozen=True, eq=False)
class AxialSlice:
    series: Series
    stack: Stack
    index: int
    recut: bool = False  # From a 3D volume, along a disc.

    @cached_property
    def centre(self) -> np.ndarray:
        return self.stack.grid.slice(self.index).centre

    def image(self) -> Volume | None:
        """None if its file is damaged."""
        image = self.stack.slice(self.index)
        return image and self.stack.viewed(image, Plane.AXIAL)

    def offset_from(self, point: np.ndarray) -> float:
        return abs(float((point - self.centre) @ self.stack.grid.normal))

    def tilt_from(self, normal: np.ndarray) -> float:
        return float(np.degrees(np.arccos(min(abs(normal @ self.stack.grid.normal), 1))))

    def shows(self, point: np.ndarray) -> bool:
        pixel = self.stack.grid.to_index(point)[1:]
        return bool(np.all((pixel >= 0) & (pixel < self.stack.grid.shape[1:])))

    def contains(self, point: np.ndarray) -> bool:
        return self.offset_from(point) <= self.stack.grid.spacing[0] / 2 and self.shows(point)

    def pairs_with(self, other: "AxialSlice") -> bool:
        return (
            other.series is not self.series
            and self.offset_from(other.centre) <= SAME_POSITION_MM
            and self.tilt_from(other.stack.grid.normal) <= SAME_ANGLE_DEGREES
            and self.shows(other.centre)
        )


def axial_slices(series: Iterable[Series]) -> list[AxialSlice]:
    """The clearest contrast first."""
    ranked = sorted(series, key=lambda item: CONTRAST_COST_MM[item.contrast])
    return [AxialSlice(item, stack, index) for item in ranked for stack in item.stacks for index in stack.present]


def slice_through(disc: DiscPlane, slices: Sequence[AxialSlice]) -> AxialSlice | None:
    """The readable slice nearest the disc's mid-height where it meets the canal; None if the disc is not covered."""

    def cost(item: AxialSlice) -> float:
        tilt = item.tilt_from(disc.normal)
        quality = CONTRAST_COST_MM[item.series.contrast] + RECUT_COST_MM * item.recut
        return item.offset_from(disc.back) + MM_PER_DEGREE * tilt + quality

    covering = [
        item
        for item in slices
        if item.offset_from(disc.back) <= MAX_OFFSET_MM
        and item.tilt_from(disc.normal) <= MAX_TILT_DEGREES
        and item.shows(disc.back)
    ]
    return next((item for item in sorted(covering, key=cost) if item.image()), None)


def partner_of(chosen: AxialSlice, slices: Sequence[AxialSlice]) -> AxialSlice | None:
    """The slice at the same position in another contrast."""
    others = (item for item in slices if item.series.contrast != chosen.series.contrast)
    return next((item for item in others if chosen.pairs_with(item) and item.image()), None)


def every_position(slices: Sequence[AxialSlice]) -> list[AxialSlice]:
    """One slice for each position, in the clearest contrast that covers it, from head to foot."""
    kept: list[AxialSlice] = []
    for item in slices:
        if not any(other.series is not item.series and other.contains(item.centre) for other in kept):
            kept.append(item)
    return sorted(kept, key=lambda item: -item.centre[2])
