"""The one Result that every method gives and every writer takes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spinemri.geometry import Volume
from spinemri.study.series import SourceFrame

Cell = str | float | bool | None  # None is a value that could not be measured.
Row = dict[str, Cell]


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

    def filled_columns(self, keys: Iterable[str]) -> list[Column]:
        """Those of `keys` that hold a value in some row."""
        columns = {column.key: column for column in self.columns}
        return [columns[key] for key in keys if any(row.get(key) not in (None, "") for row in self.rows)]


@dataclass(eq=False)
class Segmentation:
    labels: Volume  # On the whole voxel grid of the image that it came from.
    segments: dict[str, int]  # Name to label value.
    image: Volume  # The segmented slices, in their usual view.
    sources: Mapping[int, SourceFrame] = field(default_factory=dict)  # For DICOM input, by slice of `labels`.
    corrected: set[str] = field(default_factory=set)  # The segments that a user has edited.


@dataclass(eq=False)
class Result:
    """Each part goes by the stem of its file name, such as `spine` or `canal-L4-L5`. Points are in LPS."""

    segmentations: dict[str, Segmentation] = field(default_factory=dict)
    landmarks: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)
    review: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # Parts that the study does not allow, and why.
    provenance: dict[str, Any] = field(default_factory=dict)
