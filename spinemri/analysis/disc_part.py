"""The disc table, and the cascade as a second opinion on the numbering."""

from spinemri.analysis.work import Levels, Work
from spinemri.anatomy import DISCS, SPINE_LABELS
from spinemri.errors import InputError, NotInStudyError
from spinemri.geometry import Plane, Volume
from spinemri.results.result import Row, Table
from spinemri.results.tables import DISC_COLUMNS, joined
from spinemri.sagittal.body_measures import measure_bodies
from spinemri.sagittal.cascade import TARGETS, CascadeDiscs, disagreement, find_discs
from spinemri.sagittal.disc_measures import measure_discs
from spinemri.sagittal.findings import shown_grades
from spinemri.sagittal.prediction import NoSpineError
from spinemri.study.series import Series


def add_disc_table(work: Work) -> None:
    """Of the text-guided model's discs."""
    assert work.levels
    levels = work.levels
    rows = _with_bodies(work, measure_discs(levels.spine.labels, levels.image, levels.series.has_bright_csf), levels)
    work.result.tables["discs"] = _table(rows, "text-guided model")
    grades = shown_grades(levels.spine.finding_scores, work.models["sagittal"].card, levels.series.contrast)
    for row in work.result.tables["discs"].rows:
        row["pfirrmann"] = grades.get(str(row["level"])) if row.get("area_mm2") else None


def add_cascade(work: Work, found: tuple[Series, Volume, CascadeDiscs]) -> None:
    """Its discs, and their table unless the text-guided model's is there."""
    series, image, discs = found
    index = round(image.grid.to_index(discs.labels.grid.centre)[0])
    work.use(series, "discs")
    work.add_segmentation("discs", series.main_stack, image.slice(index), discs.labels, SPINE_LABELS)
    conflict = disagreement(discs, work.levels.discs) if work.levels else None
    if conflict and work.selection.anchor:
        work.result.review.append(f"the cascade does not follow the anchor: {conflict.partition(': ')[2]}")
    elif conflict:
        work.result.review.append(conflict)
        work.numbering_in_doubt = True
    if "discs" in work.result.tables:
        return
    measured = measure_discs(discs.labels, image.slice(index), series.has_bright_csf)
    rows = {level: measured.get(level, {}) | {"review": discs.doubts.get(level, "")} for level in TARGETS}
    work.result.review += [f"{level}: {doubt}" for level, doubt in discs.doubts.items()]
    if work.levels and not conflict:
        rows = _with_bodies(work, rows, work.levels)
    else:
        work.result.review.append("slip, loss of height and lordosis were not measured: the bodies' names are in doubt")
    work.result.tables["discs"] = _table(rows, "cascade")


def find_cascade(work: Work) -> tuple[Series, Volume, CascadeDiscs]:
    """It leaves `work` as it is, so it can run beside the other methods."""
    failure: InputError = NotInStudyError("there is no sagittal series to find the discs on")
    for series in [work.levels.series] if work.levels else work.selection.sagittal:
        image = (
            work.levels.image if work.levels else series.main_stack.viewed(series.main_stack.volume(), Plane.SAGITTAL)
        )
        try:
            return series, image, find_discs(image, work.models)
        except NoSpineError as error:
            failure = InputError("the disc cascade does not find L4-L5 and L5-S1 in view") if work.levels else error
    raise failure


def _with_bodies(work: Work, rows: dict[str, Row], levels: Levels) -> dict[str, Row]:
    """A slipped or collapsed body is a review reason even where its disc has no row."""
    bodies = measure_bodies(levels.spine.labels)
    work.result.review += [str(row["review"]) for row in bodies.values() if row["review"]]
    return {
        level: row | bodies[level] | {"review": joined(row.get("review"), bodies[level]["review"])}
        for level, row in rows.items()
    }


def _table(rows: dict[str, Row], method: str) -> Table:
    return Table(
        DISC_COLUMNS, [{"level": level, **rows[level], "outlined_by": method} for level in DISCS if level in rows]
    )
