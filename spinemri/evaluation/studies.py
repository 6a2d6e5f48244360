"""Whole studies without labels: how well their axial contrasts agree on the sac."""

from collections.abc import Iterator
from pathlib import Path

from spinemri import api
from spinemri.networks.runner import Models


def contrast_agreement_rows(study: Path, models: Models) -> Iterator[str]:
    """Measures the canal on each of the study's first two axial series alone."""
    inputs = api.canal(study, models=models).provenance["inputs"]
    axial = [series for series in inputs if series["plane"] == "axial"][:2]
    if len(axial) < 2:
        return
    first, second = (
        {row["level"]: row.get("sac_area_mm2") for row in result.tables["canal"].rows}
        for result in (api.canal(study, models=models, axial=series["series"]) for series in axial)
    )
    for level in first:
        one, other = first[level], second.get(level)
        if isinstance(one, float) and isinstance(other, float):
            areas = f"{axial[0]['contrast']} {one:.0f} | {axial[1]['contrast']} {other:.0f}"
            yield f"| `{study.name}` | {level} | {areas} | {2 * abs(one - other) / (one + other):.1%} |"
