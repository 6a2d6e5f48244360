"""DICOM frames to series of stacks, each slice at its true pose."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

import numpy as np

from spinemri.errors import InputError
from spinemri.geometry import Grid
from spinemri.study.dicom_files import Frame
from spinemri.study.series import Series, SourceFrame, Stack, check_size

# How far any pixel may lie from where its stack's grid puts it.
POSE_TOLERANCE_MM = 0.25
MAX_MISSING_IN_A_ROW = 3
_MR_OR_UNSTATED = ("MR", "OT", "")


def series_from_frames(frames: Sequence[Frame]) -> list[Series]:
    _check_one_study(frames)
    mri = [frame for frame in frames if frame.modality in _MR_OR_UNSTATED]
    if frames and not mri:
        kinds = ", ".join(sorted({frame.modality for frame in frames}))
        raise InputError(f"the images are {kinds}, not MRI")
    groups = sorted(_grouped(mri, _series_key), key=lambda group: (group[0].series_number or 0, group[0].series))
    return [_series(part, _skipped_numbers(group)) for group in groups for part in _split_echoes(group)]


def _skipped_numbers(frames: list[Frame]) -> int:
    """Gaps in otherwise consecutive image numbers. They alone show a slice missing from the end of a stack."""
    steps = np.diff(sorted({frame.instance_number for frame in frames if frame.instance_number is not None}))
    return int((steps[steps <= MAX_MISSING_IN_A_ROW + 1] - 1).sum()) if steps.size and np.median(steps) == 1 else 0


def _check_one_study(frames: Sequence[Frame]) -> None:
    def kinds(attribute: str) -> int:
        return len({getattr(frame, attribute) for frame in frames} - {""})

    if (patients := max(kinds("patient_id"), kinds("patient_name"))) > 1:
        raise InputError(f"the input holds images of {patients} patients: give one study at a time")
    if (studies := kinds("study")) > 1:
        raise InputError(f"the input holds {studies} studies: give one study at a time")


def _grouped(frames: Iterable[Frame], key: Callable[[Frame], Hashable]) -> list[list[Frame]]:
    groups: dict[Hashable, list[Frame]] = {}
    for frame in frames:
        groups.setdefault(key(frame), []).append(frame)
    return list(groups.values())


def _series_key(frame: Frame) -> Hashable:
    if frame.series or frame.series_number:
        return frame.series, frame.series_number
    return frame.file.path.parent, frame.sequence, frame.shape, *np.linalg.norm(frame.steps, axis=0).round(3)


def _pose_key(frame: Frame) -> Hashable:
    return *frame.position.round(1), *frame.normal.round(2)


def _split_echoes(frames: list[Frame]) -> list[list[Frame]]:
    """Echoes and Dixon images share a series and their positions. Copies of one file count once."""
    frames = [copies[0] for copies in _grouped(frames, lambda f: (f.instance, f.index, f.sequence, _pose_key(f)))]
    if len(_grouped(frames, _pose_key)) == len(frames):
        return [frames]
    return _grouped(frames, lambda frame: (frame.sequence.echo_ms, frame.sequence.image_type))


def _series(frames: list[Frame], skipped_numbers: int) -> Series:
    distinct = [repeats[0] for repeats in _grouped(frames, _pose_key)]
    stacks = list(_stacks(distinct))
    planes = Counter(stack.plane for stack in stacks for _ in stack.present)
    plane, count = planes.most_common(1)[0]
    tags = distinct[len(distinct) // 2].sequence
    # A series may carry one reference image in another plane; a localiser has several planes in earnest.
    localiser = tags.is_localiser or count < 0.75 * len(distinct)
    return Series(
        frames[0].series_number or 0,
        stacks if localiser else [stack for stack in stacks if stack.plane == plane],
        plane,
        tags.contrast,
        "sequence tags" if tags.contrast else "",
        localiser,
        frames[0].series,
        ["some positions have several images, of which the first was used"] if len(distinct) < len(frames) else [],
        skipped_numbers,
    )


def _stacks(frames: list[Frame]) -> Iterator[Stack]:
    angles: list[list[Frame]] = []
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


def _parallel(first: Frame, second: Frame) -> bool:
    drift = np.abs(first.steps - second.steps) @ first.shape
    return first.shape == second.shape and bool(np.linalg.norm(drift) < POSE_TOLERANCE_MM)


def _even_runs(frames: list[Frame], pitch: float) -> Iterator[dict[int, Frame]]:
    """Runs of frames that fit one regular grid, by slice index."""
    run = {0: frames[0]}
    for frame in frames[1:]:
        last = max(run)
        gap = (frame.position - run[last].position) @ frame.normal
        advance = round(gap / pitch)
        longer = run | {last + advance: frame}
        if 1 <= advance <= MAX_MISSING_IN_A_ROW + 1 and _fits(longer, pitch):
            run = longer
        else:
            yield run
            run = {0: frame}
    yield run


def _step(run: dict[int, Frame]) -> np.ndarray:
    last = max(run)
    return (run[last].position - run[0].position) / last if last else run[0].normal * run[0].thickness


def _fits(run: dict[int, Frame], pitch: float) -> bool:
    step = _step(run)
    errors = np.array([frame.position for frame in run.values()]) - run[0].position - np.outer(list(run), step)
    return bool(abs(step @ run[0].normal - pitch) < 0.3 * pitch and np.abs(errors).max() < POSE_TOLERANCE_MM)


def _stack(run: dict[int, Frame]) -> Stack:
    first = run[0]
    grid = Grid.from_steps((max(run) + 1, *first.shape), np.column_stack([_step(run), first.steps]), first.position)
    check_size(grid.shape, "a series")
    sources = {index: SourceFrame(frame.file.path, frame.index) for index, frame in run.items()}
    return Stack(grid, lambda index: run[index].pixels(), grid.directions, set(range(max(run))) - set(run), sources)
