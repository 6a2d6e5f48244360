"""Suggested findings and Pfirrmann grades against people's, by level name as a user would read them."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from spinemri.anatomy import FINDINGS
from spinemri.datasets.manifest import Scan
from spinemri.datasets.scores import known_findings, pfirrmann_grades
from spinemri.evaluation.metrics import Figures, auc, weighted_kappa
from spinemri.evaluation.sagittal import segmented
from spinemri.networks.runner import Forward, Models
from spinemri.sagittal.evidence import level_evidence
from spinemri.sagittal.findings import estimated_grades, finding_rows


def finding_figures(scans: Sequence[Scan], models: Models) -> Figures:
    figures, model, second = Figures(), models["sagittal"], models.second_reader
    for scan in scans:
        if not (known := known_findings(scan)) or not (spine := segmented(scan, model, second)):
            continue
        evidence = level_evidence(spine.labels, spine.finding_scores)
        rows = {(r["level"], r["finding"]): r for r in finding_rows(evidence, model.card["findings"], scan.contrast)}
        for level, name, truth in known:
            if not (row := rows.get((level, name))):
                continue
            chance, present, patient = float(row["probability"] or 0), bool(row["present"]), scan.patient
            figures.add("AUC, mean of the five", patient, (chance, truth, FINDINGS.index(name)), statistic=_mean_auc)
            figures.add_auc(f"AUC, {name}", patient, chance, bool(truth))
            figures.add_share(f"{'Recall' if truth else 'False-positive rate'}, {name}", patient, present)
            if present:
                figures.add_share(f"Precision, {name}", patient, bool(truth))
    for scan, pair in grade_pairs(scans, model, second):
        for power, weights in ((2, "quadratic"), (1, "linear")):
            title = f"Pfirrmann grade, kappa with {weights} weights, {scan.dataset.partition('-')[0].title()}"
            figures.add(title, scan.patient, pair, statistic=partial(weighted_kappa, power=power))
    return Figures(sorted(figures.items()))


def grade_pairs(
    scans: Sequence[Scan], model: Forward, second: Forward | None = None
) -> Iterator[tuple[Scan, tuple[float, float]]]:
    """The model's Pfirrmann grade and the given one."""
    for scan in scans:
        if (given := pfirrmann_grades(scan)) and (spine := segmented(scan, model, second)):
            grades = estimated_grades(spine.finding_scores)
            yield from ((scan, (grades[level], given[level])) for level in given if level in grades)


def _mean_auc(cases: np.ndarray) -> float:
    each = (cases[cases[:, 2] == index] for index in range(len(FINDINGS)))
    return float(np.mean([auc(own[:, 0], own[:, 1] > 0) for own in each]))
