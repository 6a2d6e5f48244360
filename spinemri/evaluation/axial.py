"""The canal against the model-labelled masks: agreement with a model, not accuracy against people."""

import zlib
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import ndimage

from spinemri.anatomy import AXIAL_LABELS, SAC
from spinemri.canal.landmarks import place_landmarks
from spinemri.canal.levels import CanalLevel, measure_slice, refined
from spinemri.canal.measure import measure_level
from spinemri.canal.regions import segment_regions
from spinemri.canal.second_opinion.sac import find_sac
from spinemri.canal.slice_choice import AxialSlice
from spinemri.datasets.manifest import Scan
from spinemri.evaluation.metrics import Figures, dice
from spinemri.geometry import Plane, Volume
from spinemri.networks.runner import Model, Models
from spinemri.results.result import Row
from spinemri.study.series import Contrast, Series, Stack

NARROW_SAC_MM2, POOR_DICE = 100, 0.85
DIFFERENCES = {
    "sac_area_mm2": "sac area, mm2",
    "ap_diameter_mm": "AP diameter, mm",
    "left_foramen_mm": "foraminal width, mm",
    "right_foramen_mm": "foraminal width, mm",
}


def labelled_slices(scans: Sequence[Scan]) -> Iterator[tuple[Scan, Volume, Volume]]:
    """Each with its image and its mask."""
    for scan in scans:
        if scan.dataset == "sudirman-axial" and ((mask := scan.mask()).voxels == SAC).any():
            yield scan, scan.image(), mask


def measured(image: Volume, contrast: str, models: Models) -> CanalLevel:
    """As for a study of this one slice."""
    series = Series(1, [Stack.from_volume(image)], Plane.AXIAL, Contrast(contrast))
    return measure_slice("", AxialSlice(series, series.main_stack, 0), [], models)


def segnet_figures(scans: Sequence[Scan], model: Model) -> Figures:
    """The masks are evolved, as the prediction is."""
    figures = Figures()
    for scan, image, mask in labelled_slices(scans):
        regions = segment_regions(image, scan.contrast == Contrast.T1, model)
        labels, found = _evolved(regions.labels if regions else Volume(0 * mask.voxels, mask.grid), image)
        truth, expected = _evolved(mask, image)
        for name, value in AXIAL_LABELS.items():
            if (truth == value).any():
                figures.add(f"Dice, {name}", scan.patient, dice(labels == value, truth == value))
        narrow = float(expected["sac_area_mm2"] or np.inf) < NARROW_SAC_MM2
        for key, title in DIFFERENCES.items():
            if isinstance(one := found[key], float) and isinstance(other := expected[key], float):
                for suffix in ("", f", sacs under {NARROW_SAC_MM2} mm2")[: 1 + narrow]:
                    figures.add(f"Mean difference, {title}{suffix}", scan.patient, abs(one - other), pattern="{:.2f}")
        figures.add_share("Slices with every value measured", scan.patient, None not in map(found.get, DIFFERENCES))
        unevolved = measure_level(mask, place_landmarks(mask))[0]
        for key in ("left_foramen_mm", "right_foramen_mm"):
            if isinstance(before := unevolved[key], float) and isinstance(after := expected[key], float):
                title = "The masks' foraminal width: change by contour evolution, mm"
                figures.add(title, scan.patient, after - before, pattern="{:.2f}")
        if expected["herniation"]:
            figures.add_share("Same herniation grade", scan.patient, found["herniation"] == expected["herniation"])
    return Figures(sorted(figures.items()))


def second_opinion_figures(scans: Sequence[Scan], model: Model) -> Figures:
    figures = Figures()
    for scan, image, mask in labelled_slices(scans):
        contour, truth = find_sac(image, scan.contrast == Contrast.T1, model), mask.voxels[0] == SAC
        overlap, area = dice(contour.mask(), truth) if contour else 0.0, truth.sum() * mask.grid.spacing[1:].prod()
        for suffix in ("", f", sacs under {NARROW_SAC_MM2} mm2")[: 1 + (area < NARROW_SAC_MM2)]:
            figures.add(f"Second opinion: sac Dice{suffix}", scan.patient, overlap)
        if contour:
            difference = abs(contour.area_mm2 - area)
            figures.add("Second opinion: mean difference, sac area, mm2", scan.patient, difference, pattern="{:.1f}")
    return Figures(sorted(figures.items()))


def review_figures(scans: Sequence[Scan], models: Models) -> Figures:
    """On each slice as it is, and degraded."""
    figures = Figures()
    for scan, image, mask in labelled_slices(scans):
        truth = refined(mask, image)[0].voxels == SAC
        for version in (image, degraded(image, zlib.crc32(scan.image_path.name.encode()))):
            level = measured(version, scan.contrast, models)
            if not level.labels or dice(level.labels.voxels == SAC, truth) < POOR_DICE:
                figures.add_share(
                    f"Marked for review: sacs with Dice under {POOR_DICE}", scan.patient, bool(level.doubts)
                )
            if version is image:
                figures.add_share("Marked for review: all rows of undegraded slices", scan.patient, bool(level.doubts))
    return Figures(sorted(figures.items()))


def degraded(image: Volume, seed: int) -> Volume:
    """Blur, a ghost from motion, and Rician noise, each of a random strength."""
    rng, pixels = np.random.default_rng(seed), image.voxels[0].astype(np.float32)
    pixels = ndimage.gaussian_filter(pixels, rng.uniform(0.5, 2.0) / image.grid.spacing[1:])
    pixels += rng.uniform(0, 0.5) * np.roll(pixels, round(rng.uniform(-12, 12) / image.grid.spacing[1]), axis=0)
    noise = rng.normal(0, rng.uniform(0.03, 0.15) * np.percentile(pixels, 99), (2, *pixels.shape))
    return Volume(np.hypot(pixels + noise[0], noise[1]).astype(np.float32)[None], image.grid)


def _evolved(labels: Volume, image: Volume) -> tuple[np.ndarray, Row]:
    labels, landmarks = refined(labels, image)
    return labels.voxels, measure_level(labels, landmarks)[0]
