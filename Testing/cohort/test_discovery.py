import shutil
from pathlib import Path

import numpy as np
import pytest
from pydicom.uid import generate_uid

from spinemri.cohort.discovery import find_studies, read_list
from spinemri.geometry import Grid, Plane, Volume

from support.files import dicom_series, save, strip, truncate

TINY = Volume(np.zeros((2, 4, 4), np.uint16), Grid.from_steps((2, 4, 4), Plane.AXIAL.directions))


def study(patient):
    """Two series of two images."""
    uid = generate_uid()
    return [dicom_series([TINY], number, PatientID=patient, StudyInstanceUID=uid) for number in (1, 2)]


def found(root):
    """The number of files of each study, or its problem."""
    return {
        item.source: item.problem or len(item.inputs) + sum(len(list(Path(f).iterdir())) for f in item.dicom_folders)
        for item in find_studies(root, root / "out")
    }


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(b"no pixels")


def test_dicom_is_sorted_by_its_headers_in_any_arrangement(tmp_path):
    for number, series in enumerate(study("a")):
        save(series, tmp_path / f"site/a/DICOM/ST0/SE{number}")
    for patient in "bc":
        save([image for series in study(patient) for image in series], tmp_path / "site/flat")
    studies = found(tmp_path)
    assert list(studies.values()) == [4, 4, 4]
    assert [name.split("/")[1] for name in studies] == ["a", "flat", "flat"]
    assert "site/a" in studies


def test_two_studies_of_a_patient_and_two_patients_with_one_uid_stay_apart(tmp_path):
    for name, patient, uid in (("first", "a", "1.2"), ("second", "a", "1.3"), ("other", "b", "1.2")):
        save(dicom_series([TINY], 1, PatientID=patient, StudyInstanceUID=uid), tmp_path / name)
    assert found(tmp_path) == {"first": 2, "other": 2, "second": 2}


def test_copies_of_a_study_are_studies_but_a_copied_series_is_not(tmp_path):
    for number, series in enumerate(study("a")):
        save(series, tmp_path / f"one/{number}")
    shutil.copytree(tmp_path / "one", tmp_path / "two")
    shutil.copytree(tmp_path / "two/0", tmp_path / "two/0 copy")
    assert found(tmp_path) == {"one": 4, "two": 6}


def test_images_that_do_not_say_whose_they_are_go_by_their_folder(tmp_path):
    for name in "ab":
        save(strip(study("")[0], "StudyInstanceUID", "PatientName"), tmp_path / name)
    assert found(tmp_path) == {"a": 2, "b": 2}


def test_unreadable_dicom_is_a_failed_study_and_other_files_are_none(tmp_path):
    truncate(save(study("a")[0], tmp_path / "good")[0], 0.2)
    for number, series in enumerate(study("b")):
        for path in save(series, tmp_path / f"cut/{number}"):
            truncate(path, 0.15)
    touch(tmp_path, "noise/IM0001", "named/a.DCM", "docs/README", "docs/notes.txt", "out/x.nii", ".trash/x.nii")
    studies = found(tmp_path)
    assert studies.pop("good") == 2
    assert list(studies) == ["cut", "named", "noise"]
    assert all("unreadable" in problem for problem in studies.values())


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["a.nii.gz", "b.NRRD", "b_mask.nii.gz"], {"a.nii.gz": 1, "b.NRRD": 1}),
        (["p1/t2_sag.nii", "p1/T2-axial.nii", "p2/scan.mha"], {"p1": 2, "p2": 1}),
        (["p1/2_SAG_T2.nii", "p1/5_AX_T2.nii"], {"p1": 2}),
        (["site/1_t1.mha", "site/1_t2.mha", "site/2_t2.mha"], {"site/1_t1.mha": 2, "site/2_t2.mha": 1}),
        (["1_t1.mha", "2_t2.mha"], {"1_t1.mha": 1, "2_t2.mha": 1}),
    ],
)
def test_volume_files_are_grouped_only_where_names_allow(tmp_path, names, expected):
    touch(tmp_path, *names)
    assert found(tmp_path) == expected


def test_bids(tmp_path):
    sessions = [f"sub-01/ses-{n}/anat/sub-01_ses-{n}_acq-{plane}_T2w.nii.gz" for n in "12" for plane in ("sag", "ax")]
    others = ["derivatives/x/sub-02/anat/sub-02_T2w.nii.gz", "sub-02/dwi/sub-02_dwi.nii.gz", "dataset_description.json"]
    touch(tmp_path, *sessions, *others, "sub-02/anat/sub-02_T2w.nii.gz", "sub-02/anat/sub-02_T2w.json")
    assert found(tmp_path) == {"sub-01/ses-1": 2, "sub-01/ses-2": 2, "sub-02": 1}


def test_links_are_followed_but_not_in_circles(tmp_path):
    touch(tmp_path, "store/a.nii", "root/README")
    (tmp_path / "root/linked").symlink_to(tmp_path / "store")
    (tmp_path / "root/loop").symlink_to(tmp_path / "root")
    assert found(tmp_path / "root") == {"linked": 1}


def test_a_result_folders_name_hides_the_patient_and_outlasts_new_arrivals(tmp_path):
    touch(tmp_path, "site/Doe/t2.nii")
    (before,) = find_studies(tmp_path, tmp_path / "out")
    touch(tmp_path, "site/Roe/t2.nii")
    assert find_studies(tmp_path, tmp_path / "out")[0].folder == before.folder
    assert "Doe" not in before.folder


@pytest.mark.parametrize("text", ['\ufeff# mine\r\n"a, b"\r\n\r\nc/é\r\n', "Cohort\nage;Path\n3;a, b\n4;c/é\n"])
def test_a_list_is_lines_or_a_table(tmp_path, text):
    (tmp_path / "list.txt").write_bytes(text.encode())
    assert read_list(tmp_path / "list.txt") == [Path("a, b"), Path("c/é")]
