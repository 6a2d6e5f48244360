import struct

import numpy as np
import pytest
import SimpleITK as sitk

from spinemri.errors import InputError
from spinemri.geometry import Grid, Plane, Volume
from spinemri.study.reader import read_study

from support.files import truncate, write_volume
from support.geometry import assert_same_volume, shuffled, turned

FORMATS = ["nii", "nii.gz", "nrrd", "mha"]


def oblique(rng, slices):
    voxels = rng.integers(0, 999, (slices, 40, 30), np.int16)
    steps = turned(rng, 25) @ Plane.SAGITTAL.directions * (4, 0.8, 0.9)
    return Volume(voxels, Grid.from_steps(voxels.shape, steps, rng.normal(0, 50, 3)))


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("slices", [1, 5])
@pytest.mark.parametrize("seed", range(4))
def test_any_format_and_voxel_order(tmp_path, suffix, slices, seed):
    volume = oblique(rng := np.random.default_rng(seed), slices)
    (series,) = read_study([write_volume(shuffled(volume, rng), tmp_path / f"Größe 1.{suffix}")]).series
    assert (series.plane, series.faults()) == (Plane.SAGITTAL, [])
    assert_same_volume(series.main_stack.volume(), volume)


@pytest.mark.parametrize("sform_code", [1, 2])
def test_a_nifti_with_two_geometries_is_marked_and_read_as_itk_reads_it(tmp_path, sform_code):
    path = write_volume(oblique(np.random.default_rng(0), 5), tmp_path / "scan.nii")
    content = bytearray(path.read_bytes())
    struct.pack_into("<h", content, 254, sform_code)
    struct.pack_into("<f", content, 292, 99.0)  # The sform's x offset.
    path.write_bytes(content)
    (series,) = read_study([path]).series
    assert "qform and sform differ" in series.faults()[0]
    np.testing.assert_allclose(series.main_stack.grid.to_patient((0, 0, 0)), sitk.ReadImage(path).GetOrigin())


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("share", [0, 0.01, 0.7, 0.99])
def test_a_truncated_file_is_refused(tmp_path, suffix, share):
    path = truncate(write_volume(oblique(np.random.default_rng(0), 5), tmp_path / f"scan.{suffix}"), share)
    with pytest.raises(InputError, match="truncated"):
        read_study([path])


def test_nan_voxels_become_zero(tmp_path):
    volume = oblique(np.random.default_rng(0), 3)
    voxels = np.where(volume.voxels < 100, np.nan, volume.voxels)
    (series,) = read_study([write_volume(Volume(voxels, volume.grid), tmp_path / "scan.nrrd")]).series
    assert_same_volume(series.main_stack.volume(), Volume(np.nan_to_num(voxels), volume.grid))


@pytest.mark.parametrize("suffix", ["nii.gz", "nrrd"])
def test_a_fourth_dimension_is_taken_only_if_it_holds_one_volume(tmp_path, suffix):
    for count in (1, 2):
        sitk.WriteImage(
            sitk.JoinSeries([sitk.Image(30, 40, 5, sitk.sitkInt16)] * count), tmp_path / f"{count}.{suffix}"
        )
    assert read_study([tmp_path / f"1.{suffix}"]).series[0].main_stack.grid.shape == (5, 40, 30)
    with pytest.raises(InputError, match="several volumes"):
        read_study([tmp_path / f"2.{suffix}"])


def test_a_huge_volume_is_refused_from_its_header(tmp_path):
    header = "NRRD0004\ntype: short\ndimension: 3\nsizes: 4000 4000 4000\nendian: little\nencoding: raw\n\n"
    (tmp_path / "huge.nrrd").write_text(header)
    with pytest.raises(InputError, match="limit"):
        read_study([tmp_path / "huge.nrrd"])


def test_a_picture_is_refused_since_it_has_no_scale(tmp_path):
    sitk.WriteImage(sitk.Image(64, 64, sitk.sitkUInt8), tmp_path / "slice.png")
    with pytest.raises(InputError, match="pixel size"):
        read_study([tmp_path / "slice.png"])


def test_a_folder_of_volumes_is_one_study_but_a_tree_of_them_is_not(tmp_path):
    for name in ("a/t1.nii", "a/t2.nii", "b/t2.nii"):
        write_volume(oblique(np.random.default_rng(0), 2), tmp_path / name)
    assert len(read_study([tmp_path / "a"]).series) == 2
    with pytest.raises(InputError, match="several studies"):
        read_study([tmp_path])
