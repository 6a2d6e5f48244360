"""A Result as one self-contained, printable page."""

from base64 import b64encode
from typing import Any

import numpy as np

from spinemri.canal.measure import LIMITS, is_below_limit
from spinemri.results.cord_plot import cord_plot
from spinemri.results.dictation import NOT_ASSESSED, findings_by_decision
from spinemri.results.pages import PAGES
from spinemri.results.picture import encoded
from spinemri.results.result import Result, level_of
from spinemri.results.summary import conus_text, series_line
from spinemri.results.tables import CANAL_CAVEATS, cell_text

_CANAL = ("sac_area_mm2", "expected_area_mm2", "area_percentile", "sac_ap_mm", "ap_diameter_mm")
_FORAMINA = ("right_foramen_mm", "left_foramen_mm", "right_recess_mm", "left_recess_mm")
_MARGIN = ("herniation_ratio", "herniation", "herniation_size_mm", "herniation_side", "herniation_zone")
_DISCS = ("front_height_mm", "middle_height_mm", "back_height_mm", "ap_length_mm", "relative_signal", "height_ratio")
_BODIES = ("pfirrmann", "slip_mm", "body_height_loss_percent")


def report_html(result: Result, pictures: dict[str, np.ndarray], identify: bool) -> str:
    images = {name: b64encode(encoded(picture, ".jpg")).decode() for name, picture in pictures.items()}
    confirmed, suggested = findings_by_decision(result)
    discs = result.tables["discs"].rows if "discs" in result.tables else [{}]
    return PAGES.get_template("report.html").render(
        result=result,
        patient=_identity(result) if identify else {},
        series=[series_line(series) for series in result.provenance["inputs"] if series["used_for"]],
        sagittal=images.get("spine") or images.get("discs"),
        axial={name: image for name, image in images.items() if level_of(name)},
        cord_image=images.get("cord"),
        canal=_table(result, "canal", _CANAL + _FORAMINA),
        margin=_table(result, "canal", _MARGIN),
        discs=_table(result, "discs", _DISCS + _BODIES),
        lordosis=discs[0].get("lordosis_degrees"),
        plot=cord_plot(result.tables["cord"].rows) if "cord" in result.tables else None,
        conus=conus_text(result),
        confirmed=confirmed,
        suggested=suggested,
        corrected={name: sorted(part.corrected) for name, part in result.segmentations.items() if part.corrected},
        limits=LIMITS.values(),
        caveats=CANAL_CAVEATS,
        not_assessed=NOT_ASSESSED,
    )


def _table(result: Result, name: str, keys: tuple[str, ...]) -> dict[str, Any] | None:
    if not (table := result.tables.get(name)) or not (columns := table.filled_columns(keys)):
        return None
    rows = []
    for row in table.rows:
        cells = [(cell_text(row.get(column.key), column), is_below_limit(row, column.key)) for column in columns]
        rows.append({"level": row["level"], "cells": cells, "review": row.get("review")})
    return {"columns": columns, "rows": rows}


def _identity(result: Result) -> dict[str, str]:
    from spinemri.study.dicom_files import read_identity

    source = next((source for part in result.segmentations.values() for source in part.sources.values()), None)
    return read_identity(source.path) if source else {}
