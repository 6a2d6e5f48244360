"""Slip, loss of height and lordosis: against what people's outlines give, and against SPIDER's radiologist."""

from collections.abc import Sequence

from spinemri.anatomy import LUMBAR_DISCS
from spinemri.datasets.manifest import Scan
from spinemri.datasets.sagittal_labels import true_levels
from spinemri.datasets.scores import spider_gradings
from spinemri.evaluation.metrics import Figures
from spinemri.evaluation.sagittal import segmented
from spinemri.geometry import Volume
from spinemri.networks.runner import Models
from spinemri.sagittal.body_measures import measure_bodies

DIFFERENCES = {
    "slip_mm": "slip, mm",
    "body_height_loss_percent": "height loss, %",
    "lordosis_degrees": "lordosis, degrees",
}


def body_figures(scans: Sequence[Scan], models: Models) -> Figures:
    figures = Figures()
    for scan in scans:
        outlined = scan.dataset == "sudirman-sagittal"
        slipped = {level: row["Spondylolisthesis"] == "1" for level, row in spider_gradings(scan).items()}
        if scan.contrast != "T2" or not (outlined or slipped):
            continue
        if not (spine := segmented(scan, models["sagittal"], models.second_reader)):
            continue
        rows = measure_bodies(spine.labels)
        truth = measure_bodies(Volume(true_levels(scan), spine.labels.grid)) if outlined else {}
        for level in LUMBAR_DISCS:
            row, listhesis = rows[level], slipped.get(level)
            figures.add_share("Lumbar rows marked for slip or loss of height", scan.patient, bool(row["review"]))
            if listhesis is not None and isinstance(slip := row["slip_mm"], float):
                figures.add_auc("AUC of slip against graded listhesis, `spider`", scan.patient, abs(slip), listhesis)
            for key, title in DIFFERENCES.items() if truth else ():
                if isinstance(one := row[key], float) and isinstance(other := truth[level][key], float):
                    title = f"Mean difference from people's outlines, {title}"
                    figures.add(title, scan.patient, abs(one - other), pattern="{:.1f}")
    return Figures(sorted(figures.items()))
