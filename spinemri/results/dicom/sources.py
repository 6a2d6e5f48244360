"""The headers of the images that a segmentation was drawn on, in the form that highdicom takes."""

from collections.abc import Sequence
from pathlib import Path

import pydicom
from pydicom import Dataset

from spinemri.errors import InputError
from spinemri.study.series import SourceFrame

_NEEDED = ("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID", "FrameOfReferenceUID")
# DICOM lets these be empty, and anonymisers delete them.
_PATIENT = ("PatientID", "PatientName", "PatientBirthDate", "PatientSex")
_STUDY = ("AccessionNumber", "StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName", "SliceThickness")


def source_headers(frames: Sequence[SourceFrame]) -> list[Dataset]:
    """For frames of one stack: a header for each, or one multi-frame header cut down to them, in their order."""
    headers = [_read(path) for path in dict.fromkeys(frame.path for frame in frames)]
    first = headers[0]
    if "PerFrameFunctionalGroupsSequence" in first:
        if len(headers) > 1:
            raise InputError("DICOM cannot be written for a stack that is spread over several multi-frame files")
        _keep_frames(first, [frame.frame for frame in frames])
    for header in headers[1:]:
        # highdicom wants these equal to the last digit, where a stack allows for rounding.
        for keyword in ("ImageOrientationPatient", "PixelSpacing", "FrameOfReferenceUID"):
            header[keyword] = first[keyword]
    return headers


def _read(path: Path) -> Dataset:
    header = pydicom.dcmread(path, force=True, stop_before_pixels=True)
    if missing := [keyword for keyword in _NEEDED if not header.get(keyword)]:
        raise InputError(f"DICOM cannot be written: the images have no {' or '.join(missing)} for it to refer to")
    for keyword in _PATIENT + _STUDY:
        header.setdefault(keyword)
    return header


def _keep_frames(header: Dataset, indices: list[int]) -> None:
    """The other frames may lie at other angles, which highdicom refuses."""
    kept = [header.PerFrameFunctionalGroupsSequence[index] for index in indices]
    shared = (header.get("SharedFunctionalGroupsSequence") or [Dataset()])[0]
    for macro in ("PlaneOrientationSequence", "PixelMeasuresSequence"):
        for group in kept:
            if macro in group:
                shared[macro] = group.pop(macro)
    header.PerFrameFunctionalGroupsSequence, header.SharedFunctionalGroupsSequence = kept, [shared]
    header.NumberOfFrames = len(kept)
