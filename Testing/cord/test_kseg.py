"""K-Seg on drawn tubes. These prove geometry and the handling of each known fault, not accuracy."""

import numpy as np
import pytest

from spinemri import api
from spinemri.anatomy import CORD
from spinemri.cord.circles import best_path
from spinemri.cord.kseg import segment_cord
from spinemri.cord.region import symmetry_line
from spinemri.cord.sections import local_k_means, perona_malik
from spinemri.cord.shape import measure_slices
from spinemri.demo.cord_phantom import CORD_AREA_MM2, cord_phantom
from spinemri.geometry import Volume
from spinemri.study.volume_file import read_volume

from support.files import T1, T2, dicom_series, read_table, save, write_volume
from support.geometry import shuffled, thickened

SMALL = {"size_mm": (110, 90, 40)}


def cord_areas(cord):
    return np.array([row.get("cord_area_mm2", 0) for row in measure_slices(cord.labels).values()])


@pytest.mark.parametrize(
    "pose",
    [
        {"degrees": 20},
        {"degrees": 40},
        {"degrees": 40, "toward": np.pi / 2},
        {"degrees": 30, "toward": 4, "fall_off": 1.2},
        {"degrees": 15, "spacing": (4, 0.5, 0.5)},
    ],
)
def test_a_tilted_cord_is_followed_from_end_to_end_at_its_true_area(pose):
    cord = segment_cord(phantom := cord_phantom(**pose))
    areas = cord_areas(cord)
    assert (len(areas), cord.conus, cord.problem) == (len(phantom.voxels), None, "")
    assert areas.mean() == pytest.approx(CORD_AREA_MM2, rel=0.03)
    assert areas == pytest.approx([CORD_AREA_MM2] * len(areas), rel=0.15)


def test_below_the_conus_there_is_csf_but_no_cord():
    cord = segment_cord(phantom := cord_phantom(conus_at=20, degrees=10, **SMALL))
    tip = phantom.grid.to_index(cord.conus)[0]
    assert tip == pytest.approx(55 + 20, abs=8)
    assert np.flatnonzero((cord.labels.voxels == CORD).any((1, 2)))[[0, -1]] == pytest.approx([0, tip], abs=2)
    assert cord.labels.voxels.any((1, 2)).all()


def test_a_cord_without_csf_is_followed_and_marked():
    cord = segment_cord(cord_phantom(squeezed=(-8, 12), degrees=10, **SMALL))
    assert cord.conus is None
    assert cord_areas(cord).min() > 0.5 * CORD_AREA_MM2
    assert len(cord_areas(cord)) == 110
    (marked,) = (where for reason, where in cord.doubts.items() if "no CSF" in reason)
    assert marked[50:64].all()
    assert not marked[:40].any()


def test_a_rounder_circle_on_a_few_slices_does_not_draw_the_path_away():
    phantom = cord_phantom(**SMALL)
    rows, columns = np.indices(phantom.grid.shape[1:])
    phantom.voxels[40:60, np.hypot(rows - 20, columns - 20) < 8] = 1500
    assert np.abs(np.argwhere(segment_cord(phantom).labels.voxels)[:, 1] - 45).max() < 11


def test_a_guide_settles_which_of_two_canals_is_meant():
    one = cord_phantom(**SMALL)
    both = Volume(np.maximum(one.voxels, np.roll(one.voxels, -28, 1)), one.grid)
    for row in (45, 17):
        guide = both.grid.to_patient([(100, row + 3, 20), (10, row - 3, 20)])
        assert np.argwhere(segment_cord(both, guide).labels.voxels)[:, 1].mean() == pytest.approx(row, abs=1)


def test_a_canal_without_a_cord_says_so(tmp_path, models):
    path = write_volume(cord_phantom(conus_at=-500, **SMALL), tmp_path / "scan.nrrd")
    result = api.cord(path, tmp_path / "out", models=models)
    assert (list(result.segmentations["cord"].segments), result.landmarks) == (["CSF"], {})
    assert result.review == ["cord: no cord is in view, only CSF and nerve roots"]


def test_dark_csf_is_refused(tmp_path, models):
    with pytest.raises(api.InputError, match="needs a T2"):
        api.cord(write_volume(cord_phantom(csf=40, **SMALL), tmp_path / "scan.nrrd"), models=models)


def test_a_t1_study_is_refused_by_name(tmp_path, sagittal, models):
    save(dicom_series([thickened(sagittal, 5)], 1, **T1), tmp_path)
    with pytest.raises(api.InputError, match="only T1"):
        api.cord(tmp_path, models=models)


def test_voxel_order_changes_nothing_and_the_files_lie_on_the_input(tmp_path, models):
    tables = []
    for seed in range(2):
        stored = shuffled(cord_phantom(conus_at=25, degrees=12, **SMALL), np.random.default_rng(seed))
        result = api.cord(write_volume(stored, tmp_path / f"{seed}.nii.gz"), tmp_path / str(seed), models=models)
        written = read_volume(tmp_path / f"{seed}/cord.seg.nrrd")
        np.testing.assert_allclose(written.grid.affine, stored.grid.affine, atol=1e-4)
        assert np.median(stored.voxels[written.voxels == CORD]) == pytest.approx(330, abs=30)
        assert (list(result.landmarks["cord"]), result.review) == (["Conus"], [])
        tables.append(read_table(tmp_path / f"{seed}/cord.csv"))
    assert tables[0] == tables[1]


def test_an_axial_dicom_stack(tmp_path, models):
    phantom = cord_phantom(degrees=15, spacing=(4, 0.5, 0.5), size_mm=(60, 100, 100))
    save(dicom_series([Volume(phantom.voxels.astype(np.uint16), phantom.grid)], 1, **T2), tmp_path)
    rows = api.cord(tmp_path, models=models).tables["cord"].rows
    assert [row["cord_area_mm2"] for row in rows] == pytest.approx([CORD_AREA_MM2] * 15, rel=0.06)


@pytest.mark.parametrize("column", [45, 60, 78])
def test_the_symmetry_line(column):
    half = np.random.default_rng(column).random((2, 60, 130))
    assert symmetry_line(half[..., np.abs(np.arange(130) - column)]) == column


def test_the_best_path_ignores_one_far_peak():
    scores = np.zeros((9, 20, 20))
    scores[range(9), range(3, 12), 5], scores[4, 18, 18] = 1, 3
    assert best_path(scores, step_cost=0.1, max_step=2).tolist() == [[row, 5] for row in range(3, 12)]


def test_diffusion_removes_noise_and_keeps_an_edge():
    step = np.repeat([0.0, 1.0], 20) * np.ones((40, 1))
    smooth = perona_malik(step + np.random.default_rng(0).normal(0, 0.04, step.shape))
    assert (smooth - step).std() < 0.02
    assert (smooth[:, 20] - smooth[:, 19]).mean() > 0.95


def test_k_means_finds_three_levels():
    values = np.random.default_rng(0).choice([0.1, 0.4, 1.0], (30, 500))
    np.testing.assert_allclose(local_k_means(values), [[0.1, 0.4, 1.0]] * 30, atol=0.02)
