import numpy as np
import pytest

from spinemri.anatomy import FINDINGS, SPINE_LABELS
from spinemri.geometry import Grid, Plane, Volume
from spinemri.networks.prompts import SCORES
from spinemri.sagittal.evidence import level_evidence
from spinemri.sagittal.finding_regions import finding_regions
from spinemri.sagittal.findings import finding_rows, shown_grades
from spinemri.study.series import Contrast

EVIDENCE = {"L4": {"degeneration": 1}, "L4-L5": {"bulge": 1, "protrusion": 3, "extrusion": 2, "schmorl": 1}}


def present(contrast=Contrast.T2, **aucs):
    calibration = {name: {"weights": {name: 1}, "intercept": 0, "auc": aucs.get(name, 0.8)} for name in FINDINGS}
    rows = list(finding_rows(EVIDENCE, calibration, contrast))
    assert [row["finding"] for row in rows] == list(FINDINGS)
    assert all(0.5 < row["probability"] < 1 for row in rows)
    return [row["finding"] for row in rows if row["present"]]


def drawn(overhang=0):
    """L4, L5 and their disc, which reaches `overhang` mm into the canal."""
    labels = np.zeros((3, 100, 100), np.uint8)
    labels[:, :, 62:78] = SPINE_LABELS["Spinal canal"]
    labels[:, 15:45, 20:60], labels[:, 55:85, 20:60] = SPINE_LABELS["L4"], SPINE_LABELS["L5"]
    labels[:, 45:55, 20 : 60 + overhang] = SPINE_LABELS["L4-L5"]
    return Volume(labels, Grid.from_steps(labels.shape, Plane.SAGITTAL.directions * (4, 1, 1)))


def test_a_disc_has_one_shape_and_a_node_excludes_nothing():
    assert present() == ["degeneration", "protrusion", "schmorl"]


def test_an_unreliable_finding_is_never_present():
    assert present(protrusion=0.69, schmorl=None) == ["degeneration", "extrusion"]


def test_nothing_is_present_on_a_contrast_that_was_not_validated():
    assert present(Contrast.T1) == []


def test_nothing_is_present_at_a_level_that_was_not_validated():
    calibration = {"degeneration": {"weights": {"degeneration": 1}, "intercept": 0, "auc": 0.8}}
    rows = finding_rows({level: {"degeneration": 3} for level in ("T12", "L1", "S1")}, calibration, Contrast.T2)
    assert [row["present"] for row in rows] == [False, True, False]


def test_a_card_with_a_slope_weighs_the_findings_own_score():
    calibration = {name: {"slope": 2, "intercept": -2, "auc": 0.8} for name in FINDINGS}
    evidence = level_evidence(drawn(), {"L4": np.ones(len(FINDINGS))})
    assert [row["probability"] for row in finding_rows(evidence, calibration, Contrast.T2)] == [0.5]


@pytest.mark.parametrize("overhang", [0, 3, 7])
def test_the_evidence_holds_how_far_a_disc_reaches_past_the_bodies(overhang):
    evidence = level_evidence(drawn(overhang), {"L4-L5": np.zeros(len(SCORES))})["L4-L5"]
    assert evidence["back overhang"] == pytest.approx(overhang, abs=0.5)


def test_regions_lie_in_their_structures_and_do_not_hide_each_other():
    labels = drawn(4)
    found = (("L4", "degeneration", True), ("L4-L5", "bulge", False), ("L4-L5", "protrusion", True))
    rows = [
        dict(zip(("level", "finding", "present"), row, strict=True)) for row in (*found, ("L4-L5", "schmorl", True))
    ]
    regions, names = finding_regions(labels, rows)
    assert list(names) == ["L4 degeneration", "L4-L5 protrusion", "L4-L5 schmorl"]
    for name, value in names.items():
        assert set(labels.voxels[regions.voxels == value]) == {SPINE_LABELS[name.split()[0]]}
    assert (regions.voxels[1, 50, 62], regions.voxels[1, 50, 40]) == (names["L4-L5 protrusion"], names["L4-L5 schmorl"])


def test_a_grade_is_shown_only_on_t2_and_from_a_model_that_agrees_with_people():
    scores = {"L4": np.zeros(len(SCORES)), "L4-L5": np.full(len(SCORES), 1.2)}
    assert shown_grades(scores, {"pfirrmann": {"kappa": 0.6}}, Contrast.T2) == {"L4-L5": 4}
    assert not shown_grades(scores, {"pfirrmann": {"kappa": 0.59}}, Contrast.T2)
    assert not shown_grades(scores, {"pfirrmann": {"kappa": 0.9}}, Contrast.T1)
    assert not shown_grades(scores, {}, Contrast.T2)
