"""Slip, loss of height and lordosis, as a pure function of the vertebral bodies."""

from itertools import pairwise

import numpy as np

from spinemri.anatomy import DISCS, SPINE_LABELS, VERTEBRAE
from spinemri.geometry import Volume, unit
from spinemri.results.result import Row
from spinemri.sagittal.shape import Shape, middle_slice

ORDINARY_SLIP_MM = (-6.0, 3.0)  # An ordinary body lies about 2 mm back, in people's outlines too.
NOTABLE_HEIGHT_LOSS = 25.0
S1_ENDPLATE = (0.1, 0.55)  # Of its depth. Behind that, its upper edge is the sloping back wall.
CORNER_MM = 1.0  # A corner is what lies within this of the furthest point along the diagonal.
MIN_BODY_MM2 = 150.0
MAX_ENDPLATE_DEGREES = 60.0  # From square to the column. On a ragged outline the fit can wander to another side.


def measure_bodies(labels: Volume) -> dict[str, Row]:
    """Cells of `discs.csv` by disc, for the body above it. `labels` is in the sagittal view."""
    spacing = labels.grid.spacing[1:]
    bodies, misshapen = _bodies(labels)
    cut = _cut_short(bodies, labels)
    heights = {name: body.heights() for name, body in bodies.items() if name != "S1" and name not in cut}
    lordosis = _tilt("S1", bodies["S1"]) - _tilt("L1", bodies["L1"]) if {"L1", "S1"} <= bodies.keys() else None
    rows: dict[str, Row] = {}
    for level, pair in zip(DISCS, pairwise(VERTEBRAE), strict=True):
        slip, loss = None, _height_loss(pair[0], heights)
        if (
            bodies.keys() - cut >= set(pair)
            and (index := middle_slice(labels.voxels, *(SPINE_LABELS[name] for name in pair))) is not None
        ):
            upper, lower = (
                Shape.of(labels.voxels[index] == SPINE_LABELS[name], spacing, bodies[name].backward) for name in pair
            )
            slip = _slip(upper, lower, pair[1])
        notes = [f"the outline of {name} has no clear endplate" for name in pair if name in misshapen]
        if slip is not None and not ORDINARY_SLIP_MM[0] < slip < ORDINARY_SLIP_MM[1]:
            notes.append(f"{pair[0]} lies {abs(slip):.0f} mm {'in front of' if slip > 0 else 'behind'} {pair[1]}")
        if loss is not None and loss >= NOTABLE_HEIGHT_LOSS:
            notes.append(f"{pair[0]} has lost {loss:.0f}% of its height")
        rows[level] = {"slip_mm": slip, "body_height_loss_percent": loss, "lordosis_degrees": lordosis}
        rows[level]["review"] = "; ".join(notes)
    return rows


def _bodies(labels: Volume) -> tuple[dict[str, Shape], set[str]]:
    """Each on its own middle slice, with its axis along its endplates; and those that have no such axis."""
    rough = {}
    for name in VERTEBRAE:
        if (index := middle_slice(labels.voxels, SPINE_LABELS[name])) is not None:
            body = Shape.of(labels.voxels[index] == SPINE_LABELS[name], labels.grid.spacing[1:])
            if body.area_mm2 >= MIN_BODY_MM2:
                rough[name] = body
    if len(rough) < 2:
        return {}, set()
    bodies: dict[str, Shape] = {}
    for (name, body), down in zip(rough.items(), np.gradient([b.centre for b in rough.values()], axis=0), strict=True):
        across = unit(np.array([-down[1], down[0]]))
        body = Shape.of(body.mask, body.spacing, across)
        for _ in range(3):
            plates = _endplate(body, 0, S1_ENDPLATE) if name == "S1" else _endplate(body, 0) + _endplate(body, 1)
            body = Shape.of(body.mask, body.spacing, unit(plates))
        if body.backward @ across > np.cos(np.radians(MAX_ENDPLATE_DEGREES)):
            bodies[name] = body
    return bodies, rough.keys() - bodies.keys()


def _cut_short(bodies: dict[str, Shape], labels: Volume) -> set[str]:
    """An outline may fade out before the image's edge, so the first and last bodies need a disc beyond them."""
    names = list(bodies)
    beyond = {names[0]: SPINE_LABELS[names[0]] - 1, names[-1]: SPINE_LABELS[names[-1]] + 1} if names else {}
    open_ended = {name for name, value in beyond.items() if not (value and (labels.voxels == value).any())}
    return (open_ended | {name for name, body in bodies.items() if body.touches_edge}) - {"S1"}


def _endplate(body: Shape, side: int, span: tuple[float, float] = (0.15, 0.85)) -> np.ndarray:
    """The backward direction of the top (0) or bottom (1) one."""
    surfaces = body.surfaces(np.linspace(*span, 21))
    if not np.ptp(surfaces[2]):
        return body.backward
    return unit(body.backward + np.polyfit(surfaces[2], surfaces[side], 1)[0] * body.downward)


def _top(name: str, body: Shape) -> np.ndarray:
    return body.backward if name == "S1" else _endplate(body, 0)


def _tilt(name: str, body: Shape) -> float:
    """Of the top endplate, in degrees; positive where its front is the lower end."""
    down, back = _top(name, body)
    return float(np.degrees(np.arctan2(-down, back)))


def _slip(upper: Shape, lower: Shape, lower_name: str) -> float:
    """From back corner to back corner, along the plane halfway between the facing endplates."""
    plates, corners = (_endplate(upper, 1), _top(lower_name, lower)), []
    for body, backward, facing in zip((upper, lower), plates, (1, -1), strict=True):
        reach = body.points @ unit(backward + facing * np.array([backward[1], -backward[0]]))
        corners.append(body.points[reach > reach.max() - CORNER_MM].mean(0))
    return float((corners[1] - corners[0]) @ unit(plates[0] + plates[1]))


def _height_loss(name: str, heights: dict[str, np.ndarray]) -> float | None:
    """The largest at the front, middle or back: against the body's own back wall, or against its neighbours."""
    if name not in heights or not heights[name].all():
        return None
    place = VERTEBRAE.index(name)
    around = [
        heights[other] for other in VERTEBRAE[max(place - 2, 0) : place + 3] if other in heights and other != name
    ]
    kept = (heights[name][:2] / heights[name][2]).tolist()
    if around:
        shares = heights[name] / np.maximum(np.median(around, axis=0), 1e-6)
        kept += shares[: 2 if name == "L5" else 3].tolist()  # L5 is lower at the back by nature.
    return 100 * max(1 - min(kept), 0.0)
