"""From a sagittal volume to named bodies, discs and the canal."""

from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from spinemri.anatomy import CANAL, LEVELS, SPINE_LABELS
from spinemri.geometry import Volume
from spinemri.networks.runner import Forward
from spinemri.sagittal import prediction as tissues
from spinemri.sagittal.anchor import Anchor
from spinemri.sagittal.body_measures import MIN_BODY_MM2
from spinemri.sagittal.column import Column
from spinemri.sagittal.double_reading import double_read
from spinemri.sagittal.numbering import SURE_AGREEMENT, UNCERTAIN_NUMBERING, Numbering
from spinemri.sagittal.prediction import NoSpineError, Prediction, predict
from spinemri.sagittal.reading import read_column
from spinemri.threads import in_threads

MIN_PATCH_MM2 = 12.0
CLEARLY_BETTER = 1.05


@dataclass(frozen=True, eq=False)
class Spine:
    labels: Volume  # SPINE_LABELS values, on the grid of the image.
    finding_scores: dict[str, np.ndarray]  # For each level found, the logits of SCORES, before calibration.
    review: list[str]

    @property
    def levels(self) -> list[str]:
        return list(self.finding_scores)


def segment_spine(volume: Volume, model: Forward, anchor: Anchor | None = None, second: Forward | None = None) -> Spine:
    """`volume` is in the sagittal view. `second` is the second reader."""
    prediction = predict(volume, model)
    reading, dispute = (
        double_read(prediction, second, volume.grid) if second else (read_column(prediction, volume.grid), None)
    )
    column, numbering = reading.column, reading.numbering
    # The check takes time, so it is left out where the votes agree and the lowest disc is the steepest, as is usual.
    lean = column.normals[:, 2]
    if numbering.agreement < SURE_AGREEMENT or lean[-1] < np.abs(lean[: len(lean) // 2]).max():
        _check_orientation(volume.slice(round(np.median(column.centres[:, 0]) / volume.grid.spacing[0])), model)
    if anchor:
        numbering = reading.counted_from(
            LEVELS.index(anchor.level) - anchor.place(column, numbering.labels, volume.grid)
        )
    labels = _label_map(volume, reading.prediction, column, numbering)
    present = _without_slivers(labels, volume.grid.spacing)
    scores = {LEVELS[v - 1]: reading.scores[place] for place, v in enumerate(numbering.labels) if v in present}
    if sum(level in scores for level in LEVELS[0 if anchor else SPINE_LABELS["L1"] - 1 :]) < 3:
        raise NoSpineError
    doubt = (dispute or reading.doubt()) if "S1" in scores else "the sacrum is not in view"
    doubts = [f"{UNCERTAIN_NUMBERING}: {doubt}"] if doubt and not anchor else []
    return Spine(Volume(labels, volume.grid), scores, [*doubts, *_gaps(list(scores), column)])


def _check_orientation(image: Volume, model: Forward) -> None:
    """Refuses a slice that is an ordinary lumbar spine when flipped, and a clearer one than as it is."""
    clarities = {"": 0.0}
    for fault, axes in (("", ()), ("back to front", 2), ("upside down", 1), ("turned by 180 degrees", (1, 2))):
        with suppress(NoSpineError):
            reading = read_column(predict(Volume(np.flip(image.voxels, axes), image.grid), model), image.grid)
            numbering = reading.numbering
            if not fault:
                clarities[fault] = CLEARLY_BETTER * reading.clarity
            elif numbering.agreement >= SURE_AGREEMENT and SPINE_LABELS["S1"] in numbering.labels:
                clarities[fault] = reading.clarity
    if fault := max(clarities, key=clarities.__getitem__):
        raise NoSpineError(f"the anatomy is {fault} against the orientation in their header")


def _label_map(volume: Volume, prediction: Prediction, column: Column, numbering: Numbering) -> np.ndarray:
    spacing = volume.grid.spacing
    names = np.append(numbering.labels, np.uint8(0))  # Place -1 has no name.
    labels = prediction.tissue_on_slices(volume.grid.shape)

    def name_slice(index: int) -> None:
        tissue = labels[index]
        rows, columns = np.nonzero((tissue == tissues.BODY) | (tissue == tissues.DISC))
        points = np.column_stack([np.full(len(rows), index), rows, columns]) * spacing
        named = names[column.places(points, tissue[rows, columns] == tissues.DISC)]
        tissue[tissue == tissues.CANAL] = SPINE_LABELS[CANAL]
        tissue[rows, columns] = named
        _tidy(tissue, MIN_PATCH_MM2 / spacing[1:].prod())

    in_threads(name_slice, np.flatnonzero(labels.any((1, 2))))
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


def _without_slivers(labels: np.ndarray, spacing: np.ndarray) -> set[int]:
    """Erases an end body of which only a sliver is in view. Returns the values of the levels that are left."""
    boxes = {value: box for value, box in enumerate(ndimage.find_objects(labels, len(LEVELS)), start=1) if box}
    for value in {min(boxes), max(boxes)} if boxes else ():
        own = labels[boxes[value]] == value
        if value % 2 and own.sum((1, 2)).max() * spacing[1:].prod() < MIN_BODY_MM2:
            labels[boxes.pop(value)][own] = 0
    return set(boxes)


def _gaps(levels: list[str], column: Column) -> list[str]:
    run = LEVELS[LEVELS.index(levels[0]) : LEVELS.index(levels[-1])]
    if absent := [level for level in run if level not in levels]:
        return [f"not found, so counted by spacing alone: {', '.join(absent)}"]
    return [f"{UNCERTAIN_NUMBERING}: the discs are unevenly spaced"] if column.unseen.any() else []
