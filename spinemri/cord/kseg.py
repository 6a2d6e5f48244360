"""From a T2 volume to the cord, the CSF and the conus."""

from dataclasses import dataclass, replace

import numpy as np

from spinemri.anatomy import CORD, CSF
from spinemri.cord.centreline import Centreline
from spinemri.cord.extent import canal_extent, cord_extent
from spinemri.cord.outlines import canal_wall, cord_surface
from spinemri.cord.search import find_canal
from spinemri.cord.sections import Sections
from spinemri.cord.table import NO_CSF
from spinemri.cord.tube import Tube
from spinemri.errors import InputError
from spinemri.geometry import LEFT, POSTERIOR, SUPERIOR, Plane, Volume
from spinemri.study.series import Stack
from spinemri.threads import in_threads

CORD_VIEW = np.column_stack([-SUPERIOR, POSTERIOR, LEFT])
SMOOTHING_MM, OVERSHOOT_MM = 6, 8
MIN_CANAL_EVIDENCE = 0.12
# Roots hug the conus and hide its surface, so it is drawn no wider than a cone of this tip radius and slope.
TIP_RADIUS_MM, CONUS_SLOPE = 0.8, 0.07
REACH_MM = (22, 18)  # Of the canal from its centreline on a slice: to the back, which a tilt stretches, and sideways.


@dataclass(frozen=True, eq=False)
class Cord:
    labels: Volume  # CORD_LABELS values, in the cord view.
    conus: np.ndarray | None  # The tip, in patient space.
    doubts: dict[str, np.ndarray]  # Each reason, and whether it applies to each slice.
    problem: str  # Why the cord is absent or incomplete, if it is.


def in_cord_view(stack: Stack, plane: Plane | None) -> Volume:
    image = stack.viewed(stack.volume(), plane or Plane.SAGITTAL)
    return image.reordered(CORD_VIEW, keep_slices=plane == Plane.AXIAL and not stack.can_be_recut)


def segment_cord(volume: Volume, guide: np.ndarray | None = None) -> Cord:
    """`volume` is a T2 in the cord view. `guide` is an optional run of patient points down the canal."""
    voxels, spacing = volume.voxels, volume.grid.spacing
    if guide is not None:
        guide = volume.grid.to_index(guide) * spacing
        guide = guide[guide[:, 0].argsort()]
    floor = float(np.percentile(voxels[::3, ::3], 2))
    line = Centreline.through(find_canal(voxels, spacing, guide), SMOOTHING_MM)
    course = canal_wall(Sections.across(line, voxels, spacing, floor)).course()
    line = Centreline.through(course, SMOOTHING_MM, OVERSHOOT_MM)
    sections = Sections.across(line, voxels, spacing, floor)
    canal = canal_wall(sections)
    core = cord_surface(sections, canal)

    slice_places = line.place_at(np.arange(len(voxels)) * spacing[0])
    span, evidence = canal_extent(sections, canal, slice(slice_places[0], slice_places[-1] + 1))
    end = cord_extent(sections, canal, core, slice(span.start, min(span.stop, slice_places[-1] + 1)))
    if evidence < MIN_CANAL_EVIDENCE or not (end or _is_plain_csf(sections, canal, span, voxels[::3, ::3] - floor)):
        raise InputError("no canal with bright CSF found: the cord needs a T2 of the spine")
    places = np.arange(len(line.points))
    in_canal = (places >= span.start) & (places < span.stop)
    canal = replace(canal, radii=canal.radii * in_canal[:, None])
    if end is None:
        return Cord(_rasterised(volume, {CSF: canal}), None, {}, "no cord is in view, only CSF and nerve roots")

    scale = (in_canal & ((places <= end.stop) | (end.stop > slice_places[-1]))).astype(float)
    if end.has_conus:
        scale *= np.clip((TIP_RADIUS_MM + CONUS_SLOPE * (end.stop - places)) / np.sqrt(core.areas / np.pi), 0, 1)
    labels = _rasterised(volume, {CSF: canal, CORD: replace(core, radii=core.radii * scale[:, None])})
    doubts = {
        NO_CSF: end.bare & (scale > 0),
        "roots hide the conus, so its outline is a cone": (scale > 0) & (scale < 0.95),
    }
    conus = volume.grid.to_patient(core.course()[end.stop] / spacing) if end.has_conus else None
    followed = end.has_conus or end.stop > slice_places[-1]
    problem = "" if followed else "it could not be followed to a conus or to the end of the image"
    return Cord(labels, conus, {reason: where[slice_places] for reason, where in doubts.items()}, problem)


def _is_plain_csf(sections: Sections, canal: Tube, span: slice, voxels: np.ndarray) -> bool:
    """A bright tube with no cord in it could be a cord on T1, which is thinner than a sac and greyer than fat."""
    bright = np.median(sections.clusters[span, 2]) > 0.6 * np.percentile(voxels, 99)
    return bool(bright and np.median(canal.areas[span]) > 90)


def _rasterised(volume: Volume, tubes: dict[int, Tube]) -> Volume:
    """Each label's tube in turn, the later over the earlier."""
    line, spacing = tubes[CSF].line, volume.grid.spacing
    labels = np.zeros(volume.grid.shape, np.uint8)
    reach = np.ceil(REACH_MM / spacing[1:]).astype(int)
    box = np.argwhere(np.ones(2 * reach + 1)) - reach
    box = box[((box / reach) ** 2).sum(1) <= 1]
    slices = np.arange(len(labels))
    centres = (line.points[line.place_at(slices * spacing[0]), 1:] / spacing[1:]).round().astype(int)

    def draw(group: np.ndarray) -> None:
        voxels = np.column_stack([group.repeat(len(box)), (centres[group, None] + box).reshape(-1, 2)])
        voxels = voxels[((voxels >= 0) & (voxels < labels.shape)).all(1)]
        places, offsets = line.locate(voxels * spacing)
        for value, tube in tubes.items():
            labels[tuple(voxels[tube.depth(places, offsets[:, 1:]) > 0].T)] = value

    in_threads(draw, np.array_split(slices, len(slices) * len(box) // 50_000 + 1))
    labels[np.ptp(volume.voxels, axis=(1, 2)) == 0] = 0  # Blank padding.
    return Volume(labels, volume.grid)
