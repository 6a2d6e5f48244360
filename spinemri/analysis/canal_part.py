"""The canal at each disc that the axial series cover or, with no levels, on every slice."""

from spinemri.analysis.work import Work
from spinemri.anatomy import AXIAL_LABELS, DISCS
from spinemri.canal.levels import CanalLevel, measure_slice
from spinemri.canal.slice_choice import axial_slices, every_position, slice_through
from spinemri.errors import InputError, NotInStudyError
from spinemri.results.result import Row, Table
from spinemri.results.tables import CANAL_COLUMNS

LUMBAR_DISCS = DISCS[DISCS.index("L1-L2") :]


def add_canal(work: Work) -> None:
    if not work.selection.axial:
        raise NotInStudyError("there is no axial series to measure the canal on")
    named = _named_levels(work)
    levels = named or _unnamed_levels(work)
    if not any(level.labels for level in levels):
        raise InputError("no spinal canal found on the axial slices")

    result = work.result
    rows: dict[str, Row] = {}
    if work.levels and named:
        names = {level.name for level in named} | (set(LUMBAR_DISCS) & {disc.level for disc in work.levels.discs})
        rows = {name: {"level": name, "review": "not covered by the axial series"} for name in DISCS if name in names}
    elif work.levels:
        result.review.append("the axial slices pass through none of the named discs")
    for level in levels:
        for series in level.series:
            work.use(series, "canal")
        rows[level.name] = {"level": level.name, **level.row, "review": "; ".join(level.doubts)}
        result.review += [f"{level.name}: {doubt}" for doubt in level.doubts]
        if level.labels and (image := level.source.image()):
            work.add_segmentation(f"canal-{level.name}", level.source.stack, image, level.labels, AXIAL_LABELS)
            result.landmarks[f"canal-{level.name}"] = level.landmarks
    result.tables["canal"] = Table(CANAL_COLUMNS, list(rows.values()))


def _named_levels(work: Work) -> list[CanalLevel]:
    slices = axial_slices(work.selection.axial)
    chosen = [(disc, slice_through(disc, slices)) for disc in (work.levels.discs if work.levels else [])]
    return [measure_slice(disc.level, source, slices, work.models["axial"], disc) for disc, source in chosen if source]


def _unnamed_levels(work: Work) -> list[CanalLevel]:
    # A 3D volume that was searched for the lumbar spine in vain is of some other region.
    slices = axial_slices(series for series in work.selection.axial if series not in work.selection.sagittal)
    positions = enumerate(every_position(slices), start=1)
    levels = [measure_slice(f"slice-{number}", source, slices, work.models["axial"]) for number, source in positions]
    for level in levels:
        level.doubts.append("the level is unknown, and the slice may not pass through a disc")
    return levels
