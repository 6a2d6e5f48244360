"""Makes the demo study, which shows no one: python -m spinemri.datasets.average_study DATA OUT

Each image is the mean of Sudirman training scans (CC BY 4.0), warped to their mean shape.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from spinemri.anatomy import DISC, LEVELS, SAC
from spinemri.datasets.manifest import Scan, read_manifest
from spinemri.datasets.sagittal_labels import partial_labels
from spinemri.geometry import LEFT, Grid, Volume
from spinemri.sagittal.disc_planes import disc_planes
from spinemri.study.volume_file import itk_image

PEOPLE = 100
FLOW_ROUNDS = 3
SLICE_MM = 4.0


def write_average_study(data: Path, folder: Path) -> None:
    scans = read_manifest(data, "train")
    sagittal = [scan for scan in scans if scan.dataset == "sudirman-sagittal" and scan.contrast == "T2"]
    labelled = [(scan, labels) for scan in sagittal if len(np.unique(labels := partial_labels(scan).levels[0])) == 12]
    image, labels = _average(labelled[:PEOPLE], anchors=range(len(LEVELS) - 10, len(LEVELS) + 1, 2))
    grid = labelled[0][0].image().grid
    _write(Volume(image[None], grid), folder / "synthetic-sagittal-t2.nrrd")

    for disc in disc_planes(Volume(labels[None], grid))[-3:]:
        axial = [scan for scan in scans if scan.dataset == "sudirman-axial" and disc.level in scan.image_path.name]
        labelled = [(scan, mask) for scan in axial if len(np.unique(mask := scan.mask().voxels[0])) == 5]
        image, labels = _average(labelled[:PEOPLE], anchors=(DISC, SAC))
        up = -disc.normal
        steps = np.column_stack([up, np.cross(up, LEFT), LEFT]) * (SLICE_MM, *axial[0].image().grid.spacing[1:])
        origin = disc.centre - steps[:, 1:] @ np.argwhere(labels == DISC).mean(0)
        volume = Volume(image[None], Grid.from_steps((1, *image.shape), steps, origin))
        _write(volume, folder / f"synthetic-axial-t1-{disc.level}.nrrd")


def _average(labelled: Sequence[tuple[Scan, np.ndarray]], anchors: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """The mean image and the commonest label. Scans are aligned by the centroids of `anchors`, then by flow."""
    points = np.array([ndimage.center_of_mass(labels > 0, labels, anchors) for _, labels in labelled])[..., ::-1]
    size = labelled[0][1].shape[::-1]
    images, masks = [], []
    for (scan, labels), own in zip(labelled, points, strict=True):
        matrix, _ = cv2.estimateAffinePartial2D(own.copy(), points.mean(0), ransacReprojThreshold=100)
        pixels = scan.image().voxels[0]
        images.append(cv2.warpAffine(pixels, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT))
        masks.append(cv2.warpAffine(labels, matrix, size, flags=cv2.INTER_NEAREST))

    guides = [
        image // 2 + 40 * np.where(mask > 0, 1 + mask % 3, 0).astype(np.uint8)
        for image, mask in zip(images, masks, strict=True)
    ]
    pixel_grid = np.dstack(np.meshgrid(*map(range, size))).astype(np.float32)
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    maps = [pixel_grid] * len(images)

    def warped(pictures: list[np.ndarray], interpolation: int) -> np.ndarray:
        pairs = zip(pictures, maps, strict=True)
        return np.array(
            [cv2.remap(picture, *cv2.split(to), interpolation, None, cv2.BORDER_REFLECT) for picture, to in pairs]
        )

    for _ in range(FLOW_ROUNDS):
        template = warped(guides, cv2.INTER_LINEAR).mean(0).astype(np.uint8)
        maps = [pixel_grid + flow.calc(template, guide, np.zeros_like(pixel_grid)) for guide in guides]
    votes = warped(masks, cv2.INTER_NEAREST)
    commonest = np.argmax([(votes == value).sum(0) for value in range(votes.max() + 1)], axis=0)
    return (4 * warped(images, cv2.INTER_CUBIC).mean(0)).round().astype(np.uint16), commonest.astype(np.uint8)


def _write(volume: Volume, path: Path) -> None:
    image = itk_image(volume)
    image.SetMetaData("content", f"Synthetic: the mean of {PEOPLE} scans of Sudirman et al., CC BY 4.0")
    sitk.WriteImage(image, path, useCompression=True)


if __name__ == "__main__":
    write_average_study(Path(sys.argv[1]), Path(sys.argv[2]))
