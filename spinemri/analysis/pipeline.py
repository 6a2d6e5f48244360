"""Runs the methods that a command asks for and the study allows."""

from collections.abc import Mapping, Sequence
from enum import Flag, auto

import numpy as np

from spinemri.analysis.overrides import Overrides
from spinemri.analysis.provenance import provenance
from spinemri.analysis.selection import Selection, select_series
from spinemri.anatomy import AXIAL_LABELS, DISCS, SPINE_LABELS
from spinemri.canal.levels import CanalLevel, measure_slice
from spinemri.canal.slice_choice import axial_slices, every_position, slice_through
from spinemri.errors import InputError
from spinemri.geometry import Plane, Volume
from spinemri.networks.runner import Models
from spinemri.results.result import Result, Row, Segmentation, Table
from spinemri.results.tables import CANAL_COLUMNS, FINDING_COLUMNS
from spinemri.sagittal.disc_planes import DiscPlane, disc_planes
from spinemri.sagittal.findings import finding_rows
from spinemri.sagittal.prediction import NoSpineError
from spinemri.sagittal.segmenter import Spine, segment_spine
from spinemri.study.series import Series, Stack, Study

LUMBAR_DISCS = DISCS[DISCS.index("L1-L2") :]
NOT_COVERED = "not covered by the axial series"


class Parts(Flag):
    SPINE = auto()
    CANAL = auto()


def analyse_study(study: Study, parts: Parts, overrides: Overrides, models: Models) -> Result:
    """Raises InputError if none of `parts` can be had; otherwise a part that cannot becomes a review reason."""
    selection = select_series(study, overrides, models, with_axial=Parts.CANAL in parts)
    result = Result()
    used: dict[Series, list[str]] = {}
    failures: list[str] = []

    spine = None
    try:
        series, image, spine = _find_spine(selection.sagittal, models)
    except InputError as error:
        failures.append(str(error))
    else:
        used[series] = ["levels"]
        result.review += spine.review
        if len(series.stacks) > 1:
            count = len(series.main_stack.present)
            result.review.append(f"{series}: the slices are uneven in spacing or angle, and only {count} were used")
        if Parts.SPINE in parts:
            result.segmentations["spine"] = _segmentation(series.main_stack, image, spine.labels, SPINE_LABELS)
            rows = finding_rows(spine.finding_scores, models["sagittal"].card["findings"], series.contrast)
            result.tables["findings"] = Table(FINDING_COLUMNS, list(rows))

    if Parts.CANAL in parts:
        try:
            for series in _add_canal(result, selection, spine, models):
                used.setdefault(series, []).append("canal")
        except InputError as error:
            failures.append(str(error))

    if not result.segmentations:
        raise InputError("; ".join(selection.rejected or _causes(failures, parts, study)))
    faults = [fault for series in dict.fromkeys([*used, *selection.axial]) for fault in series.faults()]
    result.review = [*study.review, *selection.rejected, *faults, *failures, *result.review]
    result.provenance = provenance(study, used, models)
    return result


def _causes(failures: list[str], parts: Parts, study: Study) -> list[str]:
    if all(series.localiser for series in study.series):
        return ["no usable series: the study holds only localisers"]
    return (failures if Parts.SPINE in parts else failures[-1:]) + study.review


def _find_spine(candidates: Sequence[Series], models: Models) -> tuple[Series, Volume, Spine]:
    """In the best series that shows one: a study may hold the neck as well."""
    failure = InputError("there is no sagittal series to name the levels")
    for series in candidates:
        image = series.main_stack.viewed(series.main_stack.volume(), Plane.SAGITTAL)
        try:
            return series, image, segment_spine(image, models["sagittal"])
        except NoSpineError as error:
            failure = error
    raise failure


def _add_canal(result: Result, selection: Selection, spine: Spine | None, models: Models) -> list[Series]:
    """Returns the series that were measured on."""
    if not selection.axial:
        raise InputError("there is no axial series to measure the canal on")
    discs = disc_planes(spine.labels) if spine else []
    levels = _named_levels(discs, selection.axial, models) or _unnamed_levels(selection.axial, models)
    if not any(level.labels for level in levels):
        raise InputError("no spinal canal found on the axial slices")

    rows: dict[str, Row] = {}
    if levels[0].name in DISCS:
        names = {level.name for level in levels} | set(LUMBAR_DISCS) & {disc.level for disc in discs}
        rows = {name: {"level": name, "review": NOT_COVERED} for name in DISCS if name in names}
    elif spine:
        result.review.append("the axial slices pass through none of the named discs")
    for level in levels:
        rows[level.name] = {"level": level.name, **level.row, "review": "; ".join(level.doubts)}
        result.review += [f"{level.name}: {doubt}" for doubt in level.doubts]
        if level.labels and (image := level.source.image()):
            name = f"canal-{level.name}"
            result.segmentations[name] = _segmentation(level.source.stack, image, level.labels, AXIAL_LABELS)
            result.landmarks[name] = level.landmarks
    result.tables["canal"] = Table(CANAL_COLUMNS, list(rows.values()))
    return list(dict.fromkeys(level.source.series for level in levels))


def _named_levels(discs: Sequence[DiscPlane], axial: Sequence[Series], models: Models) -> list[CanalLevel]:
    slices = axial_slices(axial)
    chosen = [(disc, slice_through(disc, slices)) for disc in discs]
    return [measure_slice(disc.level, source, slices, models["axial"], disc) for disc, source in chosen if source]


def _unnamed_levels(axial: Sequence[Series], models: Models) -> list[CanalLevel]:
    slices = axial_slices(axial)
    positions = enumerate(every_position(slices), start=1)
    levels = [measure_slice(f"slice-{number}", source, slices, models["axial"]) for number, source in positions]
    for level in levels:
        level.doubts.append("the level is unknown, and the slice may not pass through a disc")
    return levels


def _segmentation(stack: Stack, image: Volume, labels: Volume, names: Mapping[str, int]) -> Segmentation:
    present = np.unique(labels.voxels[labels.voxels > 0])
    return Segmentation(
        stack.as_stored(labels), {name: value for name, value in names.items() if value in present}, image
    )
