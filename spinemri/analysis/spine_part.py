"""Levels and findings, from the best sagittal series."""

from spinemri.analysis.disc_part import add_disc_table
from spinemri.analysis.work import Levels, Work
from spinemri.anatomy import SPINE_LABELS
from spinemri.errors import InputError, NotInStudyError
from spinemri.geometry import Plane
from spinemri.results.result import Table
from spinemri.results.tables import FINDING_COLUMNS
from spinemri.sagittal.disc_planes import disc_planes
from spinemri.sagittal.evidence import level_evidence
from spinemri.sagittal.finding_regions import finding_regions
from spinemri.sagittal.findings import finding_rows
from spinemri.sagittal.prediction import NoSpineError
from spinemri.sagittal.segmenter import segment_spine


def find_levels(work: Work) -> None:
    """In the best series that shows a lumbar spine: a study may hold the neck as well."""
    failure: InputError = NotInStudyError("there is no sagittal series to name the levels")
    for series in work.selection.sagittal:
        stack = series.main_stack
        image = stack.viewed(stack.volume(), Plane.SAGITTAL)
        try:
            spine = segment_spine(image, work.models["sagittal"], work.selection.anchor, work.models.second_reader)
        except NoSpineError as error:
            failure = error
            continue
        work.levels = Levels(series, image, spine, disc_planes(spine.labels))
        work.use(series, "levels")
        work.result.review += spine.review
        work.numbering_in_doubt = bool(spine.review)
        if len(series.stacks) > 1:
            count = len(stack.present)
            work.result.review.append(
                f"{series}: the slices are uneven in spacing or angle, and only {count} were used"
            )
        return
    raise failure


def add_spine(work: Work) -> None:
    assert work.levels
    series, spine = work.levels.series, work.levels.spine
    add_spine_segmentation(work, work.levels)
    evidence = level_evidence(spine.labels, spine.finding_scores)
    rows = list(finding_rows(evidence, work.models["sagittal"].card["findings"], series.contrast))
    work.result.tables["findings"] = Table(FINDING_COLUMNS, rows)
    regions, names = finding_regions(spine.labels, rows)
    if names:
        work.add_segmentation("findings", series.main_stack, work.levels.image, regions, names)
    add_disc_table(work)


def add_spine_segmentation(work: Work, levels: Levels) -> None:
    work.add_segmentation("spine", levels.series.main_stack, levels.image, levels.spine.labels, SPINE_LABELS)
    if work.selection.anchor:
        work.result.segmentations["spine"].corrected.add("numbering")
