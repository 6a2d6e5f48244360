import numpy as np
import pytest

from spinemri.evaluation.metrics import Figure, auc, dice, weighted_kappa
from spinemri.evaluation.sagittal import overlap_measures


def test_dice():
    assert dice(np.array([1, 1, 1, 0], bool), np.array([0, 0, 1, 0], bool)) == 0.5


def test_auc_counts_a_tie_as_half():
    assert auc(np.array([1, 2, 2, 3]), np.array([False, False, True, True])) == 0.875


def test_repeating_a_patients_cases_does_not_narrow_the_interval():
    def interval(repeats):
        figure = Figure("Dice")
        for patient in range(8):
            for _ in range(repeats):
                figure.add(str(patient), patient / 8)
        return figure.table_row().split("|")[3]

    assert "to" in interval(1)
    assert interval(1) == interval(20)


@pytest.mark.parametrize(("power", "weights"), [(1, "linear"), (2, "quadratic")])
def test_weighted_kappa_is_cohens(power, weights):
    metrics = pytest.importorskip("sklearn.metrics")
    rng = np.random.default_rng(0)
    first = rng.integers(1, 6, 200)
    second = np.clip(first + rng.integers(-1, 2, 200), 1, 5)
    expected = metrics.cohen_kappa_score(first, second, weights=weights)
    assert weighted_kappa(np.column_stack([first, second]), power) == pytest.approx(expected)


def test_the_papers_measures_tell_the_halves_apart():
    true, found = np.zeros((2, 1, 12, 4), bool)
    true[:, 2:10], found[:, 2:8] = True, True
    expected = {"mean IoU": 0.75, "upper Dice": 1, "lower Dice": 2 / 3, "recall": 0.75, "precision": 1}
    assert overlap_measures(found, true) == pytest.approx(expected)
