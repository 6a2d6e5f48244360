"""Measures the canal on a chosen slice, and says what makes the numbers doubtful."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from spinemri.anatomy import DISC, SAC
from spinemri.canal.evolution import evolve_contours, on_pixels
from spinemri.canal.landmarks import place_landmarks
from spinemri.canal.measure import measure_level, untilted
from spinemri.canal.mirror import unhanded
from spinemri.canal.regions import Regions, segment_pair, segment_regions
from spinemri.canal.second_opinion.sac import find_sac
from spinemri.canal.slice_choice import AxialSlice, partner_of
from spinemri.geometry import Volume
from spinemri.networks.runner import Model, Models
from spinemri.results.result import Row
from spinemri.sagittal.disc_planes import DiscPlane
from spinemri.study.series import Contrast, Series

SURE_CERTAINTY = 0.87
MAX_CLEAN_OFFSET_MM, MAX_CLEAN_TILT_DEGREES = 3.0, 15.0
MAX_DISC_MISMATCH_MM = 12.0
MAX_AREA_DISAGREEMENT = 0.2
MIN_SECOND_OPINION_DICE = 0.8
UNCERTAIN_SAC, SECOND_OPINION = "the outline of the thecal sac is uncertain", "the second opinion"
CONTRASTS_DISAGREE = "the sac measures"
UNKNOWN_LEVEL = "the level is unknown, and the slice may not pass through a disc"


@dataclass(eq=False)
class CanalLevel:
    name: str
    source: AxialSlice  # The slice that the labels lie on.
    series: list[Series]  # Those that were segmented.
    row: Row
    doubts: list[str]
    labels: Volume | None = None  # None where no canal was found.
    landmarks: dict[str, np.ndarray] = field(default_factory=dict)


def refined(labels: Volume, image: Volume) -> tuple[Volume, dict[str, np.ndarray]]:
    """The labels after contour evolution, and the landmarks on its sub-pixel outlines."""
    image = unhanded(image)
    fine = evolve_contours(labels.reordered(image.grid.directions), image).reordered(labels.grid.directions)
    return on_pixels(fine, labels.grid), place_landmarks(fine)


def measure_slice(
    name: str, chosen: AxialSlice, slices: Sequence[AxialSlice], models: Models, disc: DiscPlane | None = None
) -> CanalLevel:
    partner, near = partner_of(chosen, slices), disc.back if disc else None
    series = [item.series for item in (chosen, partner) if item]
    source, contrast, regions, doubts = _segment(chosen, partner, models["axial"], near)
    row: Row = {"series": source.series.number, "contrast": contrast}
    row["measured_on"] = "3D volume, recut along the disc" if source.recut else "axial slice"
    if not (regions and (image := source.image())):
        return CanalLevel(name, source, series, row, ["no thecal sac found on the slice"])
    labels, landmarks = refined(regions.labels, image)
    numbers, reasons = measure_level(labels, landmarks)
    row |= numbers
    doubts += reasons
    if regions.certainty < SURE_CERTAINTY:
        doubts.append(UNCERTAIN_SAC)
    row["second_area_mm2"], disagreement = _second_opinion(source, image, labels, models["sac"], near)
    doubts += disagreement
    if disc:
        offset, tilt = source.offset_from(disc.back), source.tilt_from(disc.normal)
        row |= {"slice_offset_mm": offset, "slice_tilt_degrees": tilt}
        row |= untilted(row)
        if offset > MAX_CLEAN_OFFSET_MM:
            doubts.append(f"the slice is {offset:.1f} mm from the disc's mid-height")
        if tilt > MAX_CLEAN_TILT_DEGREES:
            doubts.append(f"the slice is tilted {tilt:.0f} degrees against the disc")
        if _mismatch(labels, disc) > MAX_DISC_MISMATCH_MM:
            doubts.append("the disc is not where the sagittal series shows it, so the level may be wrong")
    return CanalLevel(name, source, series, row, doubts, labels, landmarks)


def _segment(
    chosen: AxialSlice, partner: AxialSlice | None, model: Model, near: np.ndarray | None
) -> tuple[AxialSlice, str | None, Regions | None, list[str]]:
    """The slice that the regions lie on, the contrasts used, the regions, and any disagreement between contrasts."""
    alone = {}
    for item in filter(None, (chosen, partner)):
        image = item.image()
        if image and (regions := segment_regions(image, item.series.contrast == Contrast.T1, model, near)):
            alone[item.series.contrast] = (item, image, regions)
    if not alone:
        return chosen, chosen.series.contrast, None, []

    areas = {contrast: regions.sac_area_mm2 for contrast, (_, _, regions) in alone.items()}
    doubts = []
    if min(areas.values()) < (1 - MAX_AREA_DISAGREEMENT) * max(areas.values()):
        readings = " but ".join(f"{area:.0f} mm2 on {contrast} alone" for contrast, area in areas.items())
        doubts.append(f"{CONTRASTS_DISAGREE} {readings}")
    t1, t2 = alone.get(Contrast.T1), alone.get(Contrast.T2)
    if t1 and t2 and (both := segment_pair(*t1[1:], *t2[1:], model, t1[0].stack.registered.get(t2[0].series.number))):
        return t1[0], "T1+T2", both, doubts
    contrast, (source, _, regions) = next(iter(alone.items()))
    return source, contrast, regions, doubts


def _second_opinion(
    source: AxialSlice, image: Volume, labels: Volume, model: Model, near: np.ndarray | None
) -> tuple[float | None, list[str]]:
    if not (contour := find_sac(image, source.series.contrast == Contrast.T1, model, near)):
        return None, [f"{SECOND_OPINION} finds no sac"]
    first, second = labels.voxels[0] == SAC, contour.mask()
    agrees = 2 * np.sum(first & second) >= MIN_SECOND_OPINION_DICE * (first.sum() + second.sum())
    return contour.area_mm2, [] if agrees else [f"{SECOND_OPINION} outlines another sac, of {contour.area_mm2:.0f} mm2"]


def _mismatch(labels: Volume, disc: DiscPlane) -> float:
    """Within the slice, from the disc's centroid to where the sagittal series puts it."""
    centroid = np.argwhere(labels.voxels == DISC).mean(0)
    return float(np.linalg.norm(((centroid - labels.grid.to_index(disc.centre)) * labels.grid.spacing)[1:]))
