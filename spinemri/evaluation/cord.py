"""K-Seg, unguided, against people's outlines; and beside it the method as published."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from spinemri.anatomy import CORD, CSF, SPINE_LABELS
from spinemri.cord.kseg import CORD_VIEW, Cord, segment_cord
from spinemri.datasets.manifest import Scan
from spinemri.datasets.sagittal_labels import partial_labels
from spinemri.errors import InputError
from spinemri.evaluation.metrics import Figures, dice
from spinemri.evaluation.published_kseg import segment_as_published
from spinemri.geometry import Volume
from spinemri.study.volume_file import read_volume

PAM50_VALID_SLICES = (14, 245)
LUMBAR_CONUS_VOXEL = (80, 79, 27)  # In array order.


def cord_figures(scans: Sequence[Scan], extras: Path) -> Figures:
    figures = Figures()
    for scan in scans:
        if scan.dataset in ("sct-cord", "spider-space"):
            image, mask = (volume.reordered(CORD_VIEW) for volume in (scan.image(), scan.mask()))
            cord = _segmented(image)
            if scan.dataset == "sct-cord":
                _add_overlaps(figures, "`sct-cord`", scan.patient, image, cord, {"cord": ([CORD], mask.voxels == 1)})
            else:
                parts = {"cord and CSF against the canal": ([CORD, CSF], mask.voxels == 3)}
                _add_overlaps(figures, "`spider-space`", scan.patient, image, cord, parts)
                figures.add_share("Conus between T11 and L3, `spider-space`", scan.patient, _conus_in_range(scan, cord))
    if extras.is_dir():
        _add_extras(figures, extras)
    return figures


def _segmented(image: Volume) -> Cord | None:
    try:
        return segment_cord(image)
    except InputError:
        return None


def _add_overlaps(
    figures: Figures,
    dataset: str,
    patient: str,
    image: Volume,
    cord: Cord | None,
    parts: dict[str, tuple[list[int], np.ndarray]],
    valid: np.ndarray | bool = True,
) -> None:
    """`parts` gives, for each structure, its label values and its true mask."""
    methods = {
        "": cord.labels.voxels if cord else np.zeros(image.grid.shape),
        ", as published": segment_as_published(image),
    }
    for name, (values, truth) in parts.items():
        for method, labels in methods.items():
            found = np.isin(labels, values) & valid
            figures.add(f"Dice, {name}, {dataset}{method}", patient, dice(found, truth & valid))
            if found.any():
                distance = _hausdorff(found, truth & valid, image.grid.spacing)
                figures.add(f"Hausdorff distance, mm, {name}, {dataset}{method}", patient, distance, pattern="{:.1f}")


def _hausdorff(first: np.ndarray, second: np.ndarray, spacing: np.ndarray) -> float:
    one, other = (np.argwhere(mask & ~ndimage.binary_erosion(mask)) * spacing for mask in (first, second))
    return float(max(KDTree(one).query(other)[0].max(), KDTree(other).query(one)[0].max()))


def _conus_in_range(scan: Scan, cord: Cord | None) -> bool:
    """From the top of T11 to the foot of L3, with cord above it and none below."""
    if not cord or cord.conus is None:
        return False
    labels = partial_labels(scan)
    tip = labels.image.grid.to_index(cord.conus)[1]
    above, below = (np.argwhere(labels.levels == SPINE_LABELS[disc])[:, 1] for disc in ("T10-T11", "L3-L4"))
    rows = np.flatnonzero((cord.labels.voxels == CORD).any((1, 2)))
    return bool((above.mean() if above.size else 0) < tip < below.mean() and rows[0] < tip - 10 and rows[-1] < tip + 2)


def _add_extras(figures: Figures, folder: Path) -> None:
    """These two have no split, and served to develop the method."""
    image, mask = (read_volume(folder / f"pam50_{name}.nii.gz") for name in ("t2", "mask"))
    valid = np.zeros(mask.grid.shape, bool)
    valid[PAM50_VALID_SLICES[0] : PAM50_VALID_SLICES[1] + 1] = True
    image, mask, scored = (volume.reordered(CORD_VIEW) for volume in (image, mask, Volume(valid, mask.grid)))
    parts = {"cord": ([CORD], mask.voxels == CORD), "CSF": ([CSF], mask.voxels == CSF)}
    _add_overlaps(figures, "PAM50", "pam50", image, _segmented(image), parts, scored.voxels)

    image = read_volume(folder / "lumbar_t2.nii.gz")
    cord = _segmented(image.reordered(CORD_VIEW))
    tip = cord.conus if cord and cord.conus is not None else np.full(3, np.inf)
    error = float(np.linalg.norm(tip - image.grid.to_patient(LUMBAR_CONUS_VOXEL)))
    figures.add("Conus error, mm, `lumbar_t2`", "lumbar", error, pattern="{:.1f}")
