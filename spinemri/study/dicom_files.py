"""One DICOM file: the header of each of its frames, and their pixels."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.multival import MultiValue

from spinemri.geometry import unit
from spinemri.study.contrast import SequenceTags

_MR_CLASSES = ("1.2.840.10008.5.1.4.1.1.4", "1.2.840.10008.5.1.4.1.1.4.1", "1.2.840.10008.5.1.4.1.1.4.4")
_CT_CLASSES = ("1.2.840.10008.5.1.4.1.1.2", "1.2.840.10008.5.1.4.1.1.2.1", "1.2.840.10008.5.1.4.1.1.2.2")

warnings.filterwarnings("ignore", module="pydicom")  # Its warnings quote paths and values, names among them.


class DamagedFileError(Exception):
    pass


class PixelFile:
    """Decodes with ITK's GDCM, which has every codec that scanners use, and applies rescaling and MONOCHROME1."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, Lock()

    def frame(self, index: int) -> np.ndarray | None:
        with self._lock:
            return self._frames[index] if index < len(self._frames) else None

    @cached_property
    def _frames(self) -> np.ndarray:
        try:
            if _is_complete(self.path):
                return sitk.GetArrayFromImage(sitk.ReadImage(self.path, imageIO="GDCMImageIO"))
        except RuntimeError:
            pass
        return np.empty(0)


def _is_complete(path: Path) -> bool:
    """GDCM pads truncated pixel data with zeros, so that is checked first."""
    try:
        pixels: Any = pydicom.dcmread(path, force=True, specific_tags=["PixelData"]).get_item("PixelData")
        return pixels.length in (len(pixels.value), 0xFFFFFFFF)
    except Exception:  # pydicom raises errors of many kinds on broken files.
        return False


@dataclass(frozen=True, eq=False)
class Frame:
    file: PixelFile
    index: int
    instance: str
    patient_id: str
    patient_name: str
    study: str
    series: str
    series_number: int | None
    modality: str
    shape: tuple[int, int]
    position: np.ndarray
    steps: np.ndarray  # Columns: to the next row, to the next column.
    thickness: float
    sequence: SequenceTags

    @cached_property
    def normal(self) -> np.ndarray:
        return unit(np.cross(self.steps[:, 1], self.steps[:, 0]))

    def pixels(self) -> np.ndarray | None:
        pixels = self.file.frame(self.index)
        return pixels if pixels is not None and pixels.shape == self.shape else None


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(132)
    return start[128:] == b"DICM" or start[:2] == b"\x08\x00"  # Old files have no preamble.


def read_frames(path: Path) -> list[Frame]:
    """The frames of a DICOM file that are grey images with a pose. Reports and the like have none."""
    try:
        header = pydicom.dcmread(path, stop_before_pixels=True, force=True)
        frames = list(_frames(header, PixelFile(path)))
    except Exception as error:  # pydicom raises errors of many kinds on broken files.
        raise DamagedFileError from error
    if not frames and "Rows" not in header and _storage_class(header) in (*_MR_CLASSES, ""):
        raise DamagedFileError
    return frames


def _storage_class(header: pydicom.Dataset) -> str:
    return str(header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID") or "")


def _frames(header: pydicom.Dataset, file: PixelFile) -> Iterator[Frame]:
    if "Rows" not in header or header.get("SamplesPerPixel", 1) != 1:
        return
    shared = header.get("SharedFunctionalGroupsSequence", [])
    per_frame = header.get("PerFrameFunctionalGroupsSequence") or [pydicom.Dataset()]
    for index, own in enumerate(per_frame):
        tags = _FrameTags(header, [own, *shared])
        position = tags.numbers("ImagePositionPatient", "PlanePositionSequence")
        orientation = tags.numbers("ImageOrientationPatient", "PlaneOrientationSequence")
        spacing = tags.numbers("PixelSpacing", "PixelMeasuresSequence")
        if (len(position), len(orientation), len(spacing)) != (3, 6, 2) or spacing.min() <= 0:
            continue
        if abs(np.linalg.norm(np.cross(orientation[:3], orientation[3:])) - 1) > 0.05:
            continue
        number = tags.number("SeriesNumber")
        yield Frame(
            file,
            index,
            instance=tags.text("SOPInstanceUID"),
            patient_id=tags.text("PatientID"),
            patient_name=tags.text("PatientName").casefold().rstrip("^ "),
            study=tags.text("StudyInstanceUID"),
            series=tags.text("SeriesInstanceUID"),
            series_number=None if number is None else int(number),
            modality=tags.text("Modality").upper() or ("CT" if _storage_class(header) in _CT_CLASSES else ""),
            shape=(header.Rows, header.Columns),
            position=position,
            steps=np.column_stack([unit(orientation[3:]), unit(orientation[:3])]) * spacing,
            thickness=abs(tags.number("SliceThickness", "PixelMeasuresSequence") or 4.0),
            sequence=tags.sequence(),
        )


@dataclass(frozen=True)
class _FrameTags:
    """Looks in an enhanced file's functional groups first, then at the top level."""

    header: pydicom.Dataset
    groups: list[pydicom.Dataset]

    def values(self, keyword: str, macro: str | None = None) -> list[Any]:
        for source in (*(item for group in self.groups if macro for item in group.get(macro, [])), self.header):
            if (value := source.get(keyword)) not in (None, ""):
                return list(value) if isinstance(value, MultiValue | list) else [value]
        return []

    def text(self, keyword: str, macro: str | None = None) -> str:
        return " ".join(map(str, self.values(keyword, macro))).strip()

    def numbers(self, keyword: str, macro: str | None = None) -> np.ndarray:
        try:
            numbers = np.array(self.values(keyword, macro), float)
        except ValueError:  # Anonymisers write words into numeric tags.
            return np.empty(0)
        return numbers[np.isfinite(numbers)]

    def number(self, keyword: str, macro: str | None = None) -> float | None:
        return next(map(float, self.numbers(keyword, macro)), None)

    def sequence(self) -> SequenceTags:
        return SequenceTags(
            repetition_ms=self.number("RepetitionTime", "MRTimingAndRelatedParametersSequence"),
            echo_ms=self.number("EffectiveEchoTime", "MREchoSequence") or self.number("EchoTime"),
            inversion_ms=self.number("InversionTimes", "MRModifierSequence") or self.number("InversionTime"),
            technique=" ".join(
                self.text(keyword, "MRModifierSequence")
                for keyword in ("ScanningSequence", "EchoPulseSequence", "ScanOptions", "SpectrallySelectedSuppression")
            ),
            image_type=self.text("FrameType", "MRImageFrameTypeSequence") or self.text("ImageType"),
            description=self.text("SeriesDescription") or self.text("ProtocolName"),
        )
