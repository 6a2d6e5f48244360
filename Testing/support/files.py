"""Writes volumes as the files that users have."""

import copy
import csv

import numpy as np
import SimpleITK as sitk
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import EnhancedMRImageStorage, ExplicitVRLittleEndian, MRImageStorage, generate_uid

from spinemri.study.volume_file import itk_image

STUDY_UID = generate_uid(entropy_srcs=["study"])
T1 = {"RepetitionTime": 500, "EchoTime": 12}
T2 = {"RepetitionTime": 3500, "EchoTime": 100}


def write_volume(volume, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    sitk.WriteImage(itk_image(volume), path)
    return path


def read_table(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def dicom_series(stacks, number, **tags):
    """One dataset for each slice of each volume in `stacks`."""
    series_uid, datasets = generate_uid(), []
    for stack in stacks:
        for index, pixels in enumerate(stack.voxels):
            dataset = Dataset()
            dataset.file_meta = FileMetaDataset()
            dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
            dataset.update({
                "SOPClassUID": MRImageStorage,
                "SOPInstanceUID": generate_uid(),
                "Modality": "MR",
                "PatientName": "Doe^Jane",
                "PatientID": "4711",
                "StudyInstanceUID": STUDY_UID,
                "SeriesInstanceUID": series_uid,
                "SeriesNumber": number,
                "FrameOfReferenceUID": "1.2.3.4",
                "ImagePositionPatient": stack.grid.to_patient((index, 0, 0)).round(5).tolist(),
                "ImageOrientationPatient": stack.grid.directions[:, [2, 1]].T.ravel().round(7).tolist(),
                "PixelSpacing": stack.grid.spacing[1:].round(7).tolist(),
                "SliceThickness": 4,
                **tags,
            })  # fmt: skip
            dataset.set_pixel_data(np.ascontiguousarray(pixels), "MONOCHROME2", 8 * pixels.itemsize)
            datasets.append(dataset)
    return datasets


def enhanced(datasets):
    """The same series as one enhanced multi-frame object."""

    def group(**macros):
        item = Dataset()
        for macro, tags in macros.items():
            setattr(item, macro, [Dataset()])
            item[macro][0].update(tags)
        return item

    whole = copy.deepcopy(datasets[0])
    whole.SOPClassUID = EnhancedMRImageStorage
    whole.set_pixel_data(np.stack([dataset.pixel_array for dataset in datasets]), "MONOCHROME2", 16)
    whole.SharedFunctionalGroupsSequence = [
        group(
            PixelMeasuresSequence={"PixelSpacing": whole.PixelSpacing, "SliceThickness": 4},
            MRTimingAndRelatedParametersSequence={"RepetitionTime": whole.RepetitionTime},
        )
    ]
    whole.PerFrameFunctionalGroupsSequence = [
        group(
            PlanePositionSequence={"ImagePositionPatient": dataset.ImagePositionPatient},
            PlaneOrientationSequence={"ImageOrientationPatient": dataset.ImageOrientationPatient},
            MREchoSequence={"EffectiveEchoTime": float(dataset.EchoTime)},
        )
        for dataset in datasets
    ]
    strip([whole], "ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "RepetitionTime", "EchoTime")
    return [whole]


def strip(datasets, *keywords):
    for dataset in datasets:
        for keyword in keywords:
            dataset.pop(keyword, None)
    return datasets


def save(datasets, folder):
    """Under names that have no extension and say nothing of the order."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / dataset.SOPInstanceUID[-12:].replace(".", "") for dataset in datasets]
    for dataset, path in zip(datasets, paths, strict=True):
        dataset.save_as(path, enforce_file_format=True)
    return paths


def truncate(path, share):
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * share)])
    return path
