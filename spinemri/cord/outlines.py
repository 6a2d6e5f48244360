"""The wall of the canal and the surface of the cord in each section."""

import numpy as np
from scipy import ndimage

from spinemri.cord.centreline import smoothed
from spinemri.cord.circles import best_path, circle_votes
from spinemri.cord.search import CORD_RADII_MM
from spinemri.cord.sections import OFFSETS_MM, PIXEL_MM, Sections
from spinemri.cord.tube import Tube, along_rays, best_outlines, rounded

CANAL_STEP_MM, CORD_STEP_MM = 0.5, 0.25
CANAL_RADII, CORD_RADII = np.arange(1.5, 14.6, CANAL_STEP_MM), np.arange(0.5, 8.6, CORD_STEP_MM)
ROOT_BRIGHTNESS = 0.35  # Nerve roots are about this bright. They belong to the canal as much as CSF does.
SHOULDER, WALL_MM = 0.92, 1.0  # The wall is this far beyond where the brightness has fallen to that share.
FAT_PAD_MM = 19  # Epidural fat and root sleeves bulge from the canal for less than half of this length.


def canal_wall(sections: Sections) -> Tube:
    """The steep fall to dark around the CSF and the nerve roots."""
    centres = np.zeros((len(sections.brightness), 2))
    brightness = along_rays(sections.brightness, centres, CANAL_RADII)
    profiles = ndimage.gaussian_filter1d(np.clip(brightness, -0.2, ROOT_BRIGHTNESS) / ROOT_BRIGHTNESS, 1.5, axis=0)
    seen = along_rays(sections.in_view, centres, CANAL_RADII) > 0.5
    fall = np.maximum(ndimage.correlate1d(profiles, [0.5, 0.5, 0, -0.5, -0.5], mode="nearest"), 0) * seen
    enclosed = 0.05 * np.cumsum(np.clip(profiles - 0.15, -0.3, 0.3) * seen, axis=2)
    edges = best_outlines(fall + enclosed, step_cost=0.04)
    radii = CANAL_RADII[0] + CANAL_STEP_MM * _shoulders(brightness, edges)
    radii = rounded(ndimage.median_filter(radii, (FAT_PAD_MM, 1)), _at(fall, edges) + 0.1, harmonics=4, length_mm=3)
    return Tube(sections.line, centres, radii + WALL_MM)


def cord_surface(sections: Sections, canal: Tube) -> Tube:
    """The dark core of the canal. Below the conus that is a bundle of roots."""
    depths = canal.section_depths - WALL_MM / 2
    image = ndimage.gaussian_filter1d(np.minimum(sections.brightness, 1.2), 1.0, axis=0)
    coarse = image[:, ::2, ::2]
    darkness = 1 - ndimage.uniform_filter(np.clip(coarse, 0.25, 1), (1, 3, 3))
    scores = circle_votes(-coarse, CORD_RADII_MM, full_edge=0.25) + 0.5 * darkness
    scores -= 0.4 * np.clip(3 - depths[:, ::2, ::2], 0, 3)
    centres = smoothed(OFFSETS_MM[0] + 2 * PIXEL_MM * best_path(scores, step_cost=0.4, max_step=1), 4)

    for _ in range(2):
        profiles, room = along_rays(image, centres, CORD_RADII), along_rays(depths, centres, CORD_RADII)
        rise = np.maximum(ndimage.correlate1d(profiles, [-1, 0, 0, 0, 1], mode="nearest"), 0) * (room > 0)
        core = np.median(profiles[..., :4], axis=(1, 2), keepdims=True)
        enclosed = 0.1 * np.cumsum(np.minimum((core + 1) / 2 - profiles, 0.1), axis=2)
        edges = best_outlines(rise + enclosed + 0.3 * np.minimum(room - 0.3, 0), step_cost=0.012)
        radii, weights = CORD_RADII[edges], _at(rise, edges) + 0.03
        # Roots and ligaments only ever add to the outline, so rays that stick out of a first fit count for less.
        excess = np.maximum(radii - rounded(radii, weights, harmonics=2, length_mm=5), 0)
        radii = rounded(radii, weights / (1 + (excess / 0.2) ** 2), harmonics=3, length_mm=1.5)
        cord = Tube(sections.line, centres, radii)
        centres = smoothed(cord.centroids, 3)
    return cord


def _at(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    return np.take_along_axis(values, indices[..., None], 2)[..., 0]


def _shoulders(profiles: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Where each profile begins to fall toward its edge, as a fractional index. Blur cannot push this outward."""
    around = np.arange(-5, 4)
    window = np.take_along_axis(profiles, np.clip(edges[..., None] + around, 0, profiles.shape[2] - 1), 2)
    window = np.maximum.accumulate(window[..., ::-1], 2)[..., ::-1]
    level = window[..., -1:] + SHOULDER * (window[..., :1] - window[..., -1:])
    shares = (window[..., :-1] - level) / (window[..., :-1] - window[..., 1:] + 1e-6)
    return edges + around[0] + np.clip(shares, 0, 1).sum(2)
