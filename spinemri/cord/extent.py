"""Where the canal and the cord begin and end. An outline is fitted to every section, whether or not either is there.

Places along the centreline are a millimetre apart, so they double as lengths.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from spinemri.cord.outlines import CORD_RADII, WALL_MM
from spinemri.cord.sections import CENTRAL, Sections
from spinemri.cord.tube import RAYS, Tube, along_rays

MIN_CANAL_MM = 12
END_MM = 12  # A canal that comes this near the end of the image runs on beyond it.
MIN_CORD_SUPPORT = 2.0  # About 7 mm of plain cord.
NO_CSF = 0.08  # As a share of the canal's section.
CONUS_MM = 14  # From where the cord stops looking solid to its tip.


@dataclass(frozen=True, eq=False)
class CordExtent:
    stop: int
    has_conus: bool
    bare: np.ndarray  # The places with no CSF around the cord.


def best_run(evidence: np.ndarray) -> tuple[slice, float]:
    """The run of places with the greatest sum, which bridges short stretches against it, and that sum."""
    totals = np.concatenate([[0], np.cumsum(evidence)])
    stop = int((totals - np.minimum.accumulate(totals)).argmax())
    start = int(totals[: stop + 1].argmin())
    return slice(start, stop), float(totals[stop] - totals[start])


def canal_extent(sections: Sections, canal: Tube, in_image: slice) -> tuple[slice, float]:
    """Its places, and their mean evidence. It is lined with CSF, is centred, and looks alike above and below."""
    image = ndimage.gaussian_filter1d(np.clip(sections.brightness[:, ::2, ::2], 0, 1), 1.5, axis=0)
    lining = _mean(image, sections.in_view[:, ::2, ::2] & (np.abs(canal.section_depths[:, ::2, ::2] - 1.5) < 1))
    pattern = image[:, CENTRAL[::2, ::2]]
    pattern = pattern - pattern.mean(1, keepdims=True)
    pattern = np.pad(pattern / (np.linalg.norm(pattern, axis=1, keepdims=True) + 1e-6), ((4, 4), (0, 0)), mode="edge")
    alike = (pattern[:-8] * pattern[8:]).sum(1)
    evidence = alike + 0.5 * lining - 0.25 * np.linalg.norm(canal.centroids, axis=1) - 0.75
    evidence = np.clip(ndimage.gaussian_filter1d(evidence, 3), -0.35, 0.35)[in_image]

    run, support = best_run(evidence)
    places = slice(
        0 if run.start < END_MM else in_image.start + run.start,
        len(image) if len(evidence) - run.stop < END_MM else in_image.start + run.stop,
    )
    return places, support / max(run.stop - run.start, MIN_CANAL_MM)


def cord_extent(sections: Sections, canal: Tube, core: Tube, places: slice) -> CordExtent | None:
    """The cord is even inside, with CSF beside and behind it. The roots below are speckled, and sink to the back."""
    radii, depths = CORD_RADII[::2], canal.section_depths - WALL_MM / 2
    profiles = along_rays(sections.brightness, core.centroids, radii)
    level = np.percentile(profiles[..., :4], 75, axis=(1, 2))[:, None]
    brightest = np.where(along_rays(depths, core.centroids, radii) > 0, profiles, -1)[..., 4:].max(2)
    rise = np.clip((brightest - level) / np.maximum(1 - level, 0.35), 0, 1)
    seen = along_rays(sections.in_view, core.centroids, np.minimum(core.radii + 1, 6)[..., None]) > 0.5
    csf_behind = _mean(rise[..., None], seen & (RAYS[:, :1] > -0.2))
    speckle = profiles[..., radii <= 3].std((1, 2))
    evidence = np.clip(ndimage.gaussian_filter1d(0.7 * csf_behind - 1.8 * speckle - 0.15, 2), -0.3, 0.3)
    bare = _mean(sections.brightness > 0.6, sections.in_view & (depths > 0)) < NO_CSF
    evidence[bare] = -0.01  # A squeezed canal says nothing either way.

    # All above the cord's last sighting is cord, so one first seen far down the canal needs more support.
    run, support = best_run(evidence[places])
    if support < MIN_CORD_SUPPORT + 0.03 * run.start:
        return None
    tip = places.start + run.stop + CONUS_MM
    if tip >= places.stop:
        return CordExtent(places.stop, False, bare)
    if bare[tip - CONUS_MM : tip].any():  # It ends for want of CSF, not at a conus.
        return CordExtent(min(tip + int(np.append(bare[tip:], False).argmin()), places.stop), False, bare)
    return CordExtent(tip, True, bare)


def _mean(values: np.ndarray, where: np.ndarray) -> np.ndarray:
    return (values * where).sum((1, 2)) / (where.sum((1, 2)) + 1)
