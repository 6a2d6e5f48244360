"""What the pixels say about a series: whether it is MRI at all, and its contrast."""

import numpy as np

from spinemri.anatomy import SAC
from spinemri.canal.regions import segment_regions
from spinemri.errors import InputError
from spinemri.geometry import Plane, Volume
from spinemri.networks.runner import Models
from spinemri.sagittal.prediction import BODY, CANAL, NoSpineError, predict
from spinemri.study.series import Contrast

FIELD_OF_VIEW_MM = (40, 1200)
# CSF as a share of the signal of fat (axial) or marrow (sagittal).
AXIAL_T1_BELOW, SAGITTAL_T1_BELOW = 0.5, 1.0
FAT_SUPPRESSED_BELOW = 0.33  # Fat as a share of the signal of CSF.


def check_is_mri(image: Volume) -> None:
    """Refuses a slice that is blank, in Hounsfield units, or of an impossible size."""
    sides = image.grid.spacing[1:] * image.grid.shape[1:]
    if sides.min() < FIELD_OF_VIEW_MM[0] or sides.max() > FIELD_OF_VIEW_MM[1]:
        limits = " to ".join(map(str, FIELD_OF_VIEW_MM))
        raise InputError(f"its field of view is {sides[0]:.4g} x {sides[1]:.4g} mm, outside the limits of {limits} mm")
    if image.voxels.min() == image.voxels.max():
        raise InputError("the image is blank")
    # Some MRI is stored from -1000 upward too, but only on CT is most of the body within 200 of zero.
    tissue = image.voxels[image.voxels > -500]
    if np.percentile(image.voxels, 1) < -50 and tissue.size and np.mean(np.abs(tissue) < 200) > 0.55:
        raise InputError("the image looks like CT, not MRI")


def contrast_from_image(image: Volume, plane: Plane, models: Models) -> Contrast | None:
    """From the brightness of CSF against marrow and fat, on one slice in its usual view. PD passes for T1 or T2."""
    signals = _sagittal_signals(image, models) if plane == Plane.SAGITTAL else _axial_signals(image, models)
    if signals is None:
        return None
    csf, reference, fat = signals
    if csf < reference * (SAGITTAL_T1_BELOW if plane == Plane.SAGITTAL else AXIAL_T1_BELOW):
        return Contrast.T1
    return Contrast.FAT_SUPPRESSED if fat < FAT_SUPPRESSED_BELOW * csf else Contrast.T2


def _sagittal_signals(image: Volume, models: Models) -> tuple[float, float, float] | None:
    try:
        tissue = predict(image, models["sagittal"]).tissue_on_slices(image.grid.shape)[0]
    except NoSpineError:
        return None
    canal, body = tissue == CANAL, tissue == BODY
    if not (canal.any() and body.any()):
        return None
    pixels = image.voxels[0] - np.percentile(image.voxels, 1)
    behind = (np.cumsum(canal, axis=1) > 0) & ~canal
    fat = np.percentile(pixels[behind], 97) if behind.any() else np.inf
    return np.percentile(pixels[canal], 75), np.median(pixels[body]), fat


def _axial_signals(image: Volume, models: Models) -> tuple[float, float, float] | None:
    if not (regions := segment_regions(image, is_t1=False, model=models["axial"])):
        return None
    labels = regions.labels.voxels[0]
    pixels = image.voxels[0] - np.percentile(image.voxels, 1)
    offsets = np.moveaxis(np.indices(labels.shape), 0, -1) - np.argwhere(labels == SAC).mean(0)
    around = (np.linalg.norm(offsets * image.grid.spacing[1:], axis=-1) < 45) & (labels == 0)
    fat = np.percentile(pixels[around], 97)
    return np.percentile(pixels[labels == SAC], 75), fat, fat
