"""A study is a set of series; a series is a set of stacks of parallel, evenly spaced slices."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spinemri.errors import InputError
from spinemri.geometry import Grid, Plane, Volume
from spinemri.study.demographics import Demographics
from spinemri.threads import in_threads

MAX_VOXELS = 400_000_000
# Slices this close together can be recut in another plane.
RECUT_SPACING_MM = 3.1


class Contrast(StrEnum):
    T2 = "T2"
    T1 = "T1"
    FAT_SUPPRESSED = "fat-suppressed"
    PD = "PD"


class SourceFrame(NamedTuple):
    """Where a slice is stored as DICOM."""

    path: Path
    frame: int


def check_size(shape: tuple[int, ...], name: str) -> None:
    if np.prod(shape, dtype=float) > MAX_VOXELS:
        raise InputError(f"{name} is over the limit of {MAX_VOXELS // 10**6} million voxels")


@dataclass(eq=False)
class Stack:
    """Slices along the first axis of `grid`, each decoded when it is first needed."""

    grid: Grid
    decode: Callable[[int], np.ndarray | None]  # None for a slice whose file is damaged.
    stored_directions: np.ndarray  # The voxel order of the source, in which results are written.
    missing: set[int] = field(default_factory=set)
    sources: dict[int, SourceFrame] = field(default_factory=dict)
    # By their number, the series that a user has registered to this stack: from its patient space to theirs.
    registered: dict[int, np.ndarray] = field(default_factory=dict)
    _slices: dict[int, np.ndarray] = field(default_factory=dict)

    @classmethod
    def from_volume(cls, volume: Volume) -> "Stack":
        """The slices are across the axis with one voxel, or else the coarsest, or else the shortest."""
        grid = volume.grid
        if min(grid.shape) > 1 and grid.spacing.max() > 1.3 * np.median(grid.spacing):
            across = int(grid.spacing.argmax())
        else:
            extents = (np.array(grid.shape) - 1) * grid.spacing
            across = int((extents - 0.1 * np.abs(grid.directions[0])).argmin())  # A cube is sagittal in any order.
        sliced = volume.reordered(grid.directions[:, [across, *(axis for axis in range(3) if axis != across)]])
        return cls(sliced.grid, sliced.voxels.__getitem__, grid.directions)

    @property
    def plane(self) -> Plane:
        return Plane.with_normal(self.grid.normal)

    @property
    def can_be_recut(self) -> bool:
        return bool(self.grid.spacing[0] <= RECUT_SPACING_MM and self.grid.shape[0] * self.grid.spacing[0] >= 100)

    @property
    def present(self) -> list[int]:
        return [index for index in range(self.grid.shape[0]) if index not in self.missing]

    def slice(self, index: int) -> Volume | None:
        if index not in self._slices and index not in self.missing:
            if (pixels := self.decode(index)) is None:
                self.missing.add(index)
            else:
                self._slices[index] = pixels
        return None if index in self.missing else Volume(self._slices[index][None], self.grid.slice(index))

    def middle_slice(self) -> Volume | None:
        """The readable slice nearest the middle."""
        order = sorted(self.present, key=lambda index: abs(index - self.grid.shape[0] // 2))
        return next(filter(None, map(self.slice, order)), None)

    def volume(self) -> Volume:
        """Every slice. One that is missing is the mean of its nearest neighbours."""
        in_threads(self.slice, [index for index in self.present if index not in self._slices])
        present = np.array(self.present)
        if not present.size:
            raise InputError("every image of the series is damaged or truncated")

        def filled(index: int) -> np.ndarray:
            if index in self._slices:
                return self._slices[index]
            gaps = np.abs(present - index)
            return np.array([self._slices[near] for near in present[gaps == gaps.min()]], np.float32).mean(0)

        return Volume(np.stack([filled(index) for index in range(self.grid.shape[0])]), self.grid)

    def viewed(self, part: Volume, plane: Plane) -> Volume:
        """Slices of this stack in the usual view of `plane`. Where a user overrules the header, they stay as stored."""
        return part.viewed(plane) if self.plane == plane or self.can_be_recut else part

    def as_stored(self, labels: Volume) -> Volume:
        """A label map of some or all of the slices, on the whole grid of the source."""
        part = labels.reordered(self.grid.directions)
        first = round(self.grid.to_index(part.grid.to_patient((0, 0, 0)))[0])
        voxels = np.zeros(self.grid.shape, np.uint8)
        voxels[first : first + len(part.voxels)] = part.voxels
        return Volume(voxels, self.grid).reordered(self.stored_directions)


@dataclass(eq=False)
class Series:
    """Known by a number alone, since descriptions and file names can hold a patient's name."""

    number: int
    stacks: list[Stack]
    plane: Plane | None  # None where the source has no orientation.
    contrast: Contrast | None = None
    contrast_source: str = ""
    localiser: bool = False
    uid: str = ""
    review: list[str] = field(default_factory=list)
    skipped_numbers: int = 0

    @classmethod
    def of(cls, number: int, stacks: list[Stack], contrast: Contrast | None, localiser: bool, uid: str) -> "Series":
        """It may carry one reference image in another plane; a localiser has several planes in earnest."""
        planes = Counter(stack.plane for stack in stacks for _ in stack.present)
        plane, count = planes.most_common(1)[0]
        localiser = localiser or count < 0.75 * planes.total()
        stacks = stacks if localiser else [stack for stack in stacks if stack.plane == plane]
        return cls(number, stacks, plane, contrast, "sequence tags" if contrast else "", localiser, uid)

    def __str__(self) -> str:
        return f"series {self.number}"

    @property
    def main_stack(self) -> Stack:
        return max(self.stacks, key=lambda stack: len(stack.present))

    @property
    def has_bright_csf(self) -> bool:
        return self.contrast in (Contrast.T2, Contrast.FAT_SUPPRESSED)

    @property
    def slice_count(self) -> int:
        return sum(len(stack.present) for stack in self.stacks)

    def faults(self) -> list[str]:
        """Review reasons. A slice that fails to decode is among them only once it has been read."""
        missing = max(sum(len(stack.missing) for stack in self.stacks), self.skipped_numbers)
        gaps = [f"{missing} slice{'s are' if missing > 1 else ' is'} missing or damaged"] if missing else []
        return [f"{self}: {reason}" for reason in (*self.review, *gaps)]


@dataclass(eq=False)
class Study:
    series: list[Series]
    review: list[str] = field(default_factory=list)
    demographics: Demographics = field(default_factory=Demographics)

    def __post_init__(self) -> None:
        """Series keep their own numbers where these tell them apart."""
        if len({series.number for series in self.series} - {0}) < len(self.series):
            for number, series in enumerate(self.series, start=1):
                series.number = number
