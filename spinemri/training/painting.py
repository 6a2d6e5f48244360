"""Other contrasts painted from a labelled axial T1 window. `regions` holds each class's share of each pixel."""

import cv2
import numpy as np
from numpy.random import Generator

from spinemri.anatomy import AAP, DISC, POSTERIOR_ELEMENT, SAC
from spinemri.training.augment import blend, smooth_noise, soft


def painted_t1(rng: Generator, t1: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Sometimes a low-field look, with greyer soft tissue, or a sac so full of roots that it is as grey as the disc."""
    if rng.random() < 0.35:
        t1 = t1 * (1 + rng.uniform(0, 0.7) * soft(regions[DISC], 1.5))
    if rng.random() < 0.25 and regions[DISC].sum() > 100:
        grey = np.median(t1[regions[DISC] > 0.5]) * rng.uniform(0.6, 1.0)
        roots = np.clip(rng.uniform(0.2, 1) + 0.4 * smooth_noise(rng, t1.shape, 5), 0, 1)
        t1 = blend(t1, grey, roots * soft(regions[SAC]))
    return t1


def low_field_t1(rng: Generator, t1: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Blurred, with dark annulus or ligament that runs into the sac, and lateral recesses that have lost their fat."""
    if regions[DISC].sum() < 100 or regions[SAC].sum() < 10:
        return t1
    grey = float(np.median(t1[regions[DISC] > 0.5]))
    beside = np.minimum(4 * soft(regions[SAC], rng.uniform(1.5, 3.5)), 1) * (1 - regions[SAC])

    def patches() -> np.ndarray:
        return beside * np.clip(rng.uniform(-0.3, 1) + smooth_noise(rng, t1.shape, 12), 0, 1)

    t1 = blend(t1, grey * rng.uniform(0.7, 1.2), patches() * soft(regions[AAP]))
    t1 = t1 * (1 - rng.uniform(0, 0.55) * patches() * soft(regions[DISC] + regions[POSTERIOR_ELEMENT]))
    return soft(np.maximum(t1, 0) ** rng.uniform(0.6, 1.0), rng.uniform(0.3, 1.0))


def painted_t2(rng: Generator, t1: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """A T2, PD or fat-suppressed look: darker mid-tones, a bright sac with dark roots, a nucleus of any brightness."""
    t1 = t1 / max(float(np.percentile(t1, 97)), 0.05)
    image = t1 ** rng.triangular(0.8, 1.1, 2.0)
    canal = regions[AAP] > 0.5
    if rng.random() < 0.1:
        image = blend(t1, rng.uniform(0.15, 0.4), np.clip(3 * t1 - 1.1, 0, 1))
        csf = rng.uniform(0.6, 1.5)
    else:
        # Often the CSF is barely brighter than the epidural fat around it.
        fat = max(float(np.percentile(image[canal], 90)), 0.3) if canal.any() else 1.0
        csf = fat * rng.choice(
            [rng.uniform(0.62, 1.0), rng.uniform(1.0, 1.4), rng.uniform(1.4, 2.4)], p=[0.35, 0.4, 0.25]
        )
    image = image * (1 - rng.uniform(0, 0.5) * soft(regions[POSTERIOR_ELEMENT]) * (t1 < 0.5))

    nucleus = soft(
        _depth(regions[DISC]) + 2 * smooth_noise(rng, t1.shape, 12) > rng.uniform(5, 16), rng.uniform(1.5, 5)
    )
    image = image * (1 - rng.uniform(-0.2, 0.7) * soft(regions[DISC]))
    image = image + 0.8 * rng.random() ** 2 * nucleus * regions[DISC] * (1 + 0.15 * smooth_noise(rng, t1.shape, 5))

    if (sac_depth := _depth(regions[SAC])).any():
        roots = rng.uniform(0.15, 0.7) * _roots(rng, sac_depth) * (rng.random() < 0.7)
        if rng.random() < 0.7:
            roots = np.maximum(roots, rng.uniform(0.35, 0.85) * _roots_along_wall(rng, sac_depth))
        if rng.random() < 0.5:
            roots = np.maximum(roots, rng.uniform(0.2, 0.6) * _roots_seen_on_t1(t1, sac_depth))
        sac = csf * (1 + 0.05 * smooth_noise(rng, t1.shape, 6)) * (1 - roots)
        # Fat is drawn up to the sac, or T1's dark edge would outline it on every painted slice.
        if rng.random() < 0.5:
            image = blend(
                image, cv2.dilate(image, np.ones((3, 3))), np.minimum(3 * soft(regions[SAC], 1.0), 1) * regions[AAP]
            )
        share = soft(regions[SAC], 0.55)
        image = blend(image, sac, share)
        # The dura and the chemical shift may leave a thin, broken dark line.
        darkness = np.clip(rng.uniform(-0.15, 0.55) + 0.15 * smooth_noise(rng, t1.shape, 12), 0, 0.85)
        image = image * (1 - 4 * share * (1 - share) * darkness)
    return image


def with_dark_wall(rng: Generator, t2: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Against disc and ligament, the outermost part of a T1's sac is dura and partial volume, and so is dark on T2."""
    solid = regions[DISC] + regions[POSTERIOR_ELEMENT]
    wall = np.minimum(rng.uniform(0.5, 3.5) * soft(solid, 1.1), 1) * soft(regions[SAC], 0.8) ** 0.5
    return blend(t2, np.minimum(soft(t2 * solid, 2) / (soft(solid, 2) + 1e-3), t2), wall)


def _depth(share: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((share > 0.5).astype(np.uint8), cv2.DIST_L2, 3)


def _roots_along_wall(rng: Generator, sac_depth: np.ndarray) -> np.ndarray:
    """Thick roots in a row along each side, as at the lowest levels. Most leave a sliver of CSF against the wall."""
    roots, rim = np.zeros(sac_depth.shape, np.float32), rng.uniform(1, 2.8)
    centre, band = np.argwhere(sac_depth).mean(0), np.argwhere((sac_depth >= rim) & (sac_depth < rim + 1.3))
    if len(band) > 20:
        angles = np.degrees(np.arctan2(*(band - centre).T[::-1]))  # From straight back.
        for angle in np.linspace(rng.uniform(10, 50), rng.uniform(60, 135), rng.integers(2, 7)):
            for side in (-1, 1):
                row, column = band[np.abs(angles - side * angle + rng.normal(0, 6)).argmin()]
                radius = rng.uniform(0.7, 1.5 + (angle > 80))
                disc = np.hypot(*(np.indices((7, 7)) - 3 + rng.uniform(-0.5, 0.5, (2, 1, 1))))
                if (patch := roots[row - 3 : row + 4, column - 3 : column + 4]).shape == disc.shape:
                    np.maximum(patch, np.clip(radius + 0.5 - disc, 0, 1), out=patch)
    return soft(roots, 0.5)


def _roots_seen_on_t1(t1: np.ndarray, sac_depth: np.ndarray) -> np.ndarray:
    """They are brighter than CSF there."""
    if not (inner := t1[sac_depth > 1.5]).size:
        return np.zeros_like(sac_depth)
    low, high = np.percentile(inner, [30, 97])
    return np.clip((t1 - low) / max(high - low, 1e-3), 0, 1) * np.minimum(sac_depth / 2.5, 1)


def _roots(rng: Generator, sac_depth: np.ndarray) -> np.ndarray:
    """Dots that mostly sink to the back of the sac and crowd a small one; sometimes the conus as well."""
    inside = np.argwhere(sac_depth >= min(rng.choice([1.0, 1.5]), sac_depth.max()))
    backness = (inside[:, 0] - inside[:, 0].mean()) / (inside[:, 0].std() + 1e-6)
    chances = np.exp(rng.uniform(0, 2) * backness)
    roots = np.zeros(sac_depth.shape, np.float32)
    roots[tuple(rng.choice(inside, round(np.exp(rng.uniform(0.5, 3.9))), p=chances / chances.sum()).T)] = 1
    sigma = rng.uniform(0.7, 1.2)
    roots = soft(roots, sigma) * 2 * np.pi * sigma**2
    if rng.random() < 0.1 and len(inside) > 200:
        roots += soft(sac_depth > rng.uniform(0.35, 0.7) * sac_depth.max(), 0.8)
    return np.minimum(roots, 1)
