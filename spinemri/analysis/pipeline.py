"""Runs the methods that a command asks for and the study allows."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from spinemri.analysis.canal_part import add_canal
from spinemri.analysis.cord_part import add_cord, find_cord
from spinemri.analysis.disc_part import add_cascade
from spinemri.analysis.overrides import Overrides
from spinemri.analysis.parts import Parts
from spinemri.analysis.provenance import provenance
from spinemri.analysis.selection import select_series
from spinemri.analysis.spine_part import add_spine, find_levels
from spinemri.analysis.work import Work
from spinemri.anatomy import LEVELS
from spinemri.canal.norms import Norms
from spinemri.errors import InputError, NotInStudyError
from spinemri.networks.runner import Models
from spinemri.results.result import Result
from spinemri.results.tables import joined
from spinemri.sagittal.numbering import UNCERTAIN_NUMBERING
from spinemri.sagittal.prediction import NoSpineError
from spinemri.study.demographics import Demographics
from spinemri.study.series import Study


def analyse_study(
    study: Study, parts: Parts, overrides: Overrides, models: Models, norms: Norms | None = None
) -> Result:
    """Raises InputError if none of `parts` can be had; otherwise each part that cannot leaves its reason."""
    patient = Demographics.parse(overrides.get("age"), overrides.get("sex"), overrides.get("height"))
    work = Work(select_series(study, overrides, models, with_axial=bool(parts & (Parts.CANAL | Parts.CORD))), models)
    failures = _run_methods(work, parts)

    result, rejected = work.result, work.selection.rejected
    errors = [error for part, error in failures.items() if part in parts]
    faults = list(dict.fromkeys(str(error) for error in errors if not isinstance(error, NotInStudyError)))
    result.skipped += [str(error) for error in errors if isinstance(error, NotInStudyError)]
    if not result.segmentations:
        if all(series.localiser for series in study.series):
            raise InputError("no usable series: the study holds only localisers")
        raise InputError("; ".join([*(rejected or faults or result.skipped), *study.review]))
    if work.numbering_in_doubt:
        for row in (row for table in result.tables.values() for row in table.rows if row.get("level") in LEVELS):
            row["review"] = joined(row.get("review"), UNCERTAIN_NUMBERING)
    if norms and (canal := result.tables.get("canal")):
        patient = patient.completed_by(study.demographics)
        result.review += norms.doubts(patient)
        canal.rows = [row | norms.compare(row, patient) for row in canal.rows]
    gaps = [fault for series in study.series if not series.localiser for fault in series.faults()]
    result.review = [*study.review, *rejected, *gaps, *faults, *result.review]
    result.provenance = provenance(study, work.used, models)
    return result


def _run_methods(work: Work, parts: Parts) -> dict[Parts, InputError]:
    failures: dict[Parts, InputError] = {}
    try:
        find_levels(work)
    except NoSpineError as error:  # The cascade has no means to tell another region from the lumbar spine.
        failures = {Parts.SEGMENT: error, Parts.DISCS: error}
    except InputError as error:
        failures[Parts.SEGMENT] = error
    with ThreadPoolExecutor(1) as pool:
        steps: dict[Parts, Callable[[Work], None]] = {
            Parts.SEGMENT: add_spine,
            Parts.DISCS: add_cascade,
            Parts.CANAL: add_canal,
        }
        if Parts.CORD in parts:
            cord = pool.submit(find_cord, work)
            steps[Parts.CORD] = lambda work: add_cord(work, cord.result())
        for part, add in steps.items():
            if part in parts and part not in failures:
                try:
                    add(work)
                except InputError as error:
                    failures[part] = error
    return failures
