"""SegNet's four regions on one axial slice."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy import ndimage
from scipy.special import softmax

from spinemri.anatomy import AAP, DISC, POSTERIOR_ELEMENT, SAC
from spinemri.canal.bias import bias_corrected
from spinemri.canal.composite import composite
from spinemri.canal.mirror import unhanded
from spinemri.canal.registration import register, shift_between
from spinemri.geometry import Grid, Volume
from spinemri.networks.runner import Model
from spinemri.networks.window import Window, antialiased, standardised

PIXEL_MM = 0.6875
WINDOW = (160, 128)
SEARCH_SIDE = 352  # The canal is looked for within this many pixels, around the middle of the slice.
CLIP_PERCENTILE = 99.95  # A small sac is often the brightest thing in view, and only just brighter than fat.
MIN_SAC_MM2, MIN_DISC_MM2 = 8.0, 300.0


@dataclass(frozen=True, eq=False)
class Regions:
    labels: Volume  # AXIAL_LABELS values, on the slice's grid.
    certainty: float  # The Dice that the network expects of its own sac outline.

    @property
    def sac_area_mm2(self) -> float:
        return float((self.labels.voxels == SAC).sum() * self.labels.grid.spacing[1:].prod())


def segment_regions(image: Volume, is_t1: bool, model: Model, near: np.ndarray | None = None) -> Regions | None:
    """`image` is one slice in the axial view; `near`, a patient point near the canal. None if there is no sac."""
    view, image = image.grid, unhanded(image)
    pixels, spacing = _prepared(image), image.grid.spacing[1:]

    def network_input(window: Window) -> np.ndarray:
        crop = standardised(window.resample(pixels), CLIP_PERCENTILE)
        return composite(crop, None) if is_t1 else composite(None, crop)

    if near is None:
        whole = Window.covering(pixels.shape, spacing, PIXEL_MM)
        rows, columns = (min(side, SEARCH_SIDE) for side in whole.shape)
        search = Window(whole.centre, spacing, (rows, columns), PIXEL_MM)
    else:
        search = _window_at(image.grid.to_index(near)[1:], spacing)
    rough = _main_parts(model(network_input(search)[None])[0].argmax(0).astype(np.uint8), PIXEL_MM**2)
    canal = np.argwhere(rough == SAC) if (rough == SAC).any() else np.argwhere(rough == AAP)
    if not canal.size:
        return None
    window = _window_at(search.to_slice(canal.mean(0)), spacing)
    return _regions(network_input(window), window, image.grid, view, model)


def segment_pair(
    t1: Volume, t1_alone: Regions, t2: Volume, t2_alone: Regions, model: Model, t1_to_t2: np.ndarray | None = None
) -> Regions | None:
    """Both contrasts together, on the T1's grid. Without `t1_to_t2`, registration starts from what each gave alone."""
    view, t1 = t1.grid, unhanded(t1)
    spacing, t1_labels = t1.grid.spacing[1:], t1_alone.labels.reordered(t1.grid.directions)
    window = _window_at(np.argwhere(t1_labels.voxels[0] == SAC).mean(0), spacing)
    t1_grid = t1.grid if t1_to_t2 is None else t1.grid.moved(t1_to_t2)
    by_headers = (np.linalg.inv(t2.grid.affine) @ t1_grid.affine)[np.ix_([2, 1], [2, 1, 3])]

    def from_t2(pixels: np.ndarray, *movement: np.ndarray) -> np.ndarray:
        steps = [np.vstack([step, (0, 0, 1)]) for step in (window.matrix, *movement)]
        matrix = np.linalg.multi_dot([by_headers, *steps])
        return cv2.warpAffine(pixels, matrix, WINDOW[::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)

    def solid_parts(labels: Volume) -> np.ndarray:
        return np.dstack([labels.voxels[0] == value for value in (DISC, POSTERIOR_ELEMENT)]).astype(np.float32)

    fixed, moving = window.resample(_prepared(t1)), _prepared(t2)
    movement = np.eye(2, 3)
    if t1_to_t2 is None:
        shift = shift_between(window.resample(solid_parts(t1_labels)), from_t2(solid_parts(t2_alone.labels)))
        movement = register(fixed, from_t2(moving), shift)
    channels = [standardised(pixels, CLIP_PERCENTILE) for pixels in (fixed, from_t2(moving, movement))]
    registered = from_t2(np.ones_like(moving), movement) > 0.99
    return _regions(composite(channels[0], channels[1], registered), window, t1.grid, view, model)


def _prepared(image: Volume) -> np.ndarray:
    """Ready to be sampled at the network's pixel size."""
    pixels = antialiased(image.voxels[0], image.grid.spacing[1:], PIXEL_MM)
    return bias_corrected(pixels - pixels.min())


def _window_at(pixel: np.ndarray, spacing: np.ndarray) -> Window:
    """Snapped to a pixel's corner, so that rounding in a header cannot change the result."""
    return Window(np.floor(pixel) + 0.5, spacing, WINDOW, PIXEL_MM)


def _regions(channels: np.ndarray, window: Window, grid: Grid, view: Grid, model: Model) -> Regions | None:
    """The window is on `grid`; the labels are returned in the order of `view`."""
    # The mean with the mirror image is more accurate.
    straight, mirrored = softmax(model(np.stack([channels, channels[..., ::-1]])), axis=1)
    chances = (straight + mirrored[..., ::-1]) / 2
    # A spur under 4 mm wide is the midline septum or a vein, and would pass for a herniation.
    disc = cv2.morphologyEx(chances[DISC], cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7)))
    chances[AAP] += chances[DISC] - disc
    chances[DISC] = disc
    pixel_mm2 = grid.spacing[1:].prod()
    # Only the part of the slice under the window, which on a large matrix is a small part.
    low, high = np.clip(
        window.to_slice(np.array([(-1, -1), WINDOW])).astype(int) + np.array([[0], [2]]), 0, grid.shape[1:]
    )
    if (low >= high).any():
        return None
    pasted = [replace(window, centre=window.centre - low).paste(chance, tuple(high - low)) for chance in chances]
    labels = np.zeros(grid.shape[1:], np.uint8)
    labels[tuple(map(slice, low, high))] = _main_parts(np.dstack(pasted).argmax(2).astype(np.uint8), pixel_mm2)
    if (labels == SAC).sum() * pixel_mm2 < MIN_SAC_MM2 or (labels == DISC).sum() * pixel_mm2 < MIN_DISC_MM2:
        return None
    sac = chances.argmax(0) == SAC
    certainty = 2 * chances[SAC][sac].sum() / (chances[SAC].sum() + sac.sum())
    return Regions(Volume(labels[None], grid).reordered(view.directions), float(certainty))


def _main_parts(labels: np.ndarray, pixel_mm2: float) -> np.ndarray:
    """One disc and one sac, without holes, and nothing that stands apart from them."""
    labels = labels * _largest(labels > 0, weights=1 + 20 * (labels == SAC))
    for value in (DISC, SAC):
        part = _largest(labels == value)
        labels[labels == value] = AAP if value == SAC else 0
        labels[part] = value
    pieces, _ = ndimage.label(labels == POSTERIOR_ELEMENT)
    labels[(pieces > 0) & (np.bincount(pieces.ravel())[pieces] * pixel_mm2 < 15)] = 0
    return labels


def _largest(mask: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The largest connected part, filled."""
    count, parts = cv2.connectedComponents(mask.astype(np.uint8), connectivity=4)
    if count == 1:
        return mask
    part = parts == np.bincount(parts[mask], None if weights is None else weights[mask]).argmax()
    outlines, _ = cv2.findContours(part.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), outlines, -1, 1, cv2.FILLED) > 0
