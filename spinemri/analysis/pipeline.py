"""Runs the methods that a command asks for and the study allows."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from spinemri.analysis.canal_part import add_canal
from spinemri.analysis.cord_part import add_cord, find_cord
from spinemri.analysis.disc_part import add_cascade, find_cascade
from spinemri.analysis.matching import find_image
from spinemri.analysis.overrides import Overrides
from spinemri.analysis.parts import Parts
from spinemri.analysis.provenance import provenance
from spinemri.analysis.selection import select_series
from spinemri.analysis.spine_part import add_spine, find_levels
from spinemri.analysis.work import Guidance, Levels, Work
from spinemri.canal.norms import Norms
from spinemri.errors import InputError, NotInStudyError
from spinemri.networks.runner import Models
from spinemri.results.result import Result, Segmentation
from spinemri.results.review import mark_numbering
from spinemri.sagittal.disc_planes import disc_planes
from spinemri.sagittal.prediction import NoSpineError
from spinemri.sagittal.segmenter import Spine
from spinemri.study.demographics import Demographics
from spinemri.study.series import Study


def analyse_study(
    study: Study,
    parts: Parts,
    overrides: Overrides,
    models: Models,
    norms: Norms | None = None,
    guidance: Guidance | None = None,
    starting: Callable[[Parts], None] = lambda part: None,
) -> Result:
    """Raises InputError if none of `parts` can be had; otherwise each part that cannot leaves its reason."""
    patient = Demographics.parse(overrides.get("age"), overrides.get("sex"), overrides.get("height"))
    selection = select_series(study, overrides, models, with_axial=bool(parts & (Parts.CANAL | Parts.CORD)))
    work = Work(selection, models, guidance or Guidance())
    failures = _run_methods(work, parts, starting)

    result, rejected = work.result, work.selection.rejected
    errors = [error for part, error in failures.items() if part in parts]
    faults = list(dict.fromkeys(str(error) for error in errors if not isinstance(error, NotInStudyError)))
    result.skipped += [str(error) for error in errors if isinstance(error, NotInStudyError)]
    if not result.segmentations:
        if all(series.localiser for series in study.series):
            raise InputError("no usable series: the study holds only localisers")
        raise InputError("; ".join([*(rejected or faults or result.skipped), *study.review]))
    if work.numbering_in_doubt:
        mark_numbering(result)
    if norms:
        norms.add_to(result, patient.completed_by(study.demographics))
    gaps = [fault for series in study.series if not series.localiser for fault in series.faults()]
    result.review = [*study.review, *rejected, *gaps, *faults, *result.review]
    result.provenance = provenance(study, work.used, models)
    return result


def _run_methods(work: Work, parts: Parts, starting: Callable[[Parts], None]) -> dict[Parts, InputError]:
    failures: dict[Parts, InputError] = {}
    if work.guidance.spine:
        _adopt_levels(work, work.guidance.spine)
    try:
        if not work.levels:
            starting(Parts.SEGMENT)
            find_levels(work)
    except NoSpineError as error:  # The cascade has no means to tell another region from the lumbar spine.
        failures = {Parts.SEGMENT: error, Parts.DISCS: error}
    except InputError as error:
        failures[Parts.SEGMENT] = error
    with ThreadPoolExecutor(1) as pool:
        finders: dict[Parts, Callable[[Work], Any]] = {Parts.DISCS: find_cascade, Parts.CORD: find_cord}
        found = {
            part: pool.submit(find, work) for part, find in finders.items() if part in parts and part not in failures
        }
        steps: dict[Parts, Callable[[Work], None]] = {
            Parts.SEGMENT: add_spine,
            Parts.DISCS: lambda work: add_cascade(work, found[Parts.DISCS].result()),
            Parts.CANAL: add_canal,
            Parts.CORD: lambda work: add_cord(work, found[Parts.CORD].result()),
        }
        for part, add in steps.items():
            if part in parts and part not in failures:
                starting(part)
                try:
                    add(work)
                except InputError as error:
                    failures[part] = error
    return failures


def _adopt_levels(work: Work, spine: Segmentation) -> None:
    if not (found := find_image(spine.image.grid, spine.image_mean, work.selection.sagittal)):
        raise InputError("the corrected levels lie on a volume that has since been moved, changed or left out")
    labels = spine.on_image()
    work.levels = Levels(found.series, found.image, Spine(labels, {}, []), disc_planes(labels))
    work.use(found.series, "levels")
