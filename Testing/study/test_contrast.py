import pytest

from spinemri.study.contrast import SequenceTags


@pytest.mark.parametrize(
    ("tags", "contrast"),
    [
        (SequenceTags(4000, 117, 0, "SE"), "T2"),
        (SequenceTags(1500, 140, None, "SE"), "T2"),
        (SequenceTags(462, 25, 0, "SE"), "T1"),
        (SequenceTags(2159, 31, 785, "IR"), "T1"),
        (SequenceTags(2517, 39, 0, "SE"), "PD"),
        (SequenceTags(3320, 80, 110, "IR"), "fat-suppressed"),
        (SequenceTags(3500, 90, None, "SE FS"), "fat-suppressed"),
        (SequenceTags(3500, 90, image_type="DERIVED PRIMARY DIXON WATER"), "fat-suppressed"),
        (SequenceTags(3500, 90, description="t2_tse_fs-dixon_sag_in"), "T2"),
        (SequenceTags(3500, 90, description="t2_tse_fs-dixon_sag_W"), "fat-suppressed"),
        (SequenceTags(3500, 90, description="Sag T2 frFSE"), "T2"),
        (SequenceTags(description="t1_tse_sag"), "T1"),
        (SequenceTags(description="eT2W_TSE"), "T2"),
        (SequenceTags(description="AX T12-L1"), None),
        (SequenceTags(600, 15, technique="GR"), None),
        (SequenceTags(), None),
    ],
)
def test_contrast_from_tags(tags, contrast):
    assert tags.contrast == contrast


@pytest.mark.parametrize(("description", "is_one"), [("3-Plane Loc", True), ("SURVEY_SAG", True), ("Ax block", False)])
def test_localisers(description, is_one):
    assert SequenceTags(description=description).is_localiser == is_one
