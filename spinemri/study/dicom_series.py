"""DICOM frames to series of stacks, each slice at its true pose."""

from collections.abc import Callable, Hashable, Iterable, Sequence

import numpy as np

from spinemri.errors import InputError
from spinemri.study.dicom_files import Frame
from spinemri.study.series import Series
from spinemri.study.stacking import MAX_MISSING_IN_A_ROW, stacks_of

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
    tags, number = distinct[len(distinct) // 2].sequence, frames[0].series_number or 0
    series = Series.of(number, list(stacks_of(distinct)), tags.contrast, tags.is_localiser, frames[0].series)
    series.skipped_numbers = skipped_numbers
    if len(distinct) < len(frames):
        series.review.append("some positions have several images, of which the first was used")
    return series
