"""Faults that users of other spine tools report, from input to written result."""

import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

import spinemri
from spinemri import api
from spinemri.geometry import Grid, Volume
from spinemri.study.series import MAX_VOXELS

from support.files import T1, T2, dicom_series, save, write_volume
from support.geometry import thickened
from support.results import row_at

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
CAP_BYTES = 1_500_000_000


def under_a_memory_cap(*arguments):
    """On what the process allocates, in which libraries' code and reserved addresses do not count."""
    code = f"import resource; resource.setrlimit(resource.RLIMIT_DATA, [{CAP_BYTES}] * 2); import spinemri.__main__"
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"), "2")
    return subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, env=os.environ | threads
    )


@pytest.mark.parametrize("sform_code", [1, 2])
def test_the_mask_lies_on_a_nifti_whose_qform_and_sform_differ(tmp_path, sagittal, models, sform_code):
    content = bytearray((path := write_volume(thickened(sagittal, 3), tmp_path / "scan.nii")).read_bytes())
    struct.pack_into("<h", content, 254, sform_code)
    struct.pack_into("<f", content, 308, 99.0)  # The sform's y offset.
    path.write_bytes(content)
    result = api.segment(path, tmp_path / "out", models=models)
    image, mask = (sitk.ReadImage(file) for file in (path, tmp_path / "out/spine.seg.nrrd"))
    assert image.IsSameImageGeometryAs(mask, 1e-3, 1e-3)
    assert any("qform and sform" in reason for reason in result.review)


def test_unevenly_spaced_sagittal_slices_are_not_stretched_onto_one_grid(tmp_path, sagittal, models):
    stack = thickened(sagittal, 7)
    outer = Volume(
        stack.voxels[:1], Grid.from_steps(sagittal.grid.shape, stack.grid.steps, stack.grid.to_patient((7.6, 0, 0)))
    )
    save(dicom_series([stack, outer], 2, **T2), tmp_path)
    result = api.segment(tmp_path, models=models)
    np.testing.assert_allclose(result.segmentations["spine"].labels.grid.spacing, stack.grid.spacing, atol=1e-3)
    assert "series 2: the slices are uneven in spacing or angle, and only 7 were used" in result.review


def test_two_different_images_at_one_position_are_marked(tmp_path, sagittal, models):
    save(dicom_series([sagittal, Volume(sagittal.voxels // 2, sagittal.grid)], 2, **T2), tmp_path)
    assert any("several images" in reason for reason in api.segment(tmp_path, models=models).review)


def test_an_axial_slice_tilted_against_its_disc_is_marked(tmp_path, sagittal, axials, models, demo_result):
    pivot, matrix = demo_result.landmarks["canal-L4-L5"]["q'"], np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("x", 25, degrees=True).as_matrix()
    matrix[:3, 3] = pivot - matrix[:3, :3] @ pivot
    grid = axials[1].grid
    steps = grid.steps / (1, np.cos(np.radians(25)), 1)  # An oblique cut through a tube is longer.
    longer = Grid.from_steps(grid.shape, steps, pivot - steps @ grid.to_index(pivot))
    tilted = Volume(axials[1].voxels, longer.moved(matrix))
    save(dicom_series([sagittal], 2, **T2) + dicom_series([tilted], 3, **T1), tmp_path)
    row = row_at(api.canal(tmp_path, models=models), "L4-L5")
    assert "is tilted" in row["review"]
    assert row["slice_tilt_degrees"] == pytest.approx(25, abs=5)
    assert row["untilted_area_mm2"] == pytest.approx(row_at(demo_result, "L4-L5")["sac_area_mm2"], rel=0.06)
    assert row["sac_area_mm2"] > 1.05 * row["untilted_area_mm2"]


@pytest.mark.parametrize("axes", [1, (1, 2)])
def test_an_axial_slice_that_is_back_to_front_gives_no_unmarked_row(tmp_path, sagittal, axials, models, axes):
    flipped = Volume(np.flip(axials[1].voxels, axes), axials[1].grid)
    save(dicom_series([sagittal], 2, **T2) + dicom_series([flipped], 3, **T1), tmp_path)
    result = api.analyze(tmp_path, models=models)
    assert any(reason.startswith(("L4-L5: ", "no spinal canal")) for reason in result.review)


@linux_only
def test_input_past_the_limit_is_refused_under_a_memory_cap(tmp_path):
    side = round(MAX_VOXELS ** (1 / 3)) + 1
    header = f"NRRD0004\ntype: double\ndimension: 3\nsizes: {side} {side} {side}\nendian: little\nencoding: raw\n\n"
    (path := tmp_path / "huge.nrrd").write_text(header)
    os.truncate(path, len(header) + 8 * side**3)
    finished = under_a_memory_cap("analyze", path, "-o", tmp_path / "out")
    assert (finished.returncode, finished.stderr) == (
        2,
        "spinemri: the input is over the limit of 400 million voxels\n",
    )


@linux_only
def test_a_volume_of_fifty_million_voxels_fits_under_the_cap(tmp_path, sagittal):
    voxels = sagittal.voxels.repeat(3, 1).repeat(3, 2)
    fine = Volume(voxels, Grid.from_steps(voxels.shape, sagittal.grid.steps / (1, 3, 3)))
    path = write_volume(thickened(fine, 50_000_000 // voxels.size + 1, step_mm=1.0), tmp_path / "large.nrrd")
    finished = under_a_memory_cap("segment", path, "-o", tmp_path / "out")
    assert (finished.returncode, finished.stderr) == (0, "")
    assert "to S1" in finished.stdout


def test_nothing_is_written_into_the_install_folder(tmp_path):
    """So it can be read-only. Python itself does without its cache there."""
    package = shutil.copytree(Path(spinemri.__file__).parent, tmp_path / "install/spinemri")
    before = {path: path.stat().st_mtime_ns for path in package.rglob("*")}
    command = [sys.executable, "-B", "-m", "spinemri", "demo", "-o", tmp_path / "out"]
    subprocess.run(command, cwd=package.parent, check=True, capture_output=True)
    assert {path: path.stat().st_mtime_ns for path in package.rglob("*")} == before
