"""Disc and body measures on drawn shapes of known size. These prove geometry, not accuracy."""

import numpy as np
import pytest

from spinemri.anatomy import SPINE_LABELS, VERTEBRAE
from spinemri.geometry import Grid, Plane, Volume
from spinemri.sagittal.body_measures import measure_bodies
from spinemri.sagittal.disc_measures import HEIGHTS, measure_discs

from support.geometry import turned


def canvas(rng, degrees=30):
    """An oblique, anisotropic slice, and each pixel's (down, back) in axes that are turned within it."""
    spacing, angle = rng.uniform(0.4, 0.8, 2), np.radians(rng.uniform(-degrees, degrees))
    shape = (1, *(np.array([300, 240]) / spacing).astype(int))
    rows, columns = np.indices(shape)[1:] * spacing[:, None, None, None] - np.reshape([150, 120], (2, 1, 1, 1))
    grid = Grid.from_steps(shape, turned(rng, 15) @ Plane.SAGITTAL.directions * (4, *spacing))
    return grid, rows * np.cos(angle) + columns * np.sin(angle), columns * np.cos(angle) - rows * np.sin(angle)


def column(rng, slip=0.0, wedge=0.0):
    """Bodies 26 mm high and 34 mm deep. L4 and all above it slip forward, and L2 loses `wedge` mm at its front."""
    grid, down, back = canvas(rng, 15)
    labels = np.zeros(grid.shape, np.uint8)
    for place, name in enumerate(VERTEBRAE[-6:]):
        depth = back + slip * (place < 4)
        top = 36 * place - 108 + (name == "L2") * wedge * (17 - depth) / 34
        labels[(np.abs(depth) < 17) & (down > top) & (down < 36 * place - 82)] = SPINE_LABELS[name]
    return Volume(labels, grid)


@pytest.mark.parametrize("seed", range(8))
def test_disc_sizes_signal_and_ratios(seed):
    grid, down, back = canvas(np.random.default_rng(seed))
    labels = np.zeros(grid.shape, np.uint8)
    labels[(np.abs(back) < 18) & (np.abs(down + 50) < 5)] = SPINE_LABELS["L1-L2"]
    labels[(np.abs(back) < 18) & (np.abs(down - 50) < 4 - back / 12)] = SPINE_LABELS["L4-L5"]
    image = np.select([labels == SPINE_LABELS["L1-L2"], labels > 0, np.abs(back - 26) < 7], [600, 300, 1000], 100)
    rows = measure_discs(Volume(labels, grid), Volume(image, grid), bright_csf=True)
    assert [rows["L1-L2"][key] for key in HEIGHTS] == pytest.approx([10, 10, 10], abs=0.3)
    assert [rows["L4-L5"][key] for key in HEIGHTS] == pytest.approx([9.8, 8, 6.2], abs=0.3)
    assert rows["L4-L5"]["ap_length_mm"] == pytest.approx(36, abs=0.7)
    expected = {"area_mm2": 288, "relative_signal": 0.3, "height_ratio": 0.8, "area_ratio": 0.8, "signal_ratio": 0.5}
    assert {key: rows["L4-L5"][key] for key in expected} == pytest.approx(expected, rel=0.03)
    assert rows["L4-L5"]["heterogeneity"] == 0
    assert "relative_signal" not in measure_discs(Volume(labels, grid), Volume(image, grid), False)["L4-L5"]


def test_a_disc_at_the_edge_is_not_measured():
    grid, _, _ = canvas(np.random.default_rng(0))
    labels = np.zeros(grid.shape, np.uint8)
    labels[0, :9, 20:80] = SPINE_LABELS["L1-L2"]
    assert measure_discs(Volume(labels, grid), Volume(labels, grid), True) == {
        "L1-L2": {"review": "partly out of view"}
    }


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("slip", [0, 7, -8])
def test_slip(seed, slip):
    rows = measure_bodies(column(np.random.default_rng(seed), slip))
    assert [rows[level]["slip_mm"] for level in ("L3-L4", "L4-L5")] == pytest.approx([0, slip], abs=0.8)
    assert rows["L4-L5"]["lordosis_degrees"] == pytest.approx(0, abs=2)
    assert [level for level, row in rows.items() if row["review"]] == (["L4-L5"] if slip else [])


def test_a_body_that_fades_out_at_the_end_of_the_view_is_not_called_collapsed():
    labels = column(np.random.default_rng(0))
    first = labels.voxels == SPINE_LABELS["L1"]
    first[:, round(np.argwhere(first)[:, 1].mean()) :] = False
    labels.voxels[first] = 0
    row = measure_bodies(labels)["L1-L2"]
    assert (row["body_height_loss_percent"], row["slip_mm"], row["review"]) == (None, None, "")


def test_a_ragged_sacrum_gives_a_reason_instead_of_a_lordosis():
    labels = column(np.random.default_rng(0))
    sacrum = labels.voxels == SPINE_LABELS["S1"]
    centre = np.argwhere(sacrum)[:, 1:].mean(0)
    down, back = np.moveaxis(
        (np.moveaxis(np.indices(sacrum.shape[1:]), 0, -1) - centre) * labels.grid.spacing[1:], -1, 0
    )
    labels.voxels[sacrum & (np.abs(back - 0.2 * down) > 5)] = 0  # A strip along the column is left.
    row = measure_bodies(labels)["L5-S1"]
    assert (row["lordosis_degrees"], row["slip_mm"]) == (None, None)
    assert "S1 has no clear endplate" in row["review"]


@pytest.mark.parametrize("seed", range(4))
def test_a_collapsed_body_is_marked(seed):
    rows = measure_bodies(column(np.random.default_rng(seed), wedge=13))
    assert rows["L2-L3"]["body_height_loss_percent"] == pytest.approx(40, abs=5)
    assert [level for level, row in rows.items() if row["review"]] == ["L2-L3"]
