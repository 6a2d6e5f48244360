"""The spinal column as a chain of discs, which gives every body and disc voxel one place in one sequence.

Points are in millimetres along the sagittal view's axes: (across, down, back).
"""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from scipy import ndimage

from spinemri.geometry import unit
from spinemri.sagittal.prediction import BODY, DISC, NoSpineError, Prediction

MIN_DISC_MM2 = 20.0
SAME_DISC_MM = 11.0  # Pieces closer than this along the column are parts of one disc.
STRAY_MM, STRAY_SIZE = 17.0, 0.3  # So close to a disc, and so much smaller, a patch is no disc.
MIN_LUMBAR_PITCH_MM = 22.0  # From disc to disc. An adult's is about 35 mm in the lumbar spine and 17 mm in the neck.
MISSED_DISC_PITCH = 1.6  # Times the neighbouring pitch.
DOWN = np.array([0.0, 1.0, 0.0])


@dataclass(frozen=True, eq=False)
class Column:
    """Discs from head to foot. Disc `i` has place `2 * i + 1`; the bodies above and below it have the even places."""

    centres: np.ndarray
    normals: np.ndarray  # Toward the feet.
    unseen: np.ndarray  # Discs that were not found, but that the spacing of the others calls for.

    @property
    def place_count(self) -> int:
        return 2 * len(self.centres) + 1

    def places(self, points: np.ndarray, is_disc: np.ndarray) -> np.ndarray:
        """The place of each body or disc voxel, or -1 for one that lies too far from the column."""
        distances = (self.centres**2).sum(1) - 2 * points @ self.centres.T
        nearest = distances.argmin(1)
        offsets = points - self.centres[nearest]
        height = np.einsum("ij,ij->i", offsets, self.normals[nearest])
        places = 2 * nearest + np.where(is_disc, 1, 2 * (height > 0))
        close = np.einsum("ij,ij->i", offsets, offsets) - height**2 < 42**2
        return np.where(close & (np.abs(height) < np.where(is_disc, 16, 40)), places, -1)


def trace_column(prediction: Prediction) -> Column:
    tissue = prediction.tissue()
    tissue[:, ~_main_column(tissue)] = 0
    pieces = [prediction.to_mm(voxels) for voxels in _disc_pieces(tissue)]
    discs = _without_strays(_joined(pieces))
    if len(discs) < 2:
        raise NoSpineError
    centres = np.array([disc.mean(0) for disc in discs])
    if np.median(_pitches(centres)) < MIN_LUMBAR_PITCH_MM:
        raise NoSpineError("the vertebrae are too small for an adult's lumbar spine")
    tangents = np.gradient(centres, axis=0)
    normals = np.array([disc_normal(disc, unit(tangent)) for disc, tangent in zip(discs, tangents, strict=True)])
    return _with_missed_discs(centres, normals)


def disc_normal(points: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """The direction in which a disc is thinnest. `guess` settles it where the disc is small or seen on one slice."""
    spread = np.cov(points.T, bias=True) + 3 * (np.eye(3) - np.outer(guess, guess))
    if np.ptp(points[:, 0]) < 10:  # Too few slices to show a sideways tilt.
        spread[0, :] = spread[:, 0] = 0
        spread[0, 0] = spread.trace()
    normal = np.linalg.eigh(spread)[1][:, 0]
    return normal if normal @ guess > 0 else -normal


def _main_column(tissue: np.ndarray) -> np.ndarray:
    """Where the largest run of bodies and discs lies, seen from the side. It may jump a vertebra hidden by metal."""
    shadow = ((tissue == BODY) | (tissue == DISC)).any(0)
    runs, _ = ndimage.label(cv2.dilate(shadow.astype(np.uint8), np.ones((41, 5), np.uint8)))
    return runs == np.bincount(runs[shadow], minlength=1).argmax()


def _disc_pieces(tissue: np.ndarray) -> list[np.ndarray]:
    """Each slab's patches of disc that border a body. In 3D, the discs of a curved spine could touch."""
    pieces = []
    for index, slab in enumerate(tissue):
        patches, _ = ndimage.label(slab == DISC)
        beside_body = cv2.dilate((slab == BODY).astype(np.uint8), np.ones((9, 9), np.uint8)) > 0
        for rows, columns in ndimage.value_indices(patches, ignore_value=0).values():
            if len(rows) >= MIN_DISC_MM2 and beside_body[rows, columns].any():
                pieces.append(np.column_stack([np.full(len(rows), index), rows, columns]))
    return pieces


def _joined(pieces: list[np.ndarray]) -> list[np.ndarray]:
    """Pieces gathered into discs. Each joins the disc in whose plane it lies."""
    discs: list[np.ndarray] = []
    centres: list[np.ndarray] = []
    for piece in sorted(pieces, key=len, reverse=True):
        offsets = piece.mean(0) - np.reshape(centres, (-1, 3))
        nearest = min(range(len(discs)), key=lambda index: np.linalg.norm(offsets[index][1:]), default=None)
        if nearest is not None and (
            np.linalg.norm(offsets[nearest][1:]) < 32
            and abs(offsets[nearest] @ disc_normal(discs[nearest], DOWN)) < SAME_DISC_MM
        ):
            discs[nearest] = np.concatenate([discs[nearest], piece])
            centres[nearest] = discs[nearest].mean(0)
        else:
            discs.append(piece)
            centres.append(piece.mean(0))
    return discs


def _without_strays(discs: list[np.ndarray]) -> list[np.ndarray]:
    """From head to foot. In scoliosis a disc's tilt shows only once it is gathered, and its far side may be apart."""
    typical = np.median([len(disc) for disc in discs]) if discs else 0
    kept: list[np.ndarray] = []
    for part in sorted(discs, key=len, reverse=True):
        for index, disc in enumerate(kept):
            offset = part.mean(0) - disc.mean(0)
            height = abs(offset @ disc_normal(disc, DOWN)) if np.linalg.norm(offset[1:]) < 32 else np.inf
            if height < SAME_DISC_MM:
                kept[index] = np.concatenate([disc, part])
                break
            if height < STRAY_MM and len(part) < STRAY_SIZE * len(disc):
                break
        else:
            kept.append(part)
    return sorted((disc for disc in kept if len(disc) > 0.08 * typical), key=lambda disc: disc[:, 1].mean())


def _pitches(centres: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.diff(centres, axis=0), axis=1)


def _with_missed_discs(centres: np.ndarray, normals: np.ndarray) -> Column:
    """Fused or hidden discs still count as levels."""
    pitches = _pitches(centres)
    chain = [(centres[0], normals[0], False)]
    for index, (upper, lower) in enumerate(pairwise(centres)):
        around = np.delete(pitches, index)[max(index - 2, 0) : index + 2]
        ratio = pitches[index] / np.clip(np.median(around) if around.size else 35, 28, 40)
        steps = round(ratio) if ratio > MISSED_DISC_PITCH else 1
        chain += [(upper + (lower - upper) * step / steps, unit(lower - upper), True) for step in range(1, steps)]
        chain.append((lower, normals[index + 1], False))
    return Column(*map(np.array, zip(*chain, strict=True)))
