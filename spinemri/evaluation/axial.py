"""The axial model against the model-labelled masks: agreement with a model, not accuracy against people."""

from collections.abc import Sequence

import numpy as np

from spinemri.anatomy import AXIAL_LABELS, SAC
from spinemri.canal.landmarks import place_landmarks
from spinemri.canal.levels import SURE_CERTAINTY
from spinemri.canal.measure import measure_level
from spinemri.canal.regions import segment_regions
from spinemri.datasets.manifest import Scan
from spinemri.evaluation.metrics import Figures, dice
from spinemri.geometry import Volume
from spinemri.networks.runner import Model
from spinemri.results.result import Row
from spinemri.study.series import Contrast

NARROW_SAC_MM2 = 100
DIFFERENCES = {
    "sac_area_mm2": "sac area, mm2",
    "ap_diameter_mm": "AP diameter, mm",
    "left_foramen_mm": "foraminal width, mm",
    "right_foramen_mm": "foraminal width, mm",
}


def axial_figures(scans: Sequence[Scan], model: Model) -> Figures:
    figures = Figures()
    for scan in scans:
        if scan.dataset != "sudirman-axial" or not ((truth := scan.mask()).voxels == SAC).any():
            continue
        regions = segment_regions(scan.image(), scan.contrast == Contrast.T1, model)
        labels = regions.labels if regions else Volume(np.zeros_like(truth.voxels), truth.grid)
        for name, value in AXIAL_LABELS.items():
            if (truth.voxels == value).any():
                figures.add(f"Dice, {name}", scan.patient, dice(labels.voxels == value, truth.voxels == value))
        found, expected = _numbers(labels), _numbers(truth)
        narrow = float(expected["sac_area_mm2"] or np.inf) < NARROW_SAC_MM2
        for key, title in DIFFERENCES.items():
            if found[key] is not None and expected[key] is not None:
                difference = abs(float(found[key] or 0) - float(expected[key] or 0))
                for suffix in ("", f", sacs under {NARROW_SAC_MM2} mm2")[: 1 + narrow]:
                    figures.add(
                        f"Mean absolute difference, {title}{suffix}", scan.patient, difference, pattern="{:.2f}"
                    )
        figures.add_share("Slices with every value measured", scan.patient, None not in found.values())
        if expected["herniation"]:
            figures.add_share("Same herniation grade", scan.patient, found["herniation"] == expected["herniation"])
        figures.add_share(
            "Sac outlines marked uncertain", scan.patient, not regions or regions.certainty < SURE_CERTAINTY
        )
    return Figures(sorted(figures.items()))


def _numbers(labels: Volume) -> Row:
    return measure_level(labels, place_landmarks(labels))[0]
