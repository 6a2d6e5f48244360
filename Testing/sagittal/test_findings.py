import numpy as np

from spinemri.anatomy import FINDINGS
from spinemri.sagittal.findings import finding_rows
from spinemri.study.series import Contrast

SCORES = {"L4": np.ones(5), "L4-L5": np.array([0, 1, 3, 2, 1.0])}


def present(contrast=Contrast.T2, **aucs):
    calibration = {name: {"slope": 1, "intercept": 0, "auc": aucs.get(name, 0.8)} for name in FINDINGS}
    rows = list(finding_rows(SCORES, calibration, contrast))
    assert [row["finding"] for row in rows] == list(FINDINGS)
    assert all(0.5 < row["probability"] < 1 for row in rows)
    return [row["finding"] for row in rows if row["present"]]


def test_a_disc_has_one_shape_and_a_node_excludes_nothing():
    assert present() == ["degeneration", "protrusion", "schmorl"]


def test_an_unreliable_finding_is_never_present():
    assert present(protrusion=0.69, schmorl=None) == ["degeneration", "extrusion"]


def test_nothing_is_present_on_a_contrast_that_was_not_validated():
    assert present(Contrast.T1) == []
