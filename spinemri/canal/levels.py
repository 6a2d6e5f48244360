"""Measures the canal on a chosen slice, and says what makes the numbers doubtful."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from spinemri.anatomy import DISC
from spinemri.canal.landmarks import place_landmarks
from spinemri.canal.measure import measure_level
from spinemri.canal.regions import Regions, segment_pair, segment_regions
from spinemri.canal.slice_choice import AxialSlice, partner_of
from spinemri.geometry import Volume
from spinemri.networks.runner import Model
from spinemri.results.result import Row
from spinemri.sagittal.disc_planes import DiscPlane
from spinemri.study.series import Contrast, Series

SURE_CERTAINTY = 0.9
MAX_CLEAN_OFFSET_MM, MAX_CLEAN_TILT_DEGREES = 3.0, 15.0
MAX_DISC_MISMATCH_MM = 12.0
MAX_AREA_DISAGREEMENT = 0.2


@dataclass(eq=False)
class CanalLevel:
    name: str
    source: AxialSlice  # The slice that the labels lie on.
    series: list[Series]  # Those that were segmented.
    row: Row
    doubts: list[str]
    labels: Volume | None = None  # None where no canal was found.
    landmarks: dict[str, np.ndarray] = field(default_factory=dict)


def measure_slice(
    name: str, chosen: AxialSlice, slices: Sequence[AxialSlice], model: Model, disc: DiscPlane | None = None
) -> CanalLevel:
    partner = partner_of(chosen, slices)
    series = [item.series for item in (chosen, partner) if item]
    source, contrast, regions, doubts = _segment(chosen, partner, model, disc.back if disc else None)
    row: Row = {"series": source.series.number, "contrast": contrast}
    if not regions:
        return CanalLevel(name, source, series, row, ["no thecal sac found on the slice"])
    landmarks = place_landmarks(regions.labels)
    numbers, reasons = measure_level(regions.labels, landmarks)
    row |= numbers
    doubts += reasons
    if regions.certainty < SURE_CERTAINTY:
        doubts.append("the outline of the thecal sac is uncertain")
    if disc:
        offset, tilt = source.offset_from(disc.back), source.tilt_from(disc.normal)
        row |= {"slice_offset_mm": offset, "slice_tilt_degrees": tilt}
        if offset > MAX_CLEAN_OFFSET_MM:
            doubts.append(f"the slice is {offset:.1f} mm from the disc's mid-height")
        if tilt > MAX_CLEAN_TILT_DEGREES:
            doubts.append(f"the slice is tilted {tilt:.0f} degrees against the disc")
        if _mismatch(regions.labels, disc) > MAX_DISC_MISMATCH_MM:
            doubts.append("the disc is not where the sagittal series shows it, so the level may be wrong")
    return CanalLevel(name, source, series, row, doubts, regions.labels, landmarks)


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
        doubts.append(f"the sac measures {readings}")
    t1, t2 = alone.get(Contrast.T1), alone.get(Contrast.T2)
    if t1 and t2 and (both := segment_pair(*t2[1:], *t1[1:], model)):
        return t2[0], "T1+T2", both, doubts
    contrast, (source, _, regions) = next(iter(alone.items()))
    return source, contrast, regions, doubts


def _mismatch(labels: Volume, disc: DiscPlane) -> float:
    """Within the slice, from the disc's centroid to where the sagittal series puts it."""
    centroid = np.argwhere(labels.voxels == DISC).mean(0)
    return float(np.linalg.norm(((centroid - labels.grid.to_index(disc.centre)) * labels.grid.spacing)[1:]))
