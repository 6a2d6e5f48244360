"""From a T2 volume to the cord, the CSF and the conus."""

from dataclasses import dataclass, replace

import numpy as np

from spinemri.anatomy import CORD, CSF
from spinemri.cord.centreline import Centreline
from spinemri.cord.extent import canal_extent, cord_extent
from spinemri.cord.outlines import canal_wall, cord_surface
from spinemri.cord.search import find_canal
from spinemri.cord.sections import Sections
from spinemri.cord.tube import Tube
from spinemri.geometry import LEFT, POSTERIOR, SUPERIOR, Volume

CORD_VIEW = np.column_stack([-SUPERIOR, POSTERIOR, LEFT])
SMOOTHING_MM, OVERSHOOT_MM = 6, 8
# Roots hug the conus and hide its surface, so it is drawn no wider than a cone of this tip radius and slope.
TIP_RADIUS_MM, CONUS_SLOPE = 0.8, 0.07
REACH_MM = (22, 18)  # Of the canal from its centreline on a slice: to the back, which a tilt stretches, and sideways.


@dataclass(frozen=True, eq=False)
class Cord:
    labels: Volume  # CORD_LABELS values, in the cord view.
    conus: np.ndarray | None  # The tip, in patient space.
    doubts: dict[str, np.ndarray]  # Each reason, and whether it applies to each slice.
    lost: bool  # The cord could not be followed to a conus or to the end of the image.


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
    span = canal_extent(sections, canal, slice(slice_places[0], slice_places[-1] + 1))
    end = cord_extent(sections, canal, core, slice(span.start, min(span.stop, slice_places[-1] + 1)))
    places = np.arange(len(line.points))
    in_canal = (places >= span.start) & (places < span.stop)
    scale = (in_canal & ((places <= end.stop) | (end.stop > slice_places[-1]))).astype(float)
    if end.has_conus:
        scale *= np.clip((TIP_RADIUS_MM + CONUS_SLOPE * (end.stop - places)) / np.sqrt(core.areas / np.pi), 0, 1)
    labels = _rasterised(
        volume, replace(canal, radii=canal.radii * in_canal[:, None]), replace(core, radii=core.radii * scale[:, None])
    )
    doubts = {
        "no CSF around the cord, so its outline is uncertain": end.bare & (scale > 0),
        "roots hide the conus, so its outline is a cone": (scale > 0) & (scale < 0.95),
    }
    conus = volume.grid.to_patient(core.course()[end.stop] / spacing) if end.has_conus else None
    lost = not end.has_conus and end.stop <= slice_places[-1]
    return Cord(labels, conus, {reason: where[slice_places] for reason, where in doubts.items()}, lost)


def _rasterised(volume: Volume, canal: Tube, cord: Tube) -> Volume:
    line, spacing = canal.line, volume.grid.spacing
    labels = np.zeros(volume.grid.shape, np.uint8)
    reach = np.ceil(REACH_MM / spacing[1:]).astype(int)
    box = np.argwhere(np.ones(2 * reach + 1)) - reach
    box = box[((box / reach) ** 2).sum(1) <= 1]
    slices = np.arange(len(labels))
    centres = (line.points[line.place_at(slices * spacing[0]), 1:] / spacing[1:]).round().astype(int)
    for group in np.array_split(slices, len(slices) * len(box) // 50_000 + 1):
        voxels = np.column_stack([group.repeat(len(box)), (centres[group, None] + box).reshape(-1, 2)])
        voxels = voxels[((voxels >= 0) & (voxels < labels.shape)).all(1)]
        places, offsets = line.locate(voxels * spacing)
        for tube, value in ((canal, CSF), (cord, CORD)):
            labels[tuple(voxels[tube.depth(places, offsets[:, 1:]) > 0].T)] = value
    return Volume(labels, volume.grid)
