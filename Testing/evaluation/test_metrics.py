import numpy as np

from spinemri.evaluation.metrics import Figure, auc, dice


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
