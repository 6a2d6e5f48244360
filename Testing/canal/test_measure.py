"""Landmarks and measures on drawn outlines of known size. These prove geometry, not accuracy."""

import numpy as np
import pytest

from spinemri.anatomy import AAP, DISC, POSTERIOR_ELEMENT, SAC
from spinemri.canal.landmarks import LANDMARKS, place_landmarks
from spinemri.canal.measure import below_limits, herniation_grade, measure_level
from spinemri.geometry import Grid, Plane, Volume

from support.geometry import turned

DISC_BACK, CANAL_BACK = 15.0, 33.0


def phantom(rng, left_gap=4.0, right_gap=6.0, bulge=0.0, pixel_mm=(0.15, 0.3), bulge_at=0.0):
    """A flat-backed disc, a facet on each side and an arch, turned within the slice and oblique in the patient."""
    spacing, angle = rng.uniform(*pixel_mm, 2), rng.uniform(-0.3, 0.3)
    shape = tuple((110 / spacing).astype(int))
    rows, columns = np.indices(shape) * spacing[:, None, None] - np.array([40, 55])[:, None, None]
    back, left = rows * np.cos(angle) - columns * np.sin(angle), rows * np.sin(angle) + columns * np.cos(angle)
    labels = np.zeros(shape, np.uint8)
    labels[(np.abs(left) < 24) & (back > 0) & (back < 40)] = AAP
    labels[(np.abs(left) < 24) & (back < 42) & (back > CANAL_BACK - 0.03 * left**2 * (np.abs(left) < 14))] = (
        POSTERIOR_ELEMENT
    )
    for side, gap in ((1, left_gap), (-1, right_gap)):
        if gap is not None:
            labels[np.hypot(back - DISC_BACK - gap - 5, left - side * 15) < 5] = POSTERIOR_ELEMENT
        else:
            labels[(side * left > 5) & (labels == POSTERIOR_ELEMENT)] = 0
    labels[np.hypot((back - 26) / 5, left / 7) < 1] = SAC
    margin = DISC_BACK + bulge * np.cos(np.clip((left - bulge_at) / (6 if bulge_at else 9), -1, 1) * np.pi / 2) ** 2
    labels[(np.abs(left) < 24) & (back > -15) & (back < margin)] = DISC
    steps = turned(rng, 30) @ Plane.AXIAL.directions * (4, *spacing)
    return Volume(labels[None], Grid.from_steps((1, *shape), steps, rng.normal(0, 80, 3)))


def measured(labels):
    return measure_level(labels, place_landmarks(labels))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("bulge", "grade"), [(-3, "none"), (2, "minor"), (5, "severe")])
def test_known_sizes_come_back(seed, bulge, grade):
    row, reasons = measured(phantom(np.random.default_rng(seed), bulge=bulge))
    assert reasons == []
    assert row["sac_area_mm2"] == pytest.approx(np.pi * 5 * 7, rel=0.01)
    assert row["sac_ap_mm"] == pytest.approx(10, abs=0.2)
    assert row["sac_transverse_mm"] == pytest.approx(14, abs=0.2)
    assert row["left_foramen_mm"] == pytest.approx(4, abs=0.2)
    assert row["right_foramen_mm"] == pytest.approx(6, abs=0.2)
    assert row["ap_diameter_mm"] == pytest.approx(CANAL_BACK - DISC_BACK - bulge, abs=0.25)
    assert row["herniation_ratio"] == pytest.approx((18 - bulge) / 18, abs=0.02)
    assert row["herniation"] == grade


@pytest.mark.parametrize("seed", range(8))
def test_clinical_pixels_are_good_to_a_fraction_of_a_pixel(seed):
    row, _ = measured(phantom(np.random.default_rng(seed), bulge=2, pixel_mm=(0.5, 0.8)))
    found = [row[key] for key in ("left_foramen_mm", "right_foramen_mm", "ap_diameter_mm")]
    assert found == pytest.approx([4, 6, 16], abs=0.55)


@pytest.mark.parametrize("seed", range(4))
def test_landmarks_lie_on_the_slice_with_left_on_the_patients_left(seed):
    labels = phantom(np.random.default_rng(seed), bulge=2)
    points = place_landmarks(labels)
    assert tuple(points) == LANDMARKS
    np.testing.assert_allclose(labels.grid.to_index(list(points.values()))[:, 0], 0, atol=1e-9)
    assert points["T_L"][0] > points["D_C"][0] - 5 > points["T_R"][0] - 10


def test_mirroring_the_patient_swaps_the_sides():
    labels = phantom(np.random.default_rng(0), bulge=2)
    row, mirrored = measured(labels)[0], measured(Volume(labels.voxels[..., ::-1], labels.grid))[0]
    other = {"left": "right", "right": "left"}
    swapped = {"_".join(other.get(word, word) for word in key.split("_")): value for key, value in row.items()}
    assert mirrored == pytest.approx(swapped, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("at", "side", "zone"), [(0, "midline", "central"), (7, "left", "subarticular"), (-7, "right", "subarticular")]
)
def test_a_herniation_is_described(seed, at, side, zone):
    row, _ = measured(phantom(np.random.default_rng(seed), left_gap=6, bulge=4, bulge_at=at))
    assert (row["herniation_side"], row["herniation_zone"]) == (side, zone)
    assert row["herniation_size_mm"] == pytest.approx(4, abs=0.6)
    if at:
        assert row[f"{side}_recess_mm"] < row[f"{'right' if at > 0 else 'left'}_recess_mm"] - 1


def test_a_flat_margin_is_given_no_side():
    row, _ = measured(phantom(np.random.default_rng(0)))
    assert row["herniation_size_mm"] < 1
    assert "herniation_side" not in row


def test_limits_are_applied_to_the_value_as_shown():
    assert below_limits({"sac_area_mm2": 69.96, "ap_diameter_mm": 9.0}) == (
        "sac area under 100 mm2; AP diameter under 10 mm"
    )
    assert (below_limits({"sac_area_mm2": 150.0}), below_limits({"sac_area_mm2": None})) == ("none", None)


def test_a_closed_foramen_is_zero_and_an_unseen_one_is_empty():
    closed, _ = measured(phantom(np.random.default_rng(0), left_gap=-1))
    assert closed["left_foramen_mm"] == pytest.approx(0, abs=0.01)
    unseen, reasons = measured(phantom(np.random.default_rng(0), left_gap=None))
    assert unseen["left_foramen_mm"] is unseen["ap_diameter_mm"] is unseen["herniation"] is None
    assert unseen["right_foramen_mm"] == pytest.approx(6, abs=0.2)
    assert "the left foramen cannot be seen" in reasons


def test_numbers_follow_a_moved_landmark():
    labels = phantom(np.random.default_rng(0))
    points = place_landmarks(labels)
    points["B_L"] = points["T_L"] + (0, 3, 4)
    assert measure_level(labels, points)[0]["left_foramen_mm"] == pytest.approx(5)


def test_an_erased_sac_leaves_every_value_empty():
    labels = phantom(np.random.default_rng(0))
    row, reasons = measured(Volume(labels.voxels * (labels.voxels != SAC), labels.grid))
    assert set(row.values()) == {None}
    assert reasons


def test_grade_limits():
    assert [herniation_grade(ratio) for ratio in (0.8, 0.81, 1.09, 1.1)] == ["severe", "minor", "minor", "none"]
