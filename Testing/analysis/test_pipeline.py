"""The whole pipeline with the shipped networks, on the synthetic study in many guises."""

import json
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from spinemri import api
from spinemri.analysis import spine_part
from spinemri.anatomy import DISCS, LEVELS
from spinemri.demo import demo_files
from spinemri.evaluation.metrics import dice
from spinemri.geometry import Grid, Plane, Volume
from spinemri.results.reading import read_folder
from spinemri.sagittal.cascade import TARGETS
from spinemri.sagittal.disc_planes import disc_planes
from spinemri.study.volume_file import read_volume

from support.files import T1, T2, dicom_series, read_table, save, strip, write_volume
from support.geometry import shuffled, thickened, turned

LOWER_DISCS = list(DISCS[-3:])
LENGTHS = ["sac_ap_mm", "ap_diameter_mm", "left_foramen_mm", "right_foramen_mm"]


def measured(result):
    return {row["level"]: row for row in result.tables["canal"].rows if row.get("sac_area_mm2")}


def assert_same_canal(result, expected, mm=0.05, share=0.005):
    rows = measured(result)
    assert list(rows) == LOWER_DISCS
    for level, row in measured(expected).items():
        assert rows[level]["sac_area_mm2"] == pytest.approx(row["sac_area_mm2"], rel=share)
        assert [rows[level][key] for key in LENGTHS] == pytest.approx([row[key] for key in LENGTHS], abs=mm)


def write_all(volumes, folder):
    return [write_volume(volume, folder / f"{index}.nrrd") for index, volume in enumerate(volumes)]


def test_the_demo_gives_a_normal_spine(demo_result):
    assert set(LEVELS[LEVELS.index("T12") :]) < set(demo_result.segmentations["spine"].segments)
    assert demo_result.review == []
    assert [series["contrast"] for series in demo_result.provenance["inputs"]] == ["T2", "T1", "T1", "T1"]
    assert list(measured(demo_result)) == LOWER_DISCS
    for row in measured(demo_result).values():
        assert 100 < row["sac_area_mm2"] < 220
        assert row["sac_ap_mm"] < row["ap_diameter_mm"] + 0.5 < 25


@pytest.mark.parametrize("seed", range(3))
def test_voxel_order_and_pose_change_nothing(tmp_path, sagittal, axials, demo_result, models, seed):
    rng = np.random.default_rng(seed)
    motion = Grid.from_steps((), turned(rng, 12), rng.normal(0, 100, 3)).affine
    moved = [Volume(item.voxels, Grid(item.grid.shape, motion @ item.grid.affine)) for item in (sagittal, *axials)]
    stored = [shuffled(volume, rng) for volume in moved]
    result = api.analyze(write_all(stored, tmp_path), tmp_path / "out", models=models)
    assert_same_canal(result, demo_result)
    written = read_volume(tmp_path / "out/spine.seg.nrrd")
    np.testing.assert_allclose(written.grid.affine, stored[0].grid.affine, atol=1e-4)
    expected = demo_result.segmentations["spine"].labels.voxels
    assert np.mean(written.reordered(moved[0].grid.directions).voxels != expected) < 1e-4


def test_mirroring_the_patient_swaps_left_and_right(tmp_path, axials, models):
    skewed = Volume(
        ndimage.affine_transform(axials[1].voxels, [[1, 0, 0], [0, 1, 0], [0, 0.25, 1]], (0, 0, -40)), axials[1].grid
    )
    paths = write_all([skewed, Volume(skewed.voxels[..., ::-1], skewed.grid)], tmp_path)
    row, mirrored = (measured(api.canal(path, models=models))["slice-1"] for path in paths)
    left, right = ([f"{side}_foramen_mm", f"{side}_recess_mm"] for side in ("left", "right"))
    assert max(abs(row[one] - row[other]) for one, other in zip(left, right, strict=True)) > 0.05
    assert [mirrored[key] for key in left + right] == pytest.approx([row[key] for key in right + left], abs=0.01)


@pytest.mark.parametrize("anonymised", [False, True])
def test_dicom_gives_the_same_as_volume_files(tmp_path, sagittal, axials, demo_result, models, anonymised):
    datasets = dicom_series([thickened(sagittal, 5)], 2, **T2)
    datasets += dicom_series([thickened(axial, 3) for axial in axials], 3, **T1)
    if anonymised:
        strip(datasets, "Modality", "RepetitionTime", "EchoTime", "FrameOfReferenceUID", "SliceThickness")
    save(datasets, tmp_path)
    result = api.analyze(tmp_path, models=models)
    assert_same_canal(result, demo_result)
    source = "image" if anonymised else "sequence tags"
    found = [(series["plane"], series["contrast"], series["contrast_from"]) for series in result.provenance["inputs"]]
    assert found == [("sagittal", "T2", source), ("axial", "T1", source)]
    assert all(reason.startswith("cord") for reason in result.review)  # A repeated slice has no CSF beside its cord.


def test_intensity_scale_and_offset_change_nothing(tmp_path, sagittal, axials, demo_result, models):
    for scale, offset in ((1e-4, 0), (4, -1000)):
        volumes = [Volume(item.voxels * float(scale) + offset, item.grid) for item in (sagittal, *axials)]
        assert_same_canal(api.analyze(write_all(volumes, tmp_path), models=models), demo_result)


def test_side_slices_without_a_spine_stay_empty(tmp_path, sagittal, models):
    volume = thickened(sagittal, 7)
    volume.voxels[[0, 1, 6]] = ndimage.gaussian_filter(sagittal.voxels[0], 14)
    result = api.segment(write_volume(volume, tmp_path / "scan.nii.gz"), models=models)
    assert result.segmentations["spine"].labels.voxels.any((1, 2)).tolist() == [False] * 2 + [True] * 4 + [False]


def test_without_a_sagittal_series_no_level_is_guessed(tmp_path, axials, models):
    result = api.analyze(write_all(axials, tmp_path), models=models)
    assert list(measured(result)) == ["slice-1", "slice-2", "slice-3"]
    assert all("level is unknown" in row["review"] for row in measured(result).values())


def test_without_an_axial_series_only_the_sacs_depth_is_given(tmp_path, sagittal, demo_result, models):
    result = api.analyze(write_all([sagittal], tmp_path), models=models)
    assert (result.review, result.segmentations.keys() - {"findings"}) == ([], {"spine", "discs"})
    rows = {row["level"]: row for row in result.tables["canal"].rows}
    for level, axial in measured(demo_result).items():
        assert rows[level]["sac_ap_mm"] == pytest.approx(axial["sac_ap_mm"], abs=3)
        assert (rows[level].get("sac_area_mm2"), rows[level]["measured_on"]) == (None, "sagittal slice")
        assert "no axial series" in rows[level]["review"]


def test_the_cascade_finds_the_discs_of_the_text_guided_model(tmp_path, sagittal, demo_result, models):
    result = api.discs(write_all([sagittal], tmp_path), tmp_path / "out", models=models)
    assert [row["level"] for row in read_table(tmp_path / "out/discs.csv")] == list(TARGETS)
    found, expected = result.segmentations["discs"], demo_result.segmentations["spine"]
    for value in found.segments.values():
        assert dice(found.labels.voxels == value, expected.labels.voxels == value) > 0.85


def test_a_disc_out_of_view_is_reported_and_no_neighbour_takes_its_name(tmp_path, sagittal, demo_result, models):
    spine = demo_result.segmentations["spine"]
    top = round(np.argwhere(spine.labels.voxels == spine.segments["L2"])[:, 1].mean())
    voxels, grid = sagittal.voxels[:, top:], sagittal.grid
    cropped = Volume(voxels, Grid.from_steps(voxels.shape, grid.steps, grid.to_patient((0, top, 0))))
    result = api.discs(write_all([cropped], tmp_path), models=models)
    assert list(result.segmentations["discs"].segments) == ["L4-L5", "L5-S1"]
    assert "out of view" in result.tables["discs"].rows[0]["review"]


def test_a_disagreement_on_the_numbering_marks_every_row(monkeypatch, models):
    def one_level_up(labels):
        return [replace(disc, level=DISCS[DISCS.index(disc.level) - 1]) for disc in disc_planes(labels)[1:]]

    monkeypatch.setattr(spine_part, "disc_planes", one_level_up)
    result = api.demo(models=models)
    assert any("the cascade's L5-S1 is L4-L5" in reason for reason in result.review)
    for name in ("findings", "discs", "canal"):
        assert all("numbering is uncertain" in row["review"] for row in result.tables[name].rows)


@pytest.mark.parametrize(
    ("shift", "reason"),
    [
        ((1, 0, 0), "from the disc's mid-height"),
        ((0, 0, 30), "not where the sagittal"),
        ((4, 0, 0), "none of the named"),
    ],
)
def test_a_slice_that_misses_its_disc_is_marked(tmp_path, sagittal, axials, models, shift, reason):
    grid = axials[0].grid
    moved = Volume(axials[0].voxels, Grid.from_steps(grid.shape, grid.steps, grid.to_patient(shift)))
    result = api.canal(write_all([sagittal, moved], tmp_path), models=models)
    assert any(reason in line for line in result.review)


def test_overrides(tmp_path, sagittal, demo_result, models):
    mislabelled = Volume(
        sagittal.voxels, Grid.from_steps(sagittal.grid.shape, Plane.AXIAL.directions * sagittal.grid.spacing)
    )
    flat = sitk.ReadImage(write_volume(mislabelled, tmp_path / "wrong.nrrd"))[:, :, 0]
    sitk.WriteImage(flat, tmp_path / "flat.nrrd")
    for name, cause in (("wrong", "no sagittal series"), ("flat", "--plane")):
        with pytest.raises(api.InputError, match=cause):
            api.segment(tmp_path / f"{name}.nrrd", models=models)
        result = api.segment(tmp_path / f"{name}.nrrd", plane="Sagittal", contrast={1: "t1"}, models=models)
        assert (result.provenance["inputs"][0]["contrast"], result.provenance["inputs"][0]["contrast_from"]) == (
            "T1",
            "option",
        )
        found, expected = (item.segmentations["spine"].labels.voxels for item in (result, demo_result))
        assert np.mean(found != expected) < 1e-4


def test_an_anchor_renames_the_levels_in_every_table(tmp_path, demo_result, models):
    result = api.demo(tmp_path / "out", anchor="L3=L4", models=models)
    area = {row["level"]: row.get("sac_area_mm2") for row in result.tables["canal"].rows}
    before = {row["level"]: row.get("sac_area_mm2") for row in demo_result.tables["canal"].rows}
    assert area["L4-L5"] == pytest.approx(before["L5-S1"], rel=0.02)
    assert result.tables["findings"].rows[-1]["level"] == "L5"
    assert "does not follow the anchor" in result.review[0]
    assert not any("numbering" in reason for reason in result.review)
    assert json.loads((tmp_path / "out/result.json").read_text())["anchor"] == "L3=L4"


def test_each_present_finding_has_a_region_inside_its_level(tmp_path):
    models = api.Models()
    fits = models["sagittal"].card["findings"]
    for name in fits:
        fits[name] = {"weights": {name: 0}, "intercept": 1 if name in ("bulge", "schmorl") else -1, "auc": 0.8}
    api.segment(demo_files()[0], tmp_path / "out", models=models)
    result = read_folder(tmp_path / "out")
    spine, regions = result.segmentations["spine"], result.segmentations["findings"]
    present = [f"{row['level']} {row['finding']}" for row in result.tables["findings"].rows if row["present"]]
    assert list(regions.segments) == present
    assert {"L4-L5 bulge", "L4-L5 schmorl"} <= set(present)
    for name, value in regions.segments.items():
        assert set(spine.labels.voxels[regions.labels.voxels == value]) == {spine.segments[name.split()[0]]}
