"""The second opinion's sac area on every axial slice."""

import numpy as np

from spinemri.analysis.work import Work
from spinemri.anatomy import LUMBAR_DISCS
from spinemri.canal.levels import MAX_CLEAN_OFFSET_MM
from spinemri.canal.second_opinion.sac import find_sac
from spinemri.canal.slice_choice import AxialSlice, axial_slices, every_position
from spinemri.canal.without_axial import is_3d
from spinemri.results.result import Row, Table
from spinemri.results.tables import SAC_COLUMNS
from spinemri.study.series import Contrast
from spinemri.threads import in_threads

LABELLED_DISCS = LUMBAR_DISCS[-3:]
MAX_CANAL_OFFSET_MM = 6.0


def add_sac_areas(work: Work) -> None:
    slices = every_position(axial_slices(series for series in work.selection.axial if not is_3d(series)))
    model, discs = work.models["sac"], work.levels.discs if work.levels else []
    canal = work.levels.canal_line if work.levels else None

    def row(number: int, source: AxialSlice) -> Row:
        near = None if canal is None else min(canal, key=source.offset_from)
        if near is not None and source.offset_from(near) > MAX_CANAL_OFFSET_MM:
            near = None
        image = source.image()
        contour = find_sac(image, source.series.contrast == Contrast.T1, model, near) if image else None
        level = next((disc.level for disc in discs if source.offset_from(disc.back) <= MAX_CLEAN_OFFSET_MM), None)
        cells: Row = {"series": source.series.number, "slice": number, "level": level}
        if not contour:
            return cells | {"review": "no sac found" if image else "the image is damaged"}
        place = "above L3-L4" if level else "between discs" if discs else "at an unknown level"
        cells |= {"sac_area_mm2": contour.area_mm2, "review": "" if level in LABELLED_DISCS else f"unvalidated {place}"}
        return cells | dict(zip(("x_mm", "y_mm", "z_mm"), np.round(contour.centre, 3).tolist(), strict=True))

    if slices:
        work.result.tables["sac"] = Table(SAC_COLUMNS, in_threads(row, range(1, len(slices) + 1), slices))
