"""Random changes of pose and appearance that the networks train with. Images run from 0 to about 1."""

import cv2
import numpy as np
from numpy.random import Generator


def unit_range(image: np.ndarray) -> np.ndarray:
    image = image.astype(np.float32) - image.min()
    return image / np.float32(max(np.percentile(image, 99.5), 1e-6))


def smooth_noise(rng: Generator, shape: tuple[int, ...], wavelength: float) -> np.ndarray:
    """A random field of about unit variance that varies over `wavelength` pixels."""
    knots = rng.standard_normal([int(size / wavelength) + 2 for size in shape], dtype=np.float32)
    return cv2.resize(knots, shape[::-1], interpolation=cv2.INTER_CUBIC)


def soft(mask: np.ndarray, sigma: float = 0.7) -> np.ndarray:
    return cv2.GaussianBlur(mask.astype(np.float32), (0, 0), sigma)


def blend(image: np.ndarray, paint: np.ndarray | float, weight: np.ndarray | np.float32) -> np.ndarray:
    return image + (paint - image) * weight


def random_pose(rng: Generator, shape: tuple[int, int], degrees: float, zoom: float, bend: float) -> np.ndarray:
    """For each pixel of a window, its (row, column) offset from the centre after a random turn, zoom and bend."""
    angle = np.radians(rng.triangular(-degrees, 0, degrees))
    scale = np.exp(rng.triangular(-zoom, 0, zoom) + rng.normal(0, 0.04, 2))
    matrix = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * scale
    rows, columns = (np.arange(side) - (side - 1) / 2 for side in shape)
    strength = rng.uniform(0, bend)
    planes = [
        np.add.outer(one * rows, other * columns) + strength * smooth_noise(rng, shape, 48) for one, other in matrix
    ]
    return np.moveaxis(np.array(planes), 0, -1)  # Stored plane by plane, on which numpy is several times faster.


def sample(image: np.ndarray, pixels: np.ndarray, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    """`image` at each (row, column) of `pixels`; zero outside it."""
    columns, rows = (np.ascontiguousarray(pixels[..., axis], np.float32) for axis in (1, 0))
    return cv2.remap(image, columns, rows, interpolation)


def other_scanner(
    rng: Generator, image: np.ndarray, saturation_chance: float = 0.2, pixel_mm: float = 1.0
) -> np.ndarray:
    """Random contrast curve, coil fall-off, resolution, saturation and noise."""
    shape = image.shape
    image = np.maximum(image, 0) ** float(np.exp(rng.normal(0, 0.25)))
    image = image * np.exp(rng.uniform(0, 0.3) * smooth_noise(rng, shape, 100 / pixel_mm))
    if rng.random() < 0.3 and pixel_mm < 2:
        coarse = [round(size / rng.uniform(1.0, 2.4)) for size in shape[::-1]]
        image = cv2.resize(cv2.resize(image, coarse, interpolation=cv2.INTER_AREA), shape[::-1])
    elif rng.random() < 0.25:
        image = image + rng.uniform(0, 1.2) * (image - soft(image, 1.2))
    if rng.random() < saturation_chance:
        image = np.minimum(image, np.percentile(image[::2, ::2], rng.uniform(80, 98)))
    if rng.random() < 0.5:
        noise = smooth_noise(rng, shape, rng.uniform(1, 2))
        image = np.abs(image + rng.uniform(0, 0.2) * image.std() * noise)
    return image.astype(np.float32)
