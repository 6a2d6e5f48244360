import numpy as np
import pytest

from spinemri.anatomy import SPINE_LABELS
from spinemri.networks.prompts import FINDING_CHANNELS, LEVEL_CHANNELS, TISSUE_CHANNELS
from spinemri.sagittal.anchor import Anchor
from spinemri.sagittal.prediction import NoSpineError
from spinemri.sagittal.segmenter import segment_spine

from support.drawn_column import LUMBAR, drawn, stand_in


def changed(change, first="L1"):
    def run(slices):
        change(logits := stand_in(first=first)(slices))
        return logits

    return run


def blind_below(row):
    return changed(lambda logits: logits[:, TISSUE_CHANNELS, row // 2 :].fill(-40))


def test_outlines_lie_between_those_of_two_networks_that_agree():
    def shifted(logits):
        logits[:, TISSUE_CHANNELS] = np.roll(logits[:, TISSUE_CHANNELS], 2, 3)

    volume, _ = drawn()
    spines = [segment_spine(volume, stand_in(), second=second) for second in (None, changed(shifted))]
    alone, both = (np.nonzero(spine.labels.voxels)[2].mean() for spine in spines)
    assert both - alone == pytest.approx(2, abs=0.5)
    assert (spines[1].levels, spines[1].review) == (list(LUMBAR), [])


@pytest.mark.parametrize(("miscount", "rival"), [("T12", "L5-S1 may be L4-L5"), ("L2", "L4-L5 may be L5-S1")])
@pytest.mark.parametrize("order", [1, -1])
def test_the_network_that_counts_from_the_lowest_full_disc_wins_and_the_dispute_is_told(miscount, rival, order):
    first, second = (stand_in(), stand_in(first=miscount))[::order]
    spine = segment_spine(drawn()[0], first, second=second)
    assert spine.levels == list(LUMBAR)
    assert [rival in reason for reason in spine.review] == [True]


@pytest.mark.parametrize(("split", "top"), [(0.0, "T12"), (0.48, "L1")])
def test_with_no_sacrum_the_second_reader_wins_unless_it_is_unsure(split, top):
    def second(slices):
        logits = stand_in(first="T12")(slices)
        logits[:, LEVEL_CHANNELS] += split * (stand_in()(slices) - logits)[:, LEVEL_CHANNELS]
        return logits

    assert segment_spine(drawn(levels=LUMBAR[:7])[0], stand_in(), second=second).levels[0] == top


@pytest.mark.parametrize("order", [1, -1])
def test_a_sacrum_that_one_network_misses_is_kept(order):
    volume, truth = drawn()
    first, second = (stand_in(), blind_below(np.nonzero(truth == SPINE_LABELS["S1"])[1].min()))[::order]
    spine = segment_spine(volume, first, second=second)
    assert (spine.levels, spine.review) == (list(LUMBAR), [])


def test_findings_are_the_first_networks_even_where_the_second_wins():
    first = changed(lambda logits: logits[:, FINDING_CHANNELS].fill(3), first="L2")
    spine = segment_spine(drawn()[0], first, second=stand_in())
    assert np.array(list(spine.finding_scores.values())) == pytest.approx(3)


def test_an_anchor_settles_a_dispute():
    spine = segment_spine(drawn()[0], stand_in(), Anchor.parse("L3=L4"), stand_in(first="L2"))
    assert (spine.levels[0], spine.levels[-1], spine.review) == ("T12", "L5", [])


def test_only_the_first_network_can_refuse_a_scan():
    assert "second reader" in segment_spine(drawn()[0], stand_in(), second=blind_below(0)).review[0]
    with pytest.raises(NoSpineError):
        segment_spine(drawn()[0], blind_below(0), second=stand_in())
