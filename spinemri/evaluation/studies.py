"""Whole studies without labels: how well their axial contrasts agree on the sac."""

from collections.abc import Iterator
from pathlib import Path

from spinemri import api
from spinemri.networks.runner import Models


def contrast_agreement_rows(study: Path, models: Models) -> Iterator[str]:
    """Measures the canal on each of the study's first two axial series alone, and on all that it has."""
    whole = api.canal(study, models=models)
    inputs = whole.provenance["inputs"]
    axial = [series for series in inputs if series["plane"] == "axial"][:2]
    if len(axial) < 2:
        return
    alone = [api.canal(study, models=models, axial=series["series"]) for series in axial]
    tables = [{row["level"]: row for row in result.tables["canal"].rows} for result in (*alone, whole)]
    for level in tables[0]:
        rows = [table.get(level, {}) for table in tables]
        if all(areas := [float(row.get("sac_area_mm2") or 0) for row in rows]):
            cells = [
                f"{row['contrast']} {area:.0f}{' (marked)' if row['review'] else ''}"
                for row, area in zip(rows, areas, strict=True)
            ]
            spread = 2 * (max(areas) - min(areas)) / (max(areas) + min(areas))
            yield f"| `{study.name}` | {level} | {' | '.join(cells)} | {spread:.0%} |"
