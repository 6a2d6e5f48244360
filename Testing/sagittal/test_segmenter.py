"""The steps after the network, on a drawn column that a stand-in network reads off by its grey values."""

import cv2
import numpy as np
import pytest

from spinemri.anatomy import SPINE_LABELS
from spinemri.errors import InputError
from spinemri.geometry import Grid, Plane, Volume
from spinemri.sagittal.anchor import Anchor
from spinemri.sagittal.disc_planes import disc_planes
from spinemri.sagittal.prediction import NoSpineError
from spinemri.sagittal.segmenter import segment_spine

from support.drawn_column import LUMBAR, drawn, stand_in


@pytest.mark.parametrize("lean", [0, 2])
def test_each_level_has_one_name_on_every_slice(lean):
    volume, truth = drawn(lean=lean)
    spine = segment_spine(volume, stand_in())
    assert (spine.levels, spine.review) == (list(LUMBAR), [])
    assert np.mean(spine.labels.voxels[truth > 0] == truth[truth > 0]) > 0.9
    assert not spine.labels.voxels[[0, 1, -2, -1]].any()


@pytest.mark.parametrize("lean", [-2, 2])
def test_a_disc_that_tilts_sideways_is_not_counted_twice(lean):
    volume, truth = drawn(lean=lean, slices=11)
    volume.voxels[3:-3, :, 74:] = truth[3:-3, :, 74:] = 0  # So that its two sides are gathered first.
    spine = segment_spine(volume, stand_in())
    assert spine.levels == list(LUMBAR)
    assert np.mean(spine.labels.voxels[truth > 0] == truth[truth > 0]) > 0.9


def test_a_stray_patch_of_disc_is_not_counted():
    volume, truth = drawn()
    row = round(np.nonzero(truth == SPINE_LABELS["L3-L4"])[1].mean()) + 14
    volume.voxels[2, row - 3 : row + 3, 40:80] = 2
    spine = segment_spine(volume, stand_in())
    assert (spine.levels, spine.review) == (list(LUMBAR), [])
    assert np.mean(spine.labels.voxels[truth > 0] == truth[truth > 0]) > 0.9


def test_a_fused_disc_still_counts_and_is_reported():
    volume, truth = drawn(fused=["L3-L4"])
    spine = segment_spine(volume, stand_in())
    for level in ("L1", "L3", "L4", "S1"):
        assert np.mean(spine.labels.voxels[truth == SPINE_LABELS[level]] == SPINE_LABELS[level]) > 0.9
    assert "L3-L4" in spine.review[0]


def test_without_the_sacrum_the_numbering_is_uncertain():
    assert "sacrum is not in view" in segment_spine(drawn(levels=LUMBAR[:7])[0], stand_in()).review[0]


@pytest.mark.parametrize(("level", "was"), [("L4", "L3"), ("L2-L3", "L1-L2")])
@pytest.mark.parametrize("by_point", [False, True])
def test_an_anchor_moves_every_name_and_settles_the_doubt(level, was, by_point):
    volume, truth = drawn(levels=LUMBAR[:7])
    point = volume.grid.to_patient(np.argwhere(truth == SPINE_LABELS[was]).mean(0))
    anchor = Anchor.parse(f"{level}={','.join(map(str, point)) if by_point else was.lower()}")
    spine = segment_spine(volume, stand_in(), anchor)
    assert (spine.levels, spine.review) == (list(LUMBAR[2:9]), [])
    assert np.mean(spine.labels.voxels[truth > 0] == truth[truth > 0] + 2) > 0.9


@pytest.mark.parametrize("option", ["L4", "L7=L5", "L4=L4-L5", "L4=1,2", "L4=1,2,nan", ("L4", None), 4])
def test_a_malformed_anchor_is_refused(option):
    with pytest.raises(InputError, match="an anchor is"):
        Anchor.parse(option)


@pytest.mark.parametrize(("option", "cause"), [("L4=T9", "not found"), (("L4", (0, 400, 0)), "not at a vertebra")])
def test_an_anchor_that_points_at_nothing_is_refused(option, cause):
    with pytest.raises(InputError, match=cause):
        segment_spine(drawn()[0], stand_in(), Anchor.parse(option))


@pytest.mark.parametrize(("length", "doubts"), [(40, 1), (18, 0)])
def test_a_disc_below_s1_is_a_doubt_only_if_it_is_full_sized(length, doubts):
    volume, truth = drawn()
    end = np.flatnonzero(truth.any((0, 2)))[-1] + 1
    volume.voxels[2:-2, end : end + 6, 40 : 40 + length] = 2
    spine = segment_spine(volume, stand_in())
    assert spine.levels == list(LUMBAR)
    assert ["six lumbar vertebrae" in doubt for doubt in spine.review] == [True] * doubts


def test_a_small_lowest_disc_may_lie_inside_the_sacrum():
    volume, truth = drawn()
    volume.voxels[..., 60:][truth[..., 60:] == SPINE_LABELS["L5-S1"]] = 1
    assert "inside the sacrum" in segment_spine(volume, stand_in()).review[0]


def test_a_sliver_of_a_body_gets_no_label():
    volume, truth = drawn()
    volume.voxels[:, :45] = 0
    spine = segment_spine(volume, stand_in())
    assert (truth[:, 45:] == SPINE_LABELS["L1"]).any()
    assert spine.levels == list(LUMBAR[1:])
    assert SPINE_LABELS["L1"] not in spine.labels.voxels


def test_vertebrae_as_small_as_the_necks_are_refused():
    with pytest.raises(NoSpineError, match="too small"):
        segment_spine(drawn(pitch=18)[0], stand_in(18))


@pytest.mark.parametrize("degrees", [-15, 0, 35])
@pytest.mark.parametrize("slices", [1, 7])
def test_a_disc_plane_has_the_discs_centre_and_tilt(degrees, slices):
    labels = np.zeros((slices, 200, 200), np.uint8)
    for part in labels:
        cv2.ellipse(part, (90, 110), (36, 9), degrees, 0, 360, SPINE_LABELS["L5-S1"], cv2.FILLED)
    grid = Grid.from_steps(labels.shape, Plane.SAGITTAL.directions * (4, 0.5, 0.5))
    (disc,) = disc_planes(Volume(labels, grid))
    backward = np.array([0, np.cos(np.radians(degrees)), -np.sin(np.radians(degrees))])
    np.testing.assert_allclose(disc.centre, grid.to_patient((slices // 2, 110, 90)), atol=0.2)
    assert abs(disc.normal @ backward) < np.sin(np.radians(1.5))
    assert 10 < (disc.back - disc.centre) @ backward < 18
