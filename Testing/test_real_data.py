"""On real scans. Accuracy is guarded on validation patients, so that the test split steers no change."""

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from spinemri import api
from spinemri.anatomy import DISCS
from spinemri.datasets.manifest import read_manifest
from spinemri.evaluation.axial import review_figures, second_opinion_figures, segnet_figures
from spinemri.evaluation.cascade import cascade_figures
from spinemri.evaluation.cord import cord_figures
from spinemri.evaluation.findings import finding_figures
from spinemri.evaluation.sagittal import sagittal_figures
from spinemri.results.tables import CANAL_COLUMNS
from spinemri.study.reader import read_study

from support.files import save

SERIES = {
    "ge": ["localiser None", "localiser T2", "sagittal T2", "sagittal T1", "axial T2", "axial PD"],
    "hitachi": ["sagittal T2", "sagittal T1", "axial T2", "axial T1", "sagittal fat-suppressed"],
}
KEPT_BY_ANONYMISER = {0x0028, 0x7FE0}


@pytest.fixture(scope="module", params=SERIES)
def analysed(request, data, models):
    folder = data / "studies" / request.param
    return folder, api.analyze(folder, models=models)


def areas(result):
    return {row["level"]: row.get("sac_area_mm2") for row in result.tables["canal"].rows}


def test_every_lumbar_level_is_measured(analysed):
    folder, result = analysed
    assert [f"{series['plane']} {series['contrast']}" for series in result.provenance["inputs"]] == SERIES[folder.name]
    assert not any("numbering" in reason for reason in result.review)
    assert list(areas(result)) == list(DISCS[-5:])
    for row in result.tables["canal"].rows:
        assert None not in (row[column.key] for column in CANAL_COLUMNS[:8])
        assert len(result.landmarks[f"canal-{row['level']}"]) == 9


def test_the_conus_is_found_where_conuses_are(analysed):
    _, result = analysed
    assert [row["level"] for row in result.tables["cord"].rows if row.get("cord_area_mm2")][-1] in ("T12", "L1")
    assert "Conus" in result.landmarks["cord"]


def test_every_sagittal_contrast_gives_the_same_levels(analysed, models):
    folder, result = analysed

    def centres(result):
        spine = result.segmentations["spine"]
        voxels = [np.argwhere(spine.labels.voxels == spine.segments[name]).mean(0) for name in DISCS[-5:]]
        return spine.labels.grid.to_patient(voxels)

    for series in result.provenance["inputs"]:
        if series["plane"] == "sagittal":
            other = api.segment(folder, sagittal=series["series"], models=models)
            np.testing.assert_allclose(centres(other), centres(result), atol=4)


def test_poses_and_pixels_match_itks_own_series_reader(data):
    folder = data / "studies/ge/SagT2frFSES"
    image = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))
    volume = read_study([folder]).series[0].main_stack.volume()
    np.testing.assert_array_equal(volume.voxels, sitk.GetArrayFromImage(image))
    np.testing.assert_allclose(
        volume.grid.to_patient((11, 500, 20)), image.TransformIndexToPhysicalPoint((20, 500, 11)), atol=0.05
    )


def test_a_study_stripped_to_pixels_and_poses_gives_the_same_levels(analysed, tmp_path, models):
    folder, result = analysed
    keep = ("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID", "ImagePositionPatient", "ImageOrientationPatient")
    datasets = [pydicom.dcmread(path) for path in folder.rglob("*") if path.is_file()]
    for dataset in datasets:
        for element in list(dataset):
            if element.tag.group not in KEPT_BY_ANONYMISER and element.keyword not in keep:
                del dataset[element.tag]
        dataset.FrameOfReferenceUID = dataset.SeriesInstanceUID
    save(datasets, tmp_path)
    assert areas(api.analyze(tmp_path, models=models)) == pytest.approx(areas(result), rel=0.1)


def test_the_neck_is_refused(data, models):
    for path in (data / "sct-cord").glob("*_t2.nii.gz"):
        with pytest.raises(api.InputError, match="no lumbar spine"):
            api.segment(path, models=models)


def test_accuracy_on_validation_patients(data, models):
    scans = read_manifest(data, "validation")
    sagittal = sagittal_figures(scans, models["sagittal"], models.second_reader)
    assert sagittal["Body Dice by name, `sudirman-sagittal`"].value > 0.90
    assert sagittal["Scans with every level named right, `sudirman-sagittal`"].value >= 0.96
    assert sagittal["Disc Dice by name, `spider-space`"].value > 0.85
    findings = finding_figures([scan for scan in scans if scan.dataset == "tianchi"], models)
    assert findings["AUC, protrusion"].value > 0.75
    assert segnet_figures(scans, models["axial"])["Dice, Thecal sac"].value > 0.93
    assert second_opinion_figures(scans, models["sac"])["Second opinion: sac Dice"].value > 0.87
    assert review_figures(scans[::4], models)["Marked for review: all rows of undegraded slices"].value < 0.25
    cascade = cascade_figures([scan for scan in scans if scan.dataset == "tianchi"], models)
    assert cascade["All three points inside the right disc, `tianchi`"].value >= 0.85


def test_cord_accuracy_on_the_scans_that_it_was_developed_on(data):
    necks = [scan for scan in read_manifest(data, "train") if scan.dataset == "sct-cord"]
    figures = cord_figures(necks + read_manifest(data, "validation"), data / "cord-extra")
    assert figures["Dice, cord, `sct-cord`"].value > 0.92
    assert figures["Dice, cord, PAM50"].value > 0.89
    assert figures["Dice, CSF, PAM50"].value > 0.86
    assert figures["Dice, cord and CSF against the canal, `spider-space`"].value > 0.8
    assert figures["Conus error, mm, `lumbar_t2`"].value < 8
