"""The disc margin's grade and side against the radiologists' reports."""

from collections.abc import Sequence
from pathlib import Path

from spinemri.anatomy import LUMBAR_DISCS
from spinemri.datasets.manifest import Scan
from spinemri.datasets.reports import REPORTS, read_reports
from spinemri.evaluation.axial import labelled_slices, measured
from spinemri.evaluation.metrics import Figures
from spinemri.networks.runner import Models


def herniation_figures(scans: Sequence[Scan], data: Path, models: Models) -> Figures:
    figures, reports = Figures(), read_reports(data) if (data / REPORTS).exists() else {}
    for scan, image, _ in labelled_slices(scans):
        level = next((level for level in LUMBAR_DISCS if level in scan.image_path.name), "")
        if not (reported := reports.get(scan.patient, {}).get(level)):
            continue
        row = measured(image, scan.contrast, models).row
        if not isinstance(ratio := row.get("herniation_ratio"), float):
            continue
        if reported.shape != "bulge":
            for where in ("", f", {level} alone")[: 1 + (level in LUMBAR_DISCS[-2:])]:
                title = f"AUC of the ratio, reported herniation against normal{where}"
                figures.add_auc(title, scan.patient, -ratio, reported.shape == "herniation")
        for grade in ("minor", "severe"):
            figures.add_share(f"Reported {reported.shape}: graded {grade}", scan.patient, row["herniation"] == grade)
        figures.add_share(f"Reported {reported.shape}: side and zone given", scan.patient, "herniation_side" in row)
        if reported.side and row.get("herniation_side") in ("left", "right"):
            figures.add_share("Same side, where both name one", scan.patient, row["herniation_side"] == reported.side)
    return Figures(sorted(figures.items()))
