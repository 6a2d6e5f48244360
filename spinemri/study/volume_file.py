"""Volume files that ITK reads: NIfTI, NRRD, MHA and the like."""

import zlib
from functools import partial
from operator import call
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from spinemri.errors import InputError
from spinemri.geometry import Grid, Volume
from spinemri.study import nifti
from spinemri.study.series import Series, Stack, check_size
from spinemri.threads import in_threads

VOLUME_SUFFIXES = (".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd")
_PICTURE_FORMATS = {"PNGImageIO", "JPEGImageIO", "BMPImageIO", "TIFFImageIO"}

sitk.ProcessObject.SetGlobalWarningDisplay(False)  # ITK's warnings quote file paths.


def read_volume(path: Path, name: str = "the file") -> Volume:
    return _as_volume(_read_image(path, name))


def read_volume_series(path: Path, number: int, name: str) -> Series:
    image = _read_image(path, name)
    stack = Stack.from_volume(_as_volume(image))
    review = nifti.geometry_doubts(path, image) if nifti.is_nifti(image) else []
    return Series(number, [stack], stack.plane if image.GetDimension() > 2 else None, review=review)


def itk_image(volume: Volume) -> sitk.Image:
    image = sitk.GetImageFromArray(volume.voxels)
    image.SetSpacing(volume.grid.spacing[::-1].tolist())
    image.SetDirection(volume.grid.directions[:, ::-1].ravel().tolist())
    image.SetOrigin(volume.grid.to_patient((0, 0, 0)).tolist())
    return image


def finite(voxels: np.ndarray) -> np.ndarray:
    """Real numbers, with zero for NaN and infinity. May change `voxels`."""
    if voxels.dtype.kind not in "fc":
        return voxels
    voxels = np.abs(voxels) if voxels.dtype.kind == "c" else voxels
    return np.nan_to_num(voxels.astype(np.float32, copy=False), copy=False, posinf=0, neginf=0)


def _read_image(path: Path, name: str) -> sitk.Image:
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    file_format = reader.GetImageIOFromFileName(str(path))
    if file_format in _PICTURE_FORMATS:
        raise InputError(f"{name} is a picture without a pixel size: use the DICOM files or a volume file")
    try:
        reader.ReadImageInformation()
        check_size(reader.GetSize(), name)
        if reader.GetNumberOfComponents() > 1 or np.prod(reader.GetSize()[3:]) > 1:
            raise InputError(f"{name} holds several volumes or colour channels: give one 3D volume")
        checks = [partial(nifti.check_complete, path, nifti.byte_count(reader))] if nifti.is_nifti(reader) else []
        image = in_threads(call, [reader.Execute, *checks])[0]
    except (RuntimeError, OSError, EOFError, zlib.error) as error:
        skewed = "orthonormal" in str(error)
        cause = "has a skewed voxel grid, which ITK cannot read" if skewed else "is damaged, truncated or not an image"
        raise InputError(f"{name} {cause}") from error
    return image[(..., *[0] * (image.GetDimension() - 3))] if image.GetDimension() > 3 else image


def _as_volume(image: sitk.Image) -> Volume:
    if image.GetDimension() == 2:
        image = sitk.JoinSeries([image])
    voxels = finite(sitk.GetArrayFromImage(image))
    steps = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    return Volume(voxels, Grid.from_steps(voxels.shape, steps[:, ::-1], image.GetOrigin()))
