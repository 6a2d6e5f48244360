from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from spinemri.analysis.selection import Selection
from spinemri.anatomy import CANAL, SPINE_LABELS
from spinemri.geometry import Volume
from spinemri.networks.runner import Models
from spinemri.results.result import Result, Segmentation, image_mean, present_segments
from spinemri.sagittal.disc_planes import DiscPlane
from spinemri.sagittal.segmenter import Spine
from spinemri.study.series import Series, Stack


@dataclass(frozen=True, eq=False)
class Levels:
    """The spine as found on one series, from which the other methods take their names."""

    series: Series
    image: Volume
    spine: Spine
    discs: list[DiscPlane]

    @cached_property
    def canal_line(self) -> np.ndarray | None:
        """The centre of the canal on every fourth row."""
        canal = self.spine.labels.voxels[:, ::4] == SPINE_LABELS[CANAL]
        rows = np.flatnonzero(canal.any((0, 2)))
        points = [np.insert(np.argwhere(canal[:, row]).mean(0), 1, 4 * row) for row in rows]
        return self.spine.labels.grid.to_patient(points) if points else None


@dataclass(frozen=True, eq=False)
class Guidance:
    """What a user has settled already, for the methods to build on. Points are in patient space."""

    spine: Segmentation | None = None  # In place of a search for the levels.
    slices: Mapping[str, tuple[int, np.ndarray]] = field(default_factory=dict)  # These levels alone: series and point.
    centreline: np.ndarray | None = None


@dataclass(eq=False)
class Work:
    """One study's analysis as it goes."""

    selection: Selection
    models: Models
    guidance: Guidance = field(default_factory=Guidance)
    levels: Levels | None = None
    result: Result = field(default_factory=Result)
    numbering_in_doubt: bool = False
    used: dict[Series, list[str]] = field(default_factory=dict)

    def use(self, series: Series, purpose: str) -> None:
        if purpose not in (purposes := self.used.setdefault(series, [])):
            purposes.append(purpose)

    def add_segmentation(
        self, name: str, stack: Stack, image: Volume, labels: Volume, names: Mapping[str, int]
    ) -> None:
        self.result.segmentations[name] = Segmentation(
            stack.as_stored(labels), present_segments(labels, names), image, stack.sources, image_mean(image)
        )
