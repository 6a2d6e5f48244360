import numpy as np
import pytest

from spinemri.anatomy import SPINE_LABELS
from spinemri.training.augment import sample
from spinemri.training.disc_wear import Wear, random_wear

from support.drawn_column import drawn

DISC = SPINE_LABELS["L3-L4"]


def worn(*how):
    levels = drawn(pitch=45)[1][4]
    wear = Wear(DISC, np.argwhere(levels == DISC).astype(float), *how)
    return levels, sample(levels, wear.source(np.moveaxis(np.indices(levels.shape), 0, -1)), 0)


def offset(levels):
    """From the body below the disc to the one above."""
    return np.argwhere(levels == DISC - 1).mean(0) - np.argwhere(levels == DISC + 1).mean(0)


def test_no_wear_changes_nothing():
    np.testing.assert_array_equal(*worn(1, 0, 0))


def test_a_collapse_takes_height_from_the_disc_alone():
    before, after = worn(0.4, 0, 0)
    shares = [np.sum(after == value) / np.sum(before == value) for value in (DISC - 1, DISC, DISC + 1)]
    assert shares == pytest.approx([1, 0.4, 1], abs=0.05)


def test_a_slip_moves_the_spine_above_forward():
    before, after = worn(1, 6, 0)
    assert offset(after) - offset(before) == pytest.approx([0, -6], abs=0.5)


def test_flattening_closes_the_front_of_the_disc():
    heights = np.sum(worn(1, 0, 12)[1] == DISC, axis=0)
    assert heights[44] + 2 < heights[75]


@pytest.mark.parametrize("seed", range(10))
def test_random_wear_never_folds_the_spine_and_skips_absent_discs(seed):
    rng, levels = np.random.default_rng(seed), drawn()[1][4]
    points = np.moveaxis(np.indices(levels.shape), 0, -1).astype(float)
    for wear in random_wear(rng, levels, np.ones(2)):
        points = wear.source(points)
    assert (np.linalg.det(np.stack(np.gradient(points, axis=(0, 1)), -1))[levels > 0] > 0).all()
    assert not random_wear(rng, levels * 0, np.ones(2))
