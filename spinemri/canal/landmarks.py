"""The nine landmarks, placed on the regions of one axial slice."""

from collections.abc import Mapping

import numpy as np

from spinemri.anatomy import AAP, DISC, POSTERIOR_ELEMENT, SAC
from spinemri.canal.outlines import Outlines
from spinemri.geometry import Volume, unit

LANDMARKS = ("T_L", "T_R", "B_L", "B_R", "B_M", "D_C", "p", "q", "q'")
MIN_FORAMEN_OFFSET_MM = 6.0  # From the midline; nearer than this, a gap is the canal itself.
MAX_FORAMEN_MM = 16.0  # A wider gap means that the facet is not on this slice.
MIDLINE_BAND_MM = 6.0
MIN_HERNIATION_MM = 1.0


def place_landmarks(labels: Volume) -> dict[str, np.ndarray]:
    """Points in patient space. One that the regions do not show is left out, with those that depend on it."""
    if not ((labels.voxels == DISC).any() and (labels.voxels == SAC).any()):
        return {}
    outlines = Outlines.of(labels)
    disc, bone, sac = (outlines.boundary(region) for region in (DISC, POSTERIOR_ELEMENT, SAC))
    points = {"D_C": np.zeros(2)}
    for side, sign in (("L", 1), ("R", -1)):
        offset = max(MIN_FORAMEN_OFFSET_MM, 0.8 * (sign * sac[:, 1]).max(initial=0))
        if gap := _shortest_gap(disc[(disc[:, 0] > 0) & (sign * disc[:, 1] > 0)], bone[sign * bone[:, 1] >= offset]):
            points[f"T_{side}"], points[f"B_{side}"] = gap
    if (deepest := _back_of_canal(outlines.boundary(POSTERIOR_ELEMENT, facing=(SAC, AAP)), sac)) is not None:
        points["B_M"] = deepest
    if {"T_L", "T_R", "B_M"} <= points.keys():
        points |= _disc_margin_points(disc, points["T_L"], points["T_R"], points["B_M"])
    return {name: outlines.to_patient(points[name]) for name in LANDMARKS if name in points}


def _shortest_gap(disc: np.ndarray, bone: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    if not (len(disc) and len(bone)):
        return None
    squares = (disc**2).sum(1)[:, None] + (bone**2).sum(1) - 2 * disc @ bone.T
    top, bottom = np.unravel_index(squares.argmin(), squares.shape)
    return (disc[top], bone[bottom]) if squares[top, bottom] <= MAX_FORAMEN_MM**2 else None


def _back_of_canal(arch: np.ndarray, sac: np.ndarray) -> np.ndarray | None:
    """B_M: the rearmost point of the canal's back wall. On a flat wall, the middle of the flat."""
    if not len(sac):
        return None
    arch = arch[(np.abs(arch[:, 1]) <= MIDLINE_BAND_MM) & (arch[:, 0] > sac[:, 0].mean())]
    if not len(arch):
        return None
    depth = arch[:, 0].max()
    return np.array([depth, arch[arch[:, 0] > depth - 0.25, 1].mean()])


def _disc_margin_points(
    disc: np.ndarray, left: np.ndarray, right: np.ndarray, b_m: np.ndarray
) -> dict[str, np.ndarray]:
    """q is the disc margin's furthest point from T_L-T_R: behind that line if the disc crosses it, else in front."""
    width = np.linalg.norm(left - right)
    if width < MIN_FORAMEN_OFFSET_MM:
        return {}
    across = unit(left - right)
    backward = np.array([across[1], -across[0]])
    along = (disc - right) @ across
    margin = disc[(along >= 0) & (along <= width) & (disc[:, 0] > 0)]
    if not len(margin):
        return {}
    behind = (margin - right) @ backward
    herniated = behind.max() > min(MIN_HERNIATION_MM, -behind.min())
    q = margin[behind.argmax() if herniated else behind.argmin()]
    return {"q": q, **midline_points({"T_L": left, "T_R": right, "B_M": b_m, "D_C": np.zeros(2), "q": q})}


def midline_points(points: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """On the line from D_C to B_M: p where T_L-T_R crosses it, and q' at the depth of q. Points are in one plane."""
    if not {"D_C", "B_M"} <= points.keys() or np.allclose(points["D_C"], points["B_M"]):
        return {}
    start, midline = points["D_C"], unit(points["B_M"] - points["D_C"])
    found: dict[str, np.ndarray] = {}
    if {"T_L", "T_R"} <= points.keys():
        lines = np.column_stack([midline, points["T_R"] - points["T_L"]])
        (depth, _), _, rank, _ = np.linalg.lstsq(lines, points["T_R"] - start, rcond=1e-3)
        found |= {"p": start + depth * midline} if rank == 2 else {}
    if "q" in points:
        found["q'"] = start + midline * ((points["q"] - start) @ midline)
    return found
