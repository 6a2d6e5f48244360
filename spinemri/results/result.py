"""The one Result that every method gives and every writer takes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from spinemri.anatomy import CANAL
from spinemri.geometry import Grid, Volume
from spinemri.study.series import SourceFrame

Cell = str | float | bool | None  # None is a value that could not be measured.
Row = dict[str, Cell]
CANAL_PREFIX = "canal-"


def level_of(part: str) -> str | None:
    """Of an axial level's part."""
    return part.removeprefix(CANAL_PREFIX) if part.startswith(CANAL_PREFIX) else None


@dataclass(frozen=True)
class Column:
    key: str
    title: str
    kind: type = str
    unit: str = ""
    decimals: int = 1


@dataclass(eq=False)
class Table:
    columns: tuple[Column, ...]
    rows: list[Row]

    def extended(self, column: Column) -> "Table":
        return Table(tuple(dict.fromkeys((*self.columns, column))), self.rows)

    def filled_columns(self, keys: Iterable[str]) -> list[Column]:
        """Those of `keys` that hold a value in some row."""
        columns = {column.key: column for column in self.columns}
        return [columns[key] for key in keys if any(row.get(key) not in (None, "") for row in self.rows)]


@dataclass(eq=False)
class Segmentation:
    labels: Volume  # On the whole voxel grid of the image that it came from.
    segments: dict[str, int]  # Name to label value.
    image: Volume  # The segmented slices, in their usual view. Blank in a stored result, until they are found again.
    sources: Mapping[int, SourceFrame] = field(default_factory=dict)  # For DICOM input, by slice of `labels`.
    image_mean: float | None = None  # Tells the image from others on its grid, once the two have been stored apart.
    corrected: set[str] = field(default_factory=set)  # What a user has changed: segments, landmarks, the numbering.
    whole: Grid | None = None  # Set where `labels` has been cropped: the grid that it had.

    def cropped(self) -> "Segmentation":
        """To the slices of `image`. Whole, the label maps of all slices of a stack take memory by its square."""
        labels = self.on_image().reordered(self.labels.grid.directions)
        return replace(self, labels=Volume(labels.voxels.copy(), labels.grid), whole=self.whole or self.labels.grid)

    def uncropped(self) -> "Segmentation":
        if not self.whole:
            return self
        part = replace(self, labels=Volume(np.zeros(self.whole.shape, np.uint8), self.whole), whole=None)
        part.on_image().voxels[:] = self.on_image().voxels
        return part

    def on_image(self) -> Volume:
        """The part of the labels that lies on `image`, in its view."""
        grid = self.image.grid
        labels = self.labels.reordered(grid.directions)
        first = round(labels.grid.to_index(grid.to_patient((0, 0, 0)))[0])
        return Volume(labels.voxels[first : first + grid.shape[0]], grid)

    def middle_index(self) -> int:
        """Of the mid-sagittal slice of `image`: the fullest, with the canal counted three times."""
        slices, canal = self.on_image().voxels, self.segments.get(CANAL)
        return int(np.argmax([np.count_nonzero(part) + 2 * np.count_nonzero(part == canal) for part in slices]))


def image_mean(image: Volume) -> float:
    return float(image.voxels.mean(dtype=float))


def present_segments(labels: Volume, names: Mapping[str, int]) -> dict[str, int]:
    counts = np.bincount(labels.voxels[labels.voxels > 0], minlength=256)
    return {name: value for name, value in names.items() if counts[value]}


@dataclass(eq=False)
class Result:
    """Each part goes by the stem of its file name, such as `spine` or `canal-L4-L5`. Points are in LPS."""

    segmentations: dict[str, Segmentation] = field(default_factory=dict)
    landmarks: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)
    review: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # Parts that the study does not allow, and why.
    provenance: dict[str, Any] = field(default_factory=dict)

    def crop_levels(self) -> None:
        self.segmentations |= {
            name: part.cropped() for name, part in self.segmentations.items() if level_of(name) and not part.whole
        }
