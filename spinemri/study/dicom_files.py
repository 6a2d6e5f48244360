"""One DICOM file: the header of each of its frames, and their pixels."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.multival import MultiValue
from pydicom.uid import DeflatedExplicitVRLittleEndian

from spinemri.errors import InputError
from spinemri.geometry import unit
from spinemri.study.contrast import SequenceTags
from spinemri.study.demographics import Demographics
from spinemri.study.series import SourceFrame
from spinemri.study.stacking import PosedSlice

_MR_CLASSES = ("1.2.840.10008.5.1.4.1.1.4", "1.2.840.10008.5.1.4.1.1.4.1", "1.2.840.10008.5.1.4.1.1.4.4")
_UNDEFINED_LENGTH = 0xFFFFFFFF
_CT_CLASSES = ("1.2.840.10008.5.1.4.1.1.2", "1.2.840.10008.5.1.4.1.1.2.1", "1.2.840.10008.5.1.4.1.1.2.2")

warnings.filterwarnings("ignore", module="pydicom")  # Its warnings quote paths and values, names among them.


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
            return sitk.GetArrayFromImage(sitk.ReadImage(self.path, imageIO="GDCMImageIO"))
        except RuntimeError:
            return np.empty(0)


@dataclass(frozen=True, eq=False)
class Frame(PosedSlice):
    file: PixelFile
    index: int
    instance: str
    instance_number: float | None
    patient_id: str
    patient_name: str
    study: str
    series: str
    series_number: int | None
    modality: str
    sequence: SequenceTags

    @property
    def source(self) -> SourceFrame:
        return SourceFrame(self.file.path, self.index)

    def pixels(self) -> np.ndarray | None:
        pixels = self.file.frame(self.index)
        return pixels if pixels is not None and pixels.shape == self.shape else None


def read_frames(path: Path) -> list[Frame] | None:
    """The frames of a DICOM file that are grey images with a pose; reports and the like have none. None if damaged."""
    try:
        header = pydicom.dcmread(path, defer_size="16 KB", force=True)
        if "PixelData" not in header:
            # The cut may fall within the class UID itself.
            return None if any(uid.startswith(_storage_class(header)) for uid in _MR_CLASSES) else []
        return list(_frames(header, PixelFile(path))) if _is_complete(header, path) else None
    except Exception:  # pydicom raises errors of many kinds on broken files.
        return None


def read_demographics(path: Path) -> Demographics:
    """A tag that an anonymiser spoiled counts as missing."""
    tags = {"age": "PatientAge", "sex": "PatientSex", "height": "PatientSize"}
    header, patient = pydicom.dcmread(path, force=True, specific_tags=list(tags.values())), Demographics()
    for name, keyword in tags.items():
        with suppress(InputError, ValueError):
            patient = patient.completed_by(Demographics.parse(**{name: header.get(keyword)}))
    return patient


def read_identity(path: Path) -> dict[str, str]:
    tags = {"Patient": "PatientName", "ID": "PatientID", "Born": "PatientBirthDate", "Study date": "StudyDate"}
    header = pydicom.dcmread(path, force=True, stop_before_pixels=True)
    return {title: str(header[tag].value).replace("^", " ") for title, tag in tags.items() if header.get(tag)}


def _is_complete(header: pydicom.Dataset, path: Path) -> bool:
    """GDCM would pad truncated pixels with zeros. pydicom itself drops compressed ones that do not reach their end."""
    pixels: Any = header.get_item("PixelData", keep_deferred=True)
    deflated = header.file_meta.get("TransferSyntaxUID") == DeflatedExplicitVRLittleEndian
    return deflated or pixels.length == _UNDEFINED_LENGTH or pixels.value_tell + pixels.length <= path.stat().st_size


def _storage_class(header: pydicom.Dataset) -> str:
    return str(header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID") or "")


def _frames(header: pydicom.Dataset, file: PixelFile) -> Iterator[Frame]:
    if "Rows" not in header or header.get("SamplesPerPixel", 1) != 1:
        return
    shared = header.get("SharedFunctionalGroupsSequence", [])
    per_frame = header.get("PerFrameFunctionalGroupsSequence") or [pydicom.Dataset()]
    if int(header.get("NumberOfFrames") or 1) > len(per_frame):  # A film, with one pose for all its frames.
        return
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
            instance_number=tags.number("InstanceNumber"),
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
