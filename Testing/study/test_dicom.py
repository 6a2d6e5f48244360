import copy
import io
import shutil

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.fileset import FileSet

from spinemri.errors import InputError
from spinemri.geometry import Grid, Plane, Volume
from spinemri.study.reader import read_study
from spinemri.study.series import Contrast

from support.files import T1, T2, dicom_series, enhanced, save, strip, truncate
from support.geometry import assert_same_volume, turned


def stack_of(count, plane=Plane.SAGITTAL, seed=0, origin=(0, 0, 0), degrees=15):
    rng = np.random.default_rng(seed)
    voxels = (rng.integers(0, 50, (count, 48, 40)) + 30 * np.arange(40)).astype(np.uint16)
    steps = turned(rng, degrees) @ plane.directions * (4.4, 1.5, 1.25)
    return Volume(voxels, Grid.from_steps(voxels.shape, steps, origin))


def only_series(folder):
    (series,) = read_study([folder]).series
    return series


@pytest.mark.parametrize("syntax", [uid.RLELossless, uid.JPEGLSLossless, uid.JPEG2000Lossless])
def test_lossless_compression_changes_nothing(tmp_path, syntax):
    datasets = dicom_series([volume := stack_of(4)], 1)
    for dataset in datasets:
        dataset.compress(syntax)
    save(datasets, tmp_path)
    assert_same_volume(only_series(tmp_path).main_stack.volume(), volume)


def test_lossless_jpeg(tmp_path):
    datasets = dicom_series([volume := stack_of(3)], 1)
    for dataset in datasets:
        sitk.WriteImage(sitk.GetImageFromArray(dataset.pixel_array), tmp_path / "a.dcm", True, compressor="JPEG")
        coded = pydicom.dcmread(tmp_path / "a.dcm")
        assert coded.file_meta.TransferSyntaxUID == uid.JPEGLosslessSV1
        dataset["PixelData"], dataset.file_meta.TransferSyntaxUID = coded["PixelData"], uid.JPEGLosslessSV1
    save(datasets, tmp_path / "study")
    assert_same_volume(only_series(tmp_path / "study").main_stack.volume(), volume)


def test_baseline_jpeg(tmp_path):
    volume = stack_of(1)
    volume = Volume((volume.voxels // 8).astype(np.uint8), volume.grid)
    (dataset,) = dicom_series([volume], 1)
    Image.fromarray(volume.voxels[0]).save(stream := io.BytesIO(), "JPEG", quality=98)
    dataset.PixelData, dataset.file_meta.TransferSyntaxUID = encapsulate([stream.getvalue()]), uid.JPEGBaseline8Bit
    save([dataset], tmp_path)
    np.testing.assert_allclose(only_series(tmp_path).main_stack.volume().voxels.astype(int), volume.voxels, atol=3)


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian])
def test_other_encodings(tmp_path, syntax):
    datasets = dicom_series([volume := stack_of(3)], 1)
    for dataset in datasets:
        dataset.file_meta.TransferSyntaxUID = syntax
    save(datasets, tmp_path)
    assert_same_volume(only_series(tmp_path).main_stack.volume(), volume)


def test_files_without_a_preamble(tmp_path):
    for index, dataset in enumerate(dicom_series([volume := stack_of(3)], 1)):
        del dataset.file_meta
        dataset.save_as(tmp_path / str(index), implicit_vr=True, little_endian=True)
    assert_same_volume(only_series(tmp_path).main_stack.volume(), volume)


def test_monochrome1_is_turned_the_right_way_up(tmp_path):
    volume = stack_of(2)
    datasets = dicom_series([Volume(65535 - volume.voxels, volume.grid)], 1)
    for dataset in datasets:
        dataset.PhotometricInterpretation = "MONOCHROME1"
    save(datasets, tmp_path)
    assert_same_volume(only_series(tmp_path).main_stack.volume(), volume)


@pytest.mark.parametrize("multi_frame", [False, True])
def test_a_multi_angle_series_becomes_stacks_at_their_true_poses(tmp_path, multi_frame):
    stacks = [stack_of(3 + seed, Plane.AXIAL, seed, (0, 0, 35 * seed), degrees=30) for seed in range(3)]
    datasets = dicom_series(stacks, 1, **T2)
    save(enhanced(datasets) if multi_frame else datasets, tmp_path)
    series = only_series(tmp_path)
    assert (series.plane, series.contrast, series.faults()) == (Plane.AXIAL, Contrast.T2, [])
    for found, expected in zip(sorted(series.stacks, key=lambda stack: stack.grid.shape), stacks, strict=True):
        assert_same_volume(found.volume(), expected)


def test_two_groups_at_one_angle_are_two_stacks(tmp_path):
    save(dicom_series([stack_of(3, Plane.AXIAL, origin=(0, 0, z)) for z in (0, 37)], 1), tmp_path)
    series = only_series(tmp_path)
    assert ([stack.grid.shape[0] for stack in series.stacks], series.faults()) == ([3, 3], [])


def test_a_cd_with_dicomdir_localiser_and_stray_files(tmp_path):
    required = {"StudyDate": "20200101", "StudyTime": "1200", "StudyID": "1", "InstanceNumber": 1}
    localiser = [stack_of(2, plane, degrees=0) for plane in Plane]
    disc = FileSet()
    for dataset in dicom_series(localiser, 1, **required) + dicom_series([volume := stack_of(5)], 2, **required):
        disc.add(dataset)
    disc.write(folder := tmp_path / "Müller, José (1)")
    (folder / "README.TXT").write_text("viewer")
    (folder / "empty").touch()
    (folder / "viewer.exe").write_bytes(np.random.default_rng(0).bytes(5000))
    shutil.copytree(folder / "PT000000", folder / "copy")
    study = read_study([folder])
    assert [series.localiser for series in study.series] == [True, False]
    assert study.review == study.series[1].faults() == []
    assert_same_volume(study.series[1].main_stack.volume(), volume)


def test_hard_anonymised_series_stay_one_study(tmp_path):
    volumes = [stack_of(4), stack_of(3, Plane.AXIAL)]
    for number, volume in enumerate(volumes, start=1):
        datasets = dicom_series([volume], number, FrameOfReferenceUID=uid.generate_uid())
        gone = "Modality", "PatientName", "PatientID", "StudyInstanceUID", "SeriesNumber", "SliceThickness"
        save(strip(datasets, *gone), tmp_path)
    found = {series.plane: series for series in read_study([tmp_path]).series}
    assert {series.number for series in found.values()} == {1, 2}
    assert_same_volume(found[Plane.SAGITTAL].main_stack.volume(), volumes[0])
    assert_same_volume(found[Plane.AXIAL].main_stack.volume(), volumes[1])


def test_two_echoes_in_one_series_are_told_apart(tmp_path):
    late = dicom_series([stack_of(3)], 4, **T2)
    early = dicom_series([stack_of(3)], 4, SeriesInstanceUID=late[0].SeriesInstanceUID, **T2 | {"EchoTime": 20})
    save(late + early, tmp_path)
    assert {(series.contrast, series.slice_count) for series in read_study([tmp_path]).series} == {("T2", 3), ("PD", 3)}


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        ({"PatientID": "other"}, "2 patients"),
        ({"PatientName": "Roe^Richard"}, "2 patients"),
        ({"StudyInstanceUID": "1.2.3"}, "2 studies"),
    ],
)
def test_two_patients_or_studies_are_never_merged(tmp_path, tags, cause):
    save(dicom_series([stack_of(2)], 1, **T2), tmp_path / "a")
    save(dicom_series([stack_of(2)], 2, **T1, **tags), tmp_path / "b")
    for inputs in ([tmp_path], [tmp_path / "a", tmp_path / "b"]):
        with pytest.raises(InputError, match=cause):
            read_study(inputs)


@pytest.mark.parametrize("gone", [[1], [3], [2, 3], [5]])
def test_a_missing_slice_keeps_the_others_in_place_and_is_reported(tmp_path, gone):
    paths = save(dicom_series([volume := stack_of(7)], 1), tmp_path)
    for index in gone:
        paths[index].unlink()
    series = only_series(tmp_path)
    found = series.main_stack.volume().reordered(volume.grid.directions)
    for index in set(range(7)) - set(gone):
        assert_same_volume(found.slice(index), volume.slice(index))
    assert f"{len(gone)} slice" in series.faults()[0]


@pytest.mark.parametrize("syntax", [None, uid.RLELossless, uid.JPEGLSLossless, uid.JPEG2000Lossless])
@pytest.mark.filterwarnings("ignore:End of file")
@pytest.mark.parametrize("share", [0.07, 0.15, 0.6, 0.97])
def test_a_truncated_file_is_reported(tmp_path, syntax, share):
    datasets = dicom_series([stack_of(6)], 1)
    for dataset in datasets if syntax else []:
        dataset.compress(syntax)
    truncate(save(datasets, tmp_path)[2], share)
    study = read_study([tmp_path])
    assert study.review == ["1 file is damaged or unreadable and left out"]
    assert study.series[0].faults() == ["series 1: 1 slice is missing or damaged"]


def test_a_slice_missing_from_the_end_of_a_stack_shows_in_the_image_numbers(tmp_path):
    datasets = dicom_series([stack_of(3, Plane.AXIAL, seed, (0, 0, 35 * seed)) for seed in range(2)], 1)
    for number, dataset in enumerate(datasets, start=1):
        dataset.InstanceNumber = number
    save(datasets, tmp_path)[2].unlink()
    assert only_series(tmp_path).faults() == ["series 1: 1 slice is missing or damaged"]


def test_pixels_that_do_not_decode_are_reported(tmp_path):
    datasets = dicom_series([stack_of(3)], 1)
    datasets[1].PixelData, datasets[1].file_meta.TransferSyntaxUID = encapsulate([bytes(900)]), uid.JPEGLSLossless
    save(datasets, tmp_path)
    series = only_series(tmp_path)
    assert series.main_stack.volume().voxels[1].any()
    assert series.faults() == ["series 1: 1 slice is missing or damaged"]


def test_images_without_a_pose_are_refused_with_that_cause(tmp_path):
    save(strip(dicom_series([stack_of(2)], 1), "ImageOrientationPatient"), tmp_path)
    with pytest.raises(InputError, match="orientation"):
        read_study([tmp_path])


def test_a_series_past_the_size_limit_is_refused_before_decoding(tmp_path):
    datasets = [copy.deepcopy(dataset) for dataset in dicom_series([stack_of(2, degrees=0)], 1)]
    for dataset in datasets:
        dataset.Rows = dataset.Columns = 30000
    save(datasets, tmp_path)
    with pytest.raises(InputError, match="limit of 400 million voxels"):
        read_study([tmp_path])
