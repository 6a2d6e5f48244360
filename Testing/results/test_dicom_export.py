import shutil
import subprocess

import highdicom as hd
import numpy as np
import pydicom
import pytest

from spinemri import api
from spinemri.results.dicom.export import write_dicom

from support.files import T1, T2, dicom_series, enhanced, save, strip, write_volume
from support.geometry import thickened

NAME = {"PatientName": "Müller^Zoë", "SpecificCharacterSet": "ISO_IR 192"}


@pytest.fixture(scope="module", params=["classic", "enhanced"])
def exported(request, tmp_path_factory, sagittal, axials, models):
    """A study with an axial series at three angles: its result, the folder, and each source frame's position."""
    folder = tmp_path_factory.mktemp("dicom")
    series = [dicom_series([thickened(sagittal, 5)], 2, **T2, **NAME)]
    series.append(dicom_series([thickened(axial, 3) for axial in axials], 3, **T1, **NAME)[::-1])
    positions = {(image.SOPInstanceUID, None): image.ImagePositionPatient for images in series for image in images}
    if request.param == "enhanced":
        whole = [enhanced(images) for images in series]
        positions = {
            (file.SOPInstanceUID, number): image.ImagePositionPatient
            for (file,), images in zip(whole, series, strict=True)
            for number, image in enumerate(images, start=1)
        }
        series = whole
    save([image for images in series for image in images], folder / "in")
    return api.analyze(folder / "in", folder / "out", models=models, dicom=True), folder / "out", positions


def test_masks_read_back_on_the_same_voxels_of_the_right_images(exported):
    result, folder, positions = exported
    for name, part in result.segmentations.items():
        dataset = pydicom.dcmread(folder / f"{name}.seg.dcm")
        assert dataset.PatientName == NAME["PatientName"]
        values = {item.SegmentNumber: part.segments[item.SegmentLabel] for item in dataset.SegmentSequence}
        found, shared = np.zeros_like(part.labels.voxels), dataset.SharedFunctionalGroupsSequence[0]
        frames = dataset.pixel_array.reshape(-1, dataset.Rows, dataset.Columns)
        for pixels, group in zip(frames, dataset.PerFrameFunctionalGroupsSequence, strict=True):
            position = group.PlanePositionSequence[0].ImagePositionPatient
            source = group.DerivationImageSequence[0].SourceImageSequence[0]
            assert position == positions[source.ReferencedSOPInstanceUID, source.get("ReferencedFrameNumber")]
            segment = (group.get("SegmentIdentificationSequence") or shared.SegmentIdentificationSequence)[0]
            found[round(part.labels.grid.to_index(position)[0])][pixels > 0] = values[segment.ReferencedSegmentNumber]
        np.testing.assert_array_equal(found, part.labels.voxels)
        orientation = shared.PlaneOrientationSequence[0].ImageOrientationPatient
        np.testing.assert_allclose(orientation, part.labels.grid.directions[:, [2, 1]].T.ravel(), atol=1e-5)


def test_the_report_holds_each_levels_numbers(exported):
    result, folder, _ = exported
    report = hd.sr.srread(folder / "measurements.sr.dcm")
    groups = {group.tracking_identifier: group for group in report.content.get_volumetric_roi_measurement_groups()}
    for row in result.tables["canal"].rows[2:]:
        group = groups[f"Canal {row['level']}"]
        values = {item.name.value: item.value for item in group.get_measurements()}
        assert values["sac_area_mm2"] == round(row["sac_area_mm2"], 1)
        segmentation = pydicom.dcmread(folder / f"canal-{row['level']}.seg.dcm")
        assert group.referenced_segment[0].referenced_sop_instance_uid == segmentation.SOPInstanceUID
    assert "Disc L4-L5" in groups


def test_corrected_segments_are_told_apart(exported, tmp_path, monkeypatch):
    result, _, _ = exported
    monkeypatch.setattr(result.segmentations["canal-L4-L5"], "corrected", {"Thecal sac"})
    write_dicom(result, tmp_path)
    segments = pydicom.dcmread(tmp_path / "canal-L4-L5.seg.dcm").SegmentSequence
    assert [item.SegmentLabel for item in segments if item.SegmentAlgorithmType != "AUTOMATIC"] == ["Thecal sac"]


@pytest.mark.skipif(not (shutil.which("dciodvfy") and shutil.which("dsrdump")), reason="needs dicom3tools and DCMTK")
def test_independent_readers_find_no_error(exported):
    _, folder, _ = exported
    for path in folder.glob("*.dcm"):
        lines = subprocess.run(["dciodvfy", path], capture_output=True, text=True, errors="replace").stderr.splitlines()
        assert [line for line in lines if line.startswith("Error")] == []
    dump = subprocess.run(["dsrdump", folder / "measurements.sr.dcm"], capture_output=True, check=True)
    assert b"Thecal sac area" in dump.stdout


def test_input_that_cannot_be_referred_to_is_refused(tmp_path, sagittal, models):
    save(strip(dicom_series([sagittal], 1, **T2), "StudyInstanceUID"), tmp_path / "in")
    for path, cause in (
        (tmp_path / "in", "no StudyInstanceUID"),
        (write_volume(sagittal, tmp_path / "a.nrrd"), "DICOM input"),
    ):
        with pytest.raises(api.InputError, match=cause):
            api.segment(path, tmp_path / "out", models=models, dicom=True)
        assert not (tmp_path / "out").exists()
