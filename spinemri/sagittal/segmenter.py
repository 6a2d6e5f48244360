"""From a sagittal volume to named bodies, discs and the canal."""

from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from spinemri.anatomy import CANAL, LEVELS, SPINE_LABELS
from spinemri.geometry import Volume
from spinemri.networks.prompts import FINDING_CHANNELS, LEVEL_CHANNELS, OUTPUT_STRIDE
from spinemri.networks.runner import Model
from spinemri.sagittal import prediction as tissues
from spinemri.sagittal.column import Column, trace_column
from spinemri.sagittal.numbering import SURE_AGREEMENT, UNCERTAIN_NUMBERING, Numbering, number_column
from spinemri.sagittal.prediction import NoSpineError, Prediction, predict

MIN_PATCH_MM2 = 12.0
CLEARLY_BETTER = 0.05  # In the network's agreement with a numbering.
MID_SAGITTAL_MM = 5.0  # Findings were learned on mid-sagittal slices, so they are read within this of the middle.


@dataclass(frozen=True, eq=False)
class Spine:
    labels: Volume  # SPINE_LABELS values, on the grid of the image.
    finding_scores: dict[str, np.ndarray]  # For each level found, the logits of FINDINGS, before calibration.
    review: list[str]

    @property
    def levels(self) -> list[str]:
        return list(self.finding_scores)


def segment_spine(volume: Volume, model: Model) -> Spine:
    """`volume` is in the sagittal view."""
    prediction, column, numbering, findings = _numbered(volume, model)
    if numbering.agreement < SURE_AGREEMENT - CLEARLY_BETTER:
        middle = volume.slice(round(np.median(column.centres[:, 0]) / volume.grid.spacing[0]))
        _check_orientation(middle, model, numbering.agreement)
    labels = _label_map(volume, prediction, column, numbering)
    present = {value for value, box in enumerate(ndimage.find_objects(labels), start=1) if box}
    scores = {LEVELS[value - 1]: findings[place] for place, value in enumerate(numbering.labels) if value in present}
    if sum(level in scores for level in LEVELS[SPINE_LABELS["L1"] - 1 :]) < 3:
        raise NoSpineError
    return Spine(Volume(labels, volume.grid), scores, _doubts(list(scores), column, numbering))


def _numbered(volume: Volume, model: Model) -> tuple[Prediction, Column, Numbering, np.ndarray]:
    prediction = predict(volume, model)
    column = trace_column(prediction)
    votes, findings, sizes = _pooled(prediction, column)
    return prediction, column, number_column(votes, np.minimum(sizes / max(np.median(sizes), 1), 1)), findings


def _check_orientation(image: Volume, model: Model, agreement: float) -> None:
    """Refuses a slice that is plainly a lumbar spine only when it is flipped."""
    agreements = {"": max(agreement + CLEARLY_BETTER, SURE_AGREEMENT - CLEARLY_BETTER)}
    for fault, axes in (("back to front", 2), ("upside down", 1), ("turned by 180 degrees", (1, 2))):
        with suppress(NoSpineError):
            agreements[fault] = _numbered(Volume(np.flip(image.voxels, axes), image.grid), model)[2].agreement
    if fault := max(agreements, key=agreements.__getitem__):
        raise NoSpineError(f"the anatomy is {fault} against the orientation in their header")


def _pooled(prediction: Prediction, column: Column) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each place in the column: mean level logits, mean mid-sagittal finding logits, and its number of voxels."""
    tissue = prediction.coarse_tissue()
    voxels = np.argwhere((tissue == tissues.BODY) | (tissue == tissues.DISC))
    points = prediction.to_mm(voxels, OUTPUT_STRIDE)
    places = column.places(points, tissue[tuple(voxels.T)] == tissues.DISC)
    logits = prediction.logits[voxels[:, 0], :, voxels[:, 1], voxels[:, 2]]
    pooled, central = np.zeros((2, column.place_count, logits.shape[1]))
    for place in np.unique(places[places >= 0]):
        own = places == place
        sideways = np.abs(points[own, 0] - points[own, 0].mean())
        pooled[place] = logits[own].mean(0)
        central[place] = logits[own][sideways <= max(MID_SAGITTAL_MM, sideways.min())].mean(0)
    sizes = np.bincount(places[places >= 0], minlength=column.place_count)
    return pooled[:, LEVEL_CHANNELS], central[:, FINDING_CHANNELS], sizes


def _label_map(volume: Volume, prediction: Prediction, column: Column, numbering: Numbering) -> np.ndarray:
    spacing = volume.grid.spacing
    names = np.append(numbering.labels, np.uint8(0))  # Place -1 has no name.
    labels = prediction.tissue_on_slices(volume.grid.shape)
    for index, tissue in enumerate(labels):
        if not tissue.any():
            continue
        rows, columns = np.nonzero((tissue == tissues.BODY) | (tissue == tissues.DISC))
        points = np.column_stack([np.full(len(rows), index), rows, columns]) * spacing
        named = names[column.places(points, tissue[rows, columns] == tissues.DISC)]
        tissue[tissue == tissues.CANAL] = SPINE_LABELS[CANAL]
        tissue[rows, columns] = named
        _tidy(tissue, MIN_PATCH_MM2 / spacing[1:].prod())
    # A slice with only a speck of canal shows a nerve root's sleeve.
    is_canal = labels == SPINE_LABELS[CANAL]
    canal = is_canal.sum((1, 2))
    labels[(canal < 0.05 * canal.max())[:, None, None] & is_canal] = 0
    return labels


def _tidy(labels: np.ndarray, min_pixels: float) -> None:
    """Drops each label's specks from a slice, and fills its holes."""
    for value, box in enumerate(ndimage.find_objects(labels), start=1):
        if box:
            region = labels[box]
            outlines, _ = cv2.findContours(
                (region == value).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
            )
            areas = np.array([cv2.contourArea(outline) for outline in outlines])
            large = [outlines[index] for index in np.flatnonzero(areas >= max(min_pixels, 0.08 * areas.max()))]
            kept = cv2.drawContours(np.zeros(region.shape, np.uint8), large, -1, 1, cv2.FILLED) > 0
            region[region == value] = 0
            region[kept & (region == 0)] = value


def _doubts(levels: list[str], column: Column, numbering: Numbering) -> list[str]:
    doubts = []
    if "S1" not in levels:
        doubts.append(f"{UNCERTAIN_NUMBERING}: the sacrum is not in view")
    elif numbering.agreement < SURE_AGREEMENT:
        doubts.append(f"{UNCERTAIN_NUMBERING}: check for a transitional vertebra")
    run = LEVELS[LEVELS.index(levels[0]) : LEVELS.index(levels[-1])]
    if absent := [level for level in run if level not in levels]:
        doubts.append(f"not found, so counted by spacing alone: {', '.join(absent)}")
    elif column.unseen.any():
        doubts.append(f"{UNCERTAIN_NUMBERING}: the discs are unevenly spaced")
    return doubts
