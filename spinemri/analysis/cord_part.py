"""The cord and CSF, on the T2 series that shows them best."""

import numpy as np

from spinemri.analysis.work import Work
from spinemri.anatomy import CANAL, CORD_LABELS, CSF, SPINE_LABELS
from spinemri.cord.kseg import Cord, in_cord_view, segment_cord
from spinemri.cord.shape import MAX_VOXEL_MM
from spinemri.cord.table import cord_reasons, cord_rows
from spinemri.errors import InputError, NotInStudyError
from spinemri.geometry import Plane, Volume
from spinemri.results.result import Table
from spinemri.results.tables import CORD_COLUMNS
from spinemri.study.series import Contrast, Series, Stack

MIN_EXTENT_MM = 11  # The slices must span the cord's width, or as much of its length.
BRIGHT_CSF = (Contrast.T2, None, Contrast.FAT_SUPPRESSED)  # In order of preference.


FoundCord = tuple[Series, Stack, Volume, Cord]


def add_cord(work: Work, found: FoundCord) -> None:
    series, stack, image, cord = found
    discs = work.levels.discs if work.levels else []
    if work.levels and work.levels.series is series:
        _keep_out_of_bone(cord.labels.voxels, work.levels.spine.labels.reordered(image.grid.directions).voxels)
    work.use(series, "cord")
    work.add_segmentation("cord", stack, image, cord.labels, CORD_LABELS)

    rows = cord_rows(cord.labels, discs, cord.doubts)
    work.result.tables["cord"] = Table(CORD_COLUMNS, rows)
    work.result.review += cord_reasons(rows, cord.conus)
    if cord.problem:
        work.result.review.append(f"cord: {cord.problem}")
    if cord.conus is not None:
        work.result.landmarks["cord"] = {"Conus": cord.conus}


def _keep_out_of_bone(labels: np.ndarray, spine: np.ndarray) -> None:
    """No CSF in a body or disc. S2 has no label, so from the middle of S1 down all but the canal counts as bone."""
    bone = spine > 0
    if (sacrum := np.flatnonzero((spine == SPINE_LABELS["S1"]).any((1, 2)))).size:
        bone[round(sacrum.mean()) :] = True
    labels[(labels == CSF) & bone & (spine != SPINE_LABELS[CANAL])] = 0


def find_cord(work: Work) -> FoundCord:
    """It leaves `work` as it is, so it can run beside the other methods."""
    failure, guide = None, work.guidance.centreline
    if guide is None and work.levels:
        guide = work.levels.canal_line
    for series, stack in _candidates(work):
        image = in_cord_view(stack, series.plane)
        try:
            return series, stack, image, segment_cord(image, guide)
        except InputError as error:
            failure = failure or error
    assert failure
    raise failure


def _candidates(work: Work) -> list[tuple[Series, Stack]]:
    """3D before thick slices, and sagittal before axial. Of axial stacks at several angles, the highest."""
    every = list(dict.fromkeys([*work.selection.sagittal, *work.selection.axial]))
    bright = [series for series in every if series.contrast in BRIGHT_CSF]
    if not bright:
        others = " and ".join(dict.fromkeys(str(series.contrast) for series in every))
        raise NotInStudyError(f"the cord needs a T2 series{f', and the study has only {others}' if others else ''}")
    stacks = [
        (
            series,
            max(series.stacks, key=lambda stack: stack.grid.centre[2])
            if series.plane == Plane.AXIAL
            else series.main_stack,
        )
        for series in bright
    ]
    stacks = [
        (series, stack) for series, stack in stacks if len(stack.present) * stack.grid.spacing[0] >= MIN_EXTENT_MM
    ]
    if not stacks:
        raise NotInStudyError("the T2 series has too few slices for the cord")
    return sorted(stacks, key=lambda pair: (BRIGHT_CSF.index(pair[0].contrast), pair[1].grid.spacing[0] > MAX_VOXEL_MM))
