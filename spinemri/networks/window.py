"""The part of a slice that a network sees, at the network's pixel size."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

CLIP_PERCENTILE = 99.5


def network_side(pixels: float) -> int:
    """The networks take sides that are a multiple of 32."""
    return 32 * max(math.ceil(round(pixels / 32, 3)), 2)


def antialiased(image: np.ndarray, spacing: np.ndarray, pixel_mm: float) -> np.ndarray:
    """`image` blurred just enough to be sampled every `pixel_mm`."""
    image = np.ascontiguousarray(image, np.float32)
    sigma = 0.4 * np.sqrt(np.maximum((pixel_mm / spacing) ** 2 - 1, 1e-4))
    return cv2.GaussianBlur(image, (0, 0), sigmaX=sigma[1], sigmaY=sigma[0])


def standardised(image: np.ndarray, clip_percentile: float = CLIP_PERCENTILE) -> np.ndarray:
    """Zero mean and unit variance, with the brightest pixels clipped."""
    image = np.minimum(image, np.percentile(image[::2, ::2], clip_percentile))
    return ((image - image.mean()) / max(float(image.std()), 1e-12)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Window:
    """`shape` pixels of `pixel_mm` around `centre`. The centre and `spacing` are the slice's, as (row, column)."""

    centre: np.ndarray
    spacing: np.ndarray
    shape: tuple[int, int]
    pixel_mm: float

    @classmethod
    def covering(cls, shape: tuple[int, ...], spacing: np.ndarray, pixel_mm: float) -> "Window":
        rows, columns = map(network_side, np.array(shape) * spacing / pixel_mm)
        return cls((np.array(shape) - 1) / 2, spacing, (rows, columns), pixel_mm)

    @property
    def step(self) -> np.ndarray:
        return self.pixel_mm / self.spacing

    def to_slice(self, pixel: np.ndarray) -> np.ndarray:
        return self.centre + (pixel - (np.array(self.shape) - 1) / 2) * self.step

    def to_window(self, pixel: np.ndarray) -> np.ndarray:
        return (pixel - self.to_slice(np.zeros(2))) / self.step

    def resample(self, image: np.ndarray) -> np.ndarray:
        return cv2.warpAffine(image, self.matrix, self.shape[::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)

    def cut(self, image: np.ndarray) -> np.ndarray:
        """Network input from a slice."""
        source = antialiased(image, self.spacing, self.pixel_mm)
        return standardised(self.resample(source - source.min()))

    def paste(self, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """A map that covers the window, interpolated back on a slice of `shape`; zero outside the window."""
        return cv2.warpAffine(np.ascontiguousarray(values, np.float32), self.matrix, shape[::-1])

    @property
    def matrix(self) -> np.ndarray:
        """From a (column, row) of the window to the slice's."""
        return np.column_stack([np.diag(self.step[::-1]), self.to_slice(np.zeros(2))[::-1]])
