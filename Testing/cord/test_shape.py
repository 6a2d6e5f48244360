import numpy as np
import pytest

from spinemri.anatomy import CORD, CSF
from spinemri.cord.levels import level_at, level_summary
from spinemri.cord.shape import measure_slices
from spinemri.demo.cord_phantom import CANAL_RADIUS_MM, CORD_AREA_MM2, CORD_AXES_MM, tube_coordinates
from spinemri.geometry import SUPERIOR, Volume
from spinemri.sagittal.disc_planes import DiscPlane


def tube_labels(**pose):
    grid, (_, back, left) = tube_coordinates(**{"size_mm": (50, 80, 80), **pose})
    inside = [np.hypot(back / CORD_AXES_MM[0], left / CORD_AXES_MM[1]) < 1, np.hypot(back, left) < CANAL_RADIUS_MM]
    return Volume(np.select(inside, [CORD, CSF]).astype(np.uint8), grid)


def mean(rows, key):
    return np.mean([row[key] for row in rows.values()])


@pytest.mark.parametrize("degrees", [0, 10, 25, 40])
@pytest.mark.parametrize("seed", range(3))
def test_a_tilted_tube_keeps_its_true_sizes(degrees, seed):
    rng = np.random.default_rng(seed)
    spacing = (rng.uniform(0.8, 3), *rng.uniform(0.4, 0.7, 2))
    rows = measure_slices(tube_labels(degrees=degrees, toward=seed * np.pi / 2, spacing=spacing))
    assert mean(rows, "cord_area_mm2") == pytest.approx(CORD_AREA_MM2, rel=0.02)
    assert mean(rows, "canal_area_mm2") == pytest.approx(np.pi * CANAL_RADIUS_MM**2, rel=0.02)
    assert [mean(rows, f"cord_{key}_mm") for key in ("ap", "transverse")] == pytest.approx([7, 9], abs=0.15)
    assert [row["tilt_degrees"] for row in rows.values()] == pytest.approx([degrees] * len(rows), abs=2)
    assert {row["review"] for row in rows.values()} == {""}


def test_areas_from_thick_slices_are_marked():
    assert all("too thick" in row["review"] for row in measure_slices(tube_labels(spacing=(1, 1, 4))).values())


def test_a_canal_cut_by_the_edge_of_the_image_has_no_size():
    row = measure_slices(tube_labels(size_mm=(20, 40, 13)))[5]
    assert ("cord_area_mm2" in row, "canal_area_mm2" in row) == (True, False)
    assert row["review"] == "the edge of the image cuts the canal"


def test_levels_change_at_the_planes_of_the_discs():
    discs = [
        DiscPlane(level, np.array([0, -15, z]), -SUPERIOR, np.array([0, 0, z]))
        for level, z in (("T11-T12", 30), ("T12-L1", 0))
    ]
    assert [level_at(np.array([0, 10, z]), discs) for z in (80, 31, 29, 1, -1)] == [None, "T11", "T12", "T12", "L1"]


def test_a_levels_mean_is_scored_against_the_normal_cord():
    rows = [{"cord_area_mm2": 45.0}, {"cord_area_mm2": 43.0}, {}]
    assert level_summary("T9", rows, True) == pytest.approx({"level_cord_area_mm2": 44, "level_cord_area_z": 1})
    assert level_summary("T9", rows, False) == level_summary("L3", rows, True) == {"level_cord_area_mm2": 44}
