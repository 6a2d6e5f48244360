"""Writes the DICOM objects. Like the images that they refer to, they name the patient."""

import warnings
from pathlib import Path

from pydicom import Dataset

from spinemri.errors import InputError
from spinemri.results.dicom.measurements import measurement_report
from spinemri.results.dicom.segmentation import segmentation_object
from spinemri.results.result import Result

FIRST_SERIES_NUMBER = 9000
MEASUREMENTS = "measurements.sr.dcm"

warnings.filterwarnings("ignore", module="highdicom")  # Its warnings quote the patient's name.


def write_dicom(result: Result, folder: Path) -> None:
    """A slice that was recut from a 3D volume is no DICOM image, and gets no object."""
    segmentations: dict[str, Dataset] = {}
    images: dict[str, Dataset] = {}
    for number, (name, part) in enumerate(result.segmentations.items(), start=FIRST_SERIES_NUMBER + 1):
        if any(part.labels.voxels[index].any() for index in part.sources):
            segmentations[name], headers = segmentation_object(name, part, number)
            _save(segmentations[name], headers[0], folder / f"{name}.seg.dcm")
            images |= {header.SOPInstanceUID: header for header in headers}
    if not segmentations:
        raise InputError("DICOM can be written only for DICOM input")
    if report := measurement_report(result, segmentations, list(images.values()), FIRST_SERIES_NUMBER):
        _save(report, next(iter(images.values())), folder / MEASUREMENTS)


def _save(dataset: Dataset, source: Dataset, path: Path) -> None:
    """The highdicom in Slicer 5.12 copies the patient's name without its character set."""
    if character_set := source.get("SpecificCharacterSet"):
        dataset.SpecificCharacterSet = character_set
    dataset.save_as(path)
