import copy
import json

import numpy as np
import pytest
from scipy import ndimage

from spinemri import api
from spinemri.analysis.parts import Parts
from spinemri.anatomy import AAP, CORD, DISC, SAC, SPINE_LABELS
from spinemri.canal.levels import UNCERTAIN_SAC, UNKNOWN_LEVEL
from spinemri.canal.norms import Norms
from spinemri.corrections.draft import Draft
from spinemri.corrections.folders import OtherImagesError, read_draft, write_draft
from spinemri.corrections.names import LADDER_LABELS, renamed_part, shifting
from spinemri.demo import demo_files
from spinemri.demo.cord_phantom import cord_phantom
from spinemri.errors import InputError
from spinemri.geometry import Volume
from spinemri.results.folder import Extras
from spinemri.results.review import mark_numbering
from spinemri.sagittal.numbering import UNCERTAIN_NUMBERING
from spinemri.study.demographics import Demographics
from spinemri.study.reader import read_study

from support.files import read_table, write_volume
from support.geometry import shuffled, thickened
from support.results import as_written, row_at, upper_half

LEVEL = "canal-L4-L5"


def draft_of(result):
    draft = Draft()
    draft.take(copy.deepcopy(result), Parts.ALL)
    return draft


@pytest.fixture
def draft(demo_result):
    return draft_of(demo_result)


@pytest.fixture(scope="module")
def cord_result(tmp_path_factory, models):
    phantom = cord_phantom(conus_at=25, degrees=10, size_mm=(90, 100, 60))
    return api.cord(write_volume(phantom, tmp_path_factory.mktemp("cord") / "t2.nrrd"), models=models)


def labels_of(draft, part):
    return draft.result.segmentations[part].labels.voxels.copy()


def erase_half(draft, part, value):
    voxels = labels_of(draft, part)
    voxels[upper_half(voxels, value)] = 0
    draft.set_labels(part, voxels)


def test_without_corrections_it_is_the_result(draft, demo_result):
    assert as_written(draft.result) == as_written(demo_result)
    assert sorted(draft.result.review) == sorted(demo_result.review)
    assert not draft.edits


def test_an_edited_sac_changes_its_own_numbers_alone(draft, demo_result):
    voxels, first = labels_of(draft, LEVEL), row_at(demo_result, "L4-L5")
    removed = (voxels == SAC) & ~ndimage.binary_erosion(voxels == SAC, np.ones((1, 3, 3)))
    voxels[removed] = 0
    draft.set_labels(LEVEL, voxels)
    row, pixel_mm2 = row_at(draft.result, "L4-L5"), draft.result.segmentations[LEVEL].image.grid.spacing[1:].prod()
    assert row["sac_area_mm2"] == pytest.approx(first["sac_area_mm2"] - removed.sum() * pixel_mm2)
    assert row["left_foramen_mm"] == first["left_foramen_mm"]
    assert "sac_area_mm2" in row["corrected"].split()
    assert "left_foramen_mm" not in row["corrected"].split()
    assert not row_at(draft.result, "L3-L4").get("corrected")
    assert draft.result.segmentations[LEVEL].corrected == {"Thecal sac"}

    draft.set_labels(LEVEL, demo_result.segmentations[LEVEL].labels.voxels.copy())  # As Undo does.
    assert as_written(draft.result) == as_written(demo_result)
    assert not draft.edits


def test_an_edited_disc_moves_the_landmarks_but_not_a_dragged_one(draft, demo_result):
    dragged = demo_result.landmarks[LEVEL]["T_R"]
    draft.set_point(LEVEL, "T_R", dragged)
    voxels = labels_of(draft, LEVEL)
    voxels[(voxels == DISC) & ~ndimage.binary_erosion(voxels == DISC, np.ones((1, 7, 7)))] = 0
    draft.set_labels(LEVEL, voxels)
    row, first = row_at(draft.result, "L4-L5"), row_at(demo_result, "L4-L5")
    assert row["left_foramen_mm"] > first["left_foramen_mm"] + 1
    assert row["ap_diameter_mm"] > first["ap_diameter_mm"] + 1
    np.testing.assert_allclose(draft.result.landmarks[LEVEL]["T_R"], dragged, atol=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_p_and_q_prime_follow_dragged_landmarks_within_the_slice(draft, seed):
    rng, grid = np.random.default_rng(seed), draft.result.segmentations[LEVEL].image.grid
    for name in rng.choice(["T_L", "T_R", "B_M", "D_C", "q"], 2, replace=False):
        draft.set_point(LEVEL, name, draft.result.landmarks[LEVEL][name] + rng.normal(0, 2, 3))
    points, row = draft.result.landmarks[LEVEL], row_at(draft.result, "L4-L5")
    midline = points["B_M"] - points["D_C"]
    np.testing.assert_allclose(grid.to_index(list(points.values()))[:, 0], 0, atol=1e-6)
    for name, start, along in (
        ("p", "D_C", midline),
        ("q'", "D_C", midline),
        ("p", "T_L", points["T_R"] - points["T_L"]),
    ):
        np.testing.assert_allclose(np.cross(points[name] - points[start], along), 0, atol=1e-6)
    assert (points["q"] - points["q'"]) @ midline == pytest.approx(0, abs=1e-6)
    assert row["ap_diameter_mm"] == pytest.approx(np.linalg.norm(points["B_M"] - points["q'"]))


def test_dragging_q_changes_the_grade_and_removing_a_landmark_empties_its_measure(draft):
    points = draft.result.landmarks[LEVEL]
    draft.set_point(LEVEL, "q", (points["q"] + points["B_M"]) / 2)
    row = row_at(draft.result, "L4-L5")
    assert (row["herniation"], row["below_limits"]) == ("severe", "AP diameter under 10 mm")
    draft.set_point(LEVEL, "B_L", None)
    assert row_at(draft.result, "L4-L5")["left_foramen_mm"] is None
    assert "L4-L5: the left foramen cannot be seen" in draft.result.review
    draft.reset(LEVEL)
    assert not any("foramen" in reason for reason in draft.result.review)


def test_editing_the_sac_settles_the_doubt_about_its_outline_alone(demo_result):
    result = copy.deepcopy(demo_result)
    row_at(result, "L4-L5")["review"] = f"{UNCERTAIN_SAC}; the slice is tilted"
    result.review = [f"L4-L5: {UNCERTAIN_SAC}", "L4-L5: the slice is tilted"]
    draft = draft_of(result)
    erase_half(draft, LEVEL, DISC)
    assert f"L4-L5: {UNCERTAIN_SAC}" in draft.result.review
    draft.reset(LEVEL)
    voxels = labels_of(draft, LEVEL)
    voxels[tuple(np.argwhere(voxels == SAC)[0])] = 0
    draft.set_labels(LEVEL, voxels)
    assert draft.result.review == ["L4-L5: the slice is tilted"]


@pytest.mark.parametrize("seed", range(12))
def test_no_edit_breaks_the_measures_or_the_export(demo_result, cord_result, tmp_path, seed):
    """Segments erased, cut down to a few voxels, or scattered."""
    rng = np.random.default_rng(seed)
    draft = draft_of(cord_result if seed % 4 == 0 else demo_result)
    for name, part in draft.result.segmentations.items():
        voxels = part.labels.voxels.copy()
        for value in part.segments.values():
            places = np.flatnonzero(voxels == value)
            kept = rng.choice([0, 1, 2, 9, len(places), len(places), len(places)]) if seed else 0
            voxels.flat[places[kept:]] = 0
            voxels.flat[rng.integers(voxels.size, size=rng.choice([0, 0, 0, 3]) if seed else 0)] = value
        draft.set_labels(name, voxels)
    write_draft(draft, tmp_path / "out", False, Extras(report=True))
    assert draft.view.cascade_table() or seed % 4 == 0
    for path in (tmp_path / "out").glob("*.csv"):
        assert not {cell for row in read_table(path) for cell in row.values()} & {"nan", "inf", "-inf"}


@pytest.mark.parametrize("shift", [-2, -1, 1, 2])
def test_renumbering_renames_everything_and_loses_nothing(draft, demo_result, shift):
    erase_half(draft, "spine", SPINE_LABELS["S1"])
    erase_half(draft, LEVEL, SAC)
    draft.decide("L4-L5", "bulge", "confirmed")
    before, edited = as_written(draft.result), labels_of(draft, "spine")
    draft.renumber(shift)
    result = draft.result
    body, disc = {-2: ("L2", "L2-L3"), -1: ("L3", "L3-L4"), 1: ("L5", "L5-S1"), 2: ("S1", "S1-S2")}[shift]
    np.testing.assert_array_equal(labels_of(draft, "spine") == LADDER_LABELS[body], edited == SPINE_LABELS["L4"])
    np.testing.assert_array_equal(labels_of(draft, "spine") > 0, edited > 0)
    assert result.segmentations[f"canal-{disc}"].corrected == {"Thecal sac"}
    assert row_at(result, disc)["sac_area_mm2"] < 0.6 * row_at(demo_result, "L4-L5")["sac_area_mm2"]
    assert [(row["level"], row["finding"]) for row in result.tables["findings"].rows if row["decision"]] == [
        (disc, "bulge")
    ]
    assert row_at(result, "L1-L2", "discs")["height_ratio"] == 1
    assert disc in result.segmentations["discs"].segments
    assert not any("another disc" in reason for reason in result.review)
    draft.renumber(-shift)
    assert as_written(draft.result) == before


def test_renumbering_past_the_last_name_is_refused_and_changes_nothing(draft):
    draft.renumber(2)
    before = as_written(draft.result)
    with pytest.raises(InputError, match="beyond S3"):
        draft.renumber(1)
    assert (as_written(draft.result), draft.edits.shift) == (before, 2)


def test_a_reader_settles_the_doubt_about_the_numbering(demo_result):
    result = copy.deepcopy(demo_result)
    mark_numbering(result)
    result.review.append(f"{UNCERTAIN_NUMBERING}: check for a transitional vertebra")
    draft = draft_of(result)
    assert (as_written(draft.result), sorted(draft.result.review)) == (as_written(result), sorted(result.review))
    draft.edits.numbering_checked = True
    assert (as_written(draft.result), draft.result.review) == (as_written(demo_result), demo_result.review)


def test_running_again_keeps_what_was_corrected_and_replaces_the_rest(draft, demo_result):
    erase_half(draft, LEVEL, SAC)
    erase_half(draft, "spine", SPINE_LABELS["L3-L4"])
    before, again = as_written(draft.result), copy.deepcopy(demo_result)
    for table in again.tables.values():
        for row in table.rows:
            row |= {"sac_area_mm2": 1.0, "probability": 1.0}
    draft.take(again, Parts.ALL)
    after = as_written(draft.result)
    assert (after["findings"], after["discs"]) == (before["findings"], before["discs"])
    assert [row["sac_area_mm2"] == "1.0" for row in after["canal"]] == [
        row["level"] != "L4-L5" for row in after["canal"]
    ]


def test_an_unnamed_slice_is_named_once(models):
    result = api.canal(demo_files()[1:], models=models)
    draft = draft_of(result)
    draft.name_level("slice-2", "L4-L5")
    with pytest.raises(InputError, match="another slice"):
        draft.name_level("slice-1", "L4-L5")
    draft.take(copy.deepcopy(result), Parts.CANAL)
    assert [row["level"] for row in draft.result.tables["canal"].rows] == ["L4-L5", "slice-1", "slice-3"]
    assert UNKNOWN_LEVEL not in row_at(draft.result, "L4-L5")["review"]
    assert row_at(draft.result, "L4-L5")["sac_area_mm2"] == row_at(result, "slice-2")["sac_area_mm2"]


def test_a_name_that_the_sagittal_series_contradicts_is_marked(draft):
    draft.name_level("L3-L4", "L1-L2")
    assert "L1-L2: the sagittal series has this name for another disc" in draft.result.review


def test_contour_evolution_pulls_a_shrunken_outline_back(draft, demo_result):
    first = demo_result.segmentations[LEVEL].labels.voxels
    voxels = first.copy()
    taken = (first == DISC) & ndimage.binary_dilation(first == AAP, np.ones((1, 3, 3)))
    voxels[taken] = AAP
    draft.set_labels(LEVEL, voxels)
    draft.refine(LEVEL)
    assert (labels_of(draft, LEVEL)[taken] == DISC).mean() > 0.3
    assert not np.shares_memory(labels_of(draft, LEVEL), first)


def test_the_percentile_follows_a_correction(draft):
    draft.norms = Norms({"L4-L5": 150.0}, 0, 0, 0, 0, 30, 10, (20, 80), (150, 200), 99, {})
    draft.patient = Demographics(50, "F", 170)
    before = row_at(draft.result, "L4-L5")["area_percentile"]
    erase_half(draft, LEVEL, SAC)
    assert row_at(draft.result, "L4-L5")["area_percentile"] < 5 < 30 < before


def test_cutting_the_cord_short_moves_the_conus_and_marks_those_slices(cord_result):
    draft = draft_of(cord_result)
    part = cord_result.segmentations["cord"]
    voxels, places = part.labels.voxels.copy(), np.argwhere(part.labels.voxels == CORD)
    cut = cord_result.landmarks["cord"]["Conus"][2] + 20
    voxels[tuple(places[part.labels.grid.to_patient(places)[:, 2] < cut].T)] = 2
    draft.set_labels("cord", voxels)
    assert draft.result.landmarks["cord"]["Conus"][2] == pytest.approx(cut, abs=1.1)
    rows = draft.result.tables["cord"].rows
    assert not any(row.get("cord_area_mm2") for row in rows if row["z_mm"] < cut - 1)
    assert 15 <= sum(bool(row.get("corrected")) for row in rows) <= 22


@pytest.mark.parametrize("seed", range(3))
def test_a_corrected_folder_opens_with_its_corrections_and_can_be_reset(tmp_path, sagittal, axials, models, seed):
    rng = np.random.default_rng(seed)
    volumes = [thickened(sagittal, 3), thickened(axials[1], 3)]
    paths = [write_volume(shuffled(volume, rng), tmp_path / f"{index}.nrrd") for index, volume in enumerate(volumes)]
    result = api.analyze(paths, tmp_path / "out", models=models)
    draft = read_draft(tmp_path / "out", read_study(paths))
    assert as_written(draft.result) == as_written(result)
    for name, part in result.segmentations.items():
        np.testing.assert_array_equal(draft.result.segmentations[name].image.voxels, part.image.voxels)

    erase_half(draft, LEVEL, SAC)
    erase_half(draft, "spine", SPINE_LABELS["S1"])
    draft.set_point(LEVEL, "B_L", result.landmarks[LEVEL]["T_L"])
    draft.decide("L4-L5", "bulge", "dismissed")
    draft.renumber(1)
    write_draft(draft, tmp_path / "out", True, Extras(report=True))
    assert "Thecal sac" in (tmp_path / "out/report.html").read_text().split("Corrections")[1][:300]
    opened = read_draft(tmp_path / "out", read_study(paths))
    assert as_written(opened.result) == as_written(draft.result)
    opened.reset("spine")
    opened.reset(LEVEL)
    assert as_written(opened.result)["canal"] == as_written(result)["canal"]
    assert as_written(opened.result)["findings"] == as_written(result)["findings"]


def test_a_folder_without_image_means_finds_its_series_by_number(demo_result, tmp_path, models):
    api.demo(tmp_path / "out", models=models)
    summary = json.loads((path := tmp_path / "out/result.json").read_text())
    del summary["images"]
    path.write_text(json.dumps(summary))
    draft = read_draft(tmp_path / "out", read_study(demo_files()))
    assert draft.result.segmentations[LEVEL].image_mean == demo_result.segmentations[LEVEL].image_mean


def test_a_folder_is_refused_on_another_patient_with_the_same_geometry(demo_result, demo_folder, tmp_path, sagittal):
    other = write_volume(Volume(sagittal.voxels[:, ::-1] // 2, sagittal.grid), tmp_path / "other.nrrd")
    with pytest.raises(OtherImagesError):
        read_draft(demo_folder, read_study([other, *demo_files()[1:]]))


@pytest.mark.parametrize("name", ["result.json", "corrections.json", "spine.seg.nrrd", "canal-L4-L5.mrk.json"])
def test_a_damaged_folder_is_refused_by_name(draft, tmp_path, name):
    draft.renumber(-1)
    write_draft(draft, tmp_path / "out", False, Extras())
    (tmp_path / "out" / name).write_text("{}")
    with pytest.raises(InputError, match="damaged"):
        read_draft(tmp_path / "out", read_study(demo_files()))


def test_reset_restores_a_cascade_that_disagreed(demo_result):
    result = copy.deepcopy(demo_result)
    result.segmentations["discs"] = renamed_part("discs", result.segmentations["discs"], shifting(-1))
    draft = draft_of(result)
    draft.renumber(-1)
    assert list(draft.result.segmentations["discs"].segments) == ["T12-L1", "L3-L4", "L4-L5"]
    draft.reset("spine")
    assert list(draft.result.segmentations["discs"].segments) == ["T12-L1", "L3-L4", "L4-L5"]


def test_cord_levels_and_z_scores_come_from_the_spine_as_it_stands(demo_result, cord_result):
    draft, cord = draft_of(demo_result), Draft()
    cord.take(copy.deepcopy(cord_result), Parts.CORD)
    shift = np.eye(4)
    shift[:3, 3] = draft.view.discs()[0].back - cord.result.segmentations["cord"].image.grid.centre - (0, 0, 20)
    cord.move("cord", shift)
    draft.take(cord.result, Parts.CORD)
    first = row_at(draft.result, "T12", "cord")
    draft.renumber(-1)
    renamed = row_at(draft.result, "T11", "cord")
    assert renamed["level_cord_area_mm2"] == first["level_cord_area_mm2"]
    assert renamed["level_cord_area_z"] == pytest.approx((first["level_cord_area_mm2"] - 48.8) / 8.6)
    draft.take(copy.deepcopy(draft.result), Parts.CORD)
    draft.reset("spine")
    assert row_at(draft.result, "T12", "cord") == first


def test_editing_one_cascade_disc_keeps_the_bodies_cells(models):
    result = api.discs(demo_files()[0], models=models)
    draft = draft_of(result)
    erase_half(draft, "discs", SPINE_LABELS["L5-S1"])
    assert as_written(draft.result)["discs"][1] == as_written(result)["discs"][1] | {"corrected": ""}
    assert row_at(draft.result, "L5-S1", "discs")["slip_mm"] == row_at(result, "L5-S1", "discs")["slip_mm"] != 0
    assert "area_mm2" in row_at(draft.result, "L5-S1", "discs")["corrected"]


def test_an_export_never_replaces_another_studys_result(draft, cord_result, tmp_path):
    write_draft(draft_of(cord_result), tmp_path / "out", False, Extras())
    with pytest.raises(InputError, match="another study"):
        write_draft(draft, tmp_path / "out", True, Extras())
