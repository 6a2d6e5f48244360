"""Slip, loss of height and lordosis: against what people's outlines give, and against SPIDER's radiologist."""

from collections.abc import Sequence
from pathlib import Path

from spinemri.anatomy import LUMBAR_DISCS
from spinemri.datasets.manifest import Scan, read_rows
from spinemri.datasets.sagittal_labels import true_levels
from spinemri.evaluation.metrics import Figures
from spinemri.evaluation.sagittal import segmented
from spinemri.geometry import Volume
from spinemri.networks.runner import Model
from spinemri.sagittal.body_measures import measure_bodies

GRADINGS = "spider-gradings.csv"
DIFFERENCES = {
    "slip_mm": "slip, mm",
    "body_height_loss_percent": "height loss, %",
    "lordosis_degrees": "lordosis, degrees",
}


def body_figures(scans: Sequence[Scan], data: Path, model: Model) -> Figures:
    gradings = read_rows(data / GRADINGS) if (data / GRADINGS).exists() else []
    slipped = {(row["patient"], int(row["IVD label"])): row["Spondylolisthesis"] == "1" for row in gradings}
    figures = Figures()
    for scan in scans:
        outlined = scan.dataset == "sudirman-sagittal"
        if scan.contrast != "T2" or not (outlined or (scan.patient, 1) in slipped):
            continue
        if not (spine := segmented(scan, model)):
            continue
        rows = measure_bodies(spine.labels)
        truth = measure_bodies(Volume(true_levels(scan), spine.labels.grid)) if outlined else {}
        for number, level in enumerate(reversed(LUMBAR_DISCS), start=1):
            row, listhesis = rows[level], slipped.get((scan.patient, number))
            figures.add_share("Lumbar rows marked for slip or loss of height", scan.patient, bool(row["review"]))
            if listhesis is not None and isinstance(slip := row["slip_mm"], float):
                figures.add_auc("AUC of slip against graded listhesis, `spider`", scan.patient, abs(slip), listhesis)
            for key, title in DIFFERENCES.items() if truth else ():
                if isinstance(one := row[key], float) and isinstance(other := truth[level][key], float):
                    title = f"Mean difference from people's outlines, {title}"
                    figures.add(title, scan.patient, abs(one - other), pattern="{:.1f}")
    return Figures(sorted(figures.items()))
