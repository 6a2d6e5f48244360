"""The canal at each disc that the study allows or, with no levels, on every axial slice."""

from spinemri.analysis.sac_part import add_sac_areas
from spinemri.analysis.spine_part import add_spine_segmentation
from spinemri.analysis.work import Levels, Work
from spinemri.anatomy import AXIAL_LABELS, DISCS, LUMBAR_DISCS
from spinemri.canal.levels import UNKNOWN_LEVEL, CanalLevel, measure_slice
from spinemri.canal.slice_choice import axial_slices, every_position, slice_through
from spinemri.canal.without_axial import is_3d, recut, sagittal_sac_ap
from spinemri.errors import InputError, NotInStudyError
from spinemri.results.result import CANAL_PREFIX, Row, Table
from spinemri.results.tables import CANAL_COLUMNS
from spinemri.sagittal.disc_planes import DiscPlane
from spinemri.threads import in_threads


def add_canal(work: Work) -> None:
    named = _chosen_levels(work) or _named_levels(work)
    if not (named or work.selection.axial):
        if not work.levels:
            raise NotInStudyError("there is no axial series to measure the canal on")
        _add_from_sagittal(work, work.levels)
        return
    levels = named or _unnamed_levels(work)
    if not any(level.labels for level in levels):
        raise InputError("no spinal canal found on the axial slices")

    result = work.result
    rows: dict[str, Row] = {}
    if work.levels and named:
        rows = _expected_rows([disc.level for disc in work.levels.discs], {level.name for level in named})
    elif work.levels:
        result.review.append("the axial slices pass through none of the named discs")
    for level in levels:
        for series in level.series:
            work.use(series, "canal")
        rows[level.name] = {"level": level.name, **level.row, "review": "; ".join(level.doubts)}
        result.review += [f"{level.name}: {doubt}" for doubt in level.doubts]
        if level.labels and (image := level.source.image()):
            work.add_segmentation(CANAL_PREFIX + level.name, level.source.stack, image, level.labels, AXIAL_LABELS)
            result.landmarks[CANAL_PREFIX + level.name] = level.landmarks
    result.tables["canal"] = Table(CANAL_COLUMNS, list(rows.values()))
    if not work.guidance.slices:
        add_sac_areas(work)


def _expected_rows(outlined: list[str], measured: set[str]) -> dict[str, Row]:
    """For each lumbar disc in view, why it would have no measures."""
    in_view = DISCS[DISCS.index(outlined[0]) : DISCS.index(outlined[-1]) + 1] if outlined else ()
    reasons = {True: "not covered by the axial series", False: "the disc has no outline on the sagittal series"}
    names = measured | (set(LUMBAR_DISCS) & set(in_view))
    return {name: {"level": name, "review": reasons[name in outlined]} for name in DISCS if name in names}


def _chosen_levels(work: Work) -> list[CanalLevel]:
    slices = axial_slices(work.selection.axial)
    discs = {disc.level: disc for disc in work.levels.discs} if work.levels else {}
    levels = []
    for name, (number, point) in work.guidance.slices.items():
        if not (holding := [item for item in slices if item.series.number == number and item.contains(point)]):
            raise InputError("the view shows no slice of an axial series")
        source = min(holding, key=lambda item: item.offset_from(point))
        levels.append(measure_slice(name, source, slices, work.models, discs.get(name)))
    return levels


def _named_levels(work: Work) -> list[CanalLevel]:
    if not work.levels:
        return []
    every = dict.fromkeys([*work.selection.axial, *work.selection.sagittal])
    volumes = {series: series.main_stack.volume() for series in every if is_3d(series)}
    acquired = axial_slices(series for series in work.selection.axial if series not in volumes)

    def measured(disc: DiscPlane) -> CanalLevel | None:
        cuts = [recut(series, volume, disc) for series, volume in volumes.items() if disc.level in LUMBAR_DISCS]
        slices = [*acquired, *filter(None, cuts)]
        source = slice_through(disc, slices)
        return measure_slice(disc.level, source, slices, work.models, disc) if source else None

    return list(filter(None, in_threads(measured, work.levels.discs)))


def _unnamed_levels(work: Work) -> list[CanalLevel]:
    # A 3D volume that was searched for the lumbar spine in vain is of some other region.
    slices = axial_slices(series for series in work.selection.axial if series not in work.selection.sagittal)
    positions = {f"slice-{number}": source for number, source in enumerate(every_position(slices), start=1)}
    levels = in_threads(lambda name: measure_slice(name, positions[name], slices, work.models), positions)
    for level in levels:
        level.doubts.append(UNKNOWN_LEVEL)
    return levels


def _add_from_sagittal(work: Work, levels: Levels) -> None:
    reason = "with no axial series, only the sac's AP diameter can be measured"
    if not levels.series.has_bright_csf:
        reason += ", and its edge is unclear without bright CSF"
    source: Row = {"measured_on": "sagittal slice", "series": levels.series.number, "contrast": levels.series.contrast}
    rows: list[Row] = [
        {"level": disc.level, "sac_ap_mm": sagittal_sac_ap(levels.spine.labels, disc), "review": reason, **source}
        for disc in levels.discs
        if disc.level in LUMBAR_DISCS
    ]
    if not any(row["sac_ap_mm"] for row in rows):
        raise NotInStudyError("there is no axial series, and the sagittal one does not show the canal")
    work.use(levels.series, "canal")
    add_spine_segmentation(work, levels)
    work.result.tables["canal"] = Table(CANAL_COLUMNS, rows)
    work.result.skipped.append(reason)
