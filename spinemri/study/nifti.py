"""Faults of single-file NIfTI that ITK passes over in silence."""

import gzip
import struct
from io import BufferedIOBase
from itertools import product
from pathlib import Path

import numpy as np
import SimpleITK as sitk

SAME_GEOMETRY_MM = 1.0
_QFAC_OFFSET, _MINUS_ONE = 76, (struct.pack("<f", -1), struct.pack(">f", -1))


def is_nifti(header: sitk.ImageFileReader | sitk.Image) -> bool:
    return header.HasMetaDataKey("nifti_type") and header.GetMetaData("nifti_type") == "1"


def byte_count(reader: sitk.ImageFileReader) -> int:
    start = int(float(reader.GetMetaData("vox_offset")))
    return start + int(np.prod(reader.GetSize())) * int(reader.GetMetaData("bitpix")) // 8


def check_complete(path: Path, needed: int) -> None:
    """ITK makes up the rest of a truncated file."""
    with _opened(path) as file:
        file.seek(needed - 1)
        if not file.read(2):
            raise EOFError


def geometry_doubts(path: Path, image: sitk.Image) -> list[str]:
    """A file may have a qform and an sform. Where they differ, programs differ on which to believe."""

    def numbers(*keys: str) -> np.ndarray:
        return np.array([image.GetMetaData(key).split() for key in keys], float).squeeze()

    if not numbers("qform_code", "sform_code").all():
        return []
    with _opened(path) as file:  # SimpleITK does not pass this one on.
        qfac = -1 if file.read(_QFAC_OFFSET + 4)[_QFAC_OFFSET:] in _MINUS_ONE else 1
    axis = numbers("quatern_b", "quatern_c", "quatern_d")
    cross = np.cross(np.eye(3), axis)
    turn = np.eye(3) + 2 * np.sqrt(max(1 - axis @ axis, 0)) * cross + 2 * cross @ cross
    steps = turn * numbers("pixdim[1]", "pixdim[2]", "pixdim[3]") * (1, 1, qfac)
    qform = np.column_stack([steps, numbers("qoffset_x", "qoffset_y", "qoffset_z")])
    corners = np.array([*product(*((0, size - 1) for size in (*image.GetSize(), 1)[:3]), [1])])
    if np.abs(corners @ (qform - numbers("srow_x", "srow_y", "srow_z")).T).max() < SAME_GEOMETRY_MM:
        return []
    return ["its qform and sform differ: results lie where Slicer shows it, and left and right need checking"]


def _opened(path: Path) -> BufferedIOBase:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")
