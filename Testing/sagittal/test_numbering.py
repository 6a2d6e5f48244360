import numpy as np
import pytest

from spinemri.anatomy import LEVELS, SPINE_LABELS
from spinemri.sagittal.numbering import SURE_AGREEMENT, number_column


def votes_for(names):
    return np.array([[8.0 * (level == name) for level in LEVELS] for name in names])


def names_of(numbering):
    return [LEVELS[value - 1] if value else None for value in numbering.labels]


@pytest.mark.parametrize("seed", range(30))
def test_any_votes_give_one_unbroken_sequence(seed):
    rng = np.random.default_rng(seed)
    count = 2 * rng.integers(2, 14) + 1
    labels = number_column(rng.normal(0, 4, (count, len(LEVELS))), rng.random(count)).labels
    named = np.flatnonzero(labels)
    assert set(np.diff(named)) == set(np.diff(labels[named])) == {1}
    assert all(labels[named] % 2 != named % 2)  # Bodies get the names of bodies.


def test_a_name_voted_twice_is_outvoted():
    names = list(LEVELS[SPINE_LABELS["T12"] - 1 :])
    votes = votes_for([name if name != "L2" else "L3" for name in names])
    assert names_of(number_column(votes, np.ones(len(names)))) == names


def test_what_lies_above_t9_or_inside_the_sacrum_gets_no_name():
    numbering = number_column(votes_for(["T9", "T9-T10", *LEVELS, "L5-S1", "S1"]), np.ones(len(LEVELS) + 4), ends=True)
    assert names_of(numbering) == [None, None, *LEVELS, None, None]
    assert numbering.agreement > SURE_AGREEMENT


def test_votes_split_between_two_numberings_are_unsure():
    split = votes_for(LEVELS[-11:]) + votes_for(LEVELS[-13:-2])
    assert number_column(split, np.ones(11)).agreement < SURE_AGREEMENT


def test_a_column_that_ends_at_s1_is_counted_from_there_when_the_votes_above_lose_count():
    votes = votes_for([*LEVELS[-13:-4], *LEVELS[-2:]])
    assert names_of(number_column(votes, np.ones(11)))[-1] == "L5"
    numbering = number_column(votes, np.ones(11), ends=True)
    assert names_of(numbering) == list(LEVELS[-11:])
    assert numbering.agreement < SURE_AGREEMENT
