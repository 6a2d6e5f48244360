"""Slices, each at its own pose, to stacks that are parallel and evenly spaced."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from spinemri.geometry import Grid, unit
from spinemri.study.series import SourceFrame, Stack, check_size

# How far any pixel may lie from where its stack's grid puts it.
POSE_TOLERANCE_MM = 0.25
MAX_MISSING_IN_A_ROW = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class PosedSlice(ABC):
    shape: tuple[int, int]
    position: np.ndarray
    steps: np.ndarray  # Columns: to the next row, to the next column.
    thickness: float

    @cached_property
    def normal(self) -> np.ndarray:
        return unit(np.cross(self.steps[:, 1], self.steps[:, 0]))

    @property
    def source(self) -> SourceFrame | None:
        return None

    @abstractmethod
    def pixels(self) -> np.ndarray | None:
        """None if they cannot be decoded."""


def stacks_of(frames: Sequence[PosedSlice]) -> Iterator[Stack]:
    angles: list[list[PosedSlice]] = []
    for frame in frames:
        if (angle := next((angle for angle in angles if _parallel(angle[0], frame)), None)) is None:
            angles.append(angle := [])
        angle.append(frame)
    gaps: list[float] = []
    for angle in angles:
        normal = angle[0].normal
        angle.sort(key=lambda frame: frame.position @ normal)
        gaps.extend(gap for gap in np.diff([frame.position @ normal for frame in angle]) if gap > 0.1)
    # Missing slices and the spaces between discs only ever widen a gap.
    pitch = sorted(gaps)[(len(gaps) - 1) // 4] if gaps else frames[0].thickness
    for angle in angles:
        yield from map(_stack, _even_runs(angle, pitch))


def _parallel(first: PosedSlice, second: PosedSlice) -> bool:
    drift = np.abs(first.steps - second.steps) @ first.shape
    return first.shape == second.shape and bool(np.linalg.norm(drift) < POSE_TOLERANCE_MM)


def _even_runs(frames: list[PosedSlice], pitch: float) -> Iterator[dict[int, PosedSlice]]:
    """Runs of frames that fit one regular grid, by slice index."""
    run = {0: frames[0]}
    for frame in frames[1:]:
        last = max(run)
        gap = (frame.position - run[last].position) @ frame.normal
        advance = round(gap / pitch)
        longer = run | {last + advance: frame}
        if 1 <= advance <= MAX_MISSING_IN_A_ROW + 1 and abs(gap / pitch - advance) < 0.3 and _fits(longer, pitch):
            run = longer
        else:
            yield run
            run = {0: frame}
    yield run


def _step(run: dict[int, PosedSlice]) -> np.ndarray:
    last = max(run)
    return (run[last].position - run[0].position) / last if last else run[0].normal * run[0].thickness


def _fits(run: dict[int, PosedSlice], pitch: float) -> bool:
    step = _step(run)
    errors = np.array([frame.position for frame in run.values()]) - run[0].position - np.outer(list(run), step)
    return bool(abs(step @ run[0].normal - pitch) < 0.3 * pitch and np.abs(errors).max() < POSE_TOLERANCE_MM)


def _stack(run: dict[int, PosedSlice]) -> Stack:
    first = run[0]
    grid = Grid.from_steps((max(run) + 1, *first.shape), np.column_stack([_step(run), first.steps]), first.position)
    check_size(grid.shape, "a series")
    sources = {index: frame.source for index, frame in run.items() if frame.source}
    return Stack(grid, partial(_pixels, run), grid.directions, set(range(max(run))) - set(run), sources)


def _pixels(run: dict[int, PosedSlice], index: int) -> np.ndarray | None:
    return run[index].pixels()
