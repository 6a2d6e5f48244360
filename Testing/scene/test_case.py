"""Edits to nodes, through a real worker process."""

import numpy as np
import psutil
import pytest
import slicer

from spinemri import api
from spinemri.analysis.parts import Parts
from spinemri.anatomy import AAP, SAC, SPINE_LABELS
from spinemri.cohort.corrected import BatchFolder
from spinemri.corrections.folders import write_draft
from spinemri.demo.cord_phantom import CORD_AREA_MM2, cord_phantom
from spinemri.errors import InputError
from spinemri.geometry import Grid, Volume, transformed
from spinemri.results.folder import Extras
from spinemri.scene.cohort_review import CohortReview
from spinemri.scene.coordinates import FLIP, voxels_of
from spinemri.scene.markups import read_points
from spinemri.scene.terminology import write_terminology
from spinemri.study.volume_file import read_volume

from support.files import T1, T2, dicom_series, read_table, save, write_volume
from support.geometry import thickened, turned
from support.results import as_written, row_at, upper_half
from support.scene import paint

LEVEL = "canal-L4-L5"


@pytest.fixture
def case(application, sagittal, axials):
    application.load(sagittal, *axials)
    return application.start().wait()


def erase_half(case, part, name):
    outlines = case.result.segmentations[part]
    mask = upper_half(outlines.labels.voxels, outlines.segments[name])
    paint(case.node(part), name, mask, outlines.labels.grid, erase=True)
    return mask


def drag(case, part, label, by):
    node = case.node(part, "landmarks")
    index = node.GetControlPointIndexByLabel(label)
    node.SetNthControlPointPositionWorld(index, *np.add(node.GetNthControlPointPositionWorld(index), by))


def table_cell(case, level, key):
    node = case.node("canal", "table")
    row = [node.GetCellText(index, 0) for index in range(node.GetNumberOfRows())].index(level)
    return node.GetTable().GetColumnByName(key).GetValue(row)


def workers():
    return [child for child in psutil.Process().children() if "worker.py" in " ".join(child.cmdline())]


def test_volumes_give_the_result_of_their_files_filed_in_one_folder(application, case, demo_result):
    assert as_written(case.result) == as_written(demo_result)
    hierarchy = application.scene.GetSubjectHierarchyNode()
    shown = [node for node in case.nodes().values() if not node.GetHideFromEditors()]
    assert {hierarchy.GetItemName(hierarchy.GetItemParent(hierarchy.GetItemByDataNode(node))) for node in shown} == {
        "SpineMRI"
    }
    assert [case.source(name) for name in ("spine", "canal-L3-L4", LEVEL, "canal-L5-S1")] == case.volumes


def test_every_segment_has_a_code_that_slicer_resolves(application, case, tmp_path):
    write_terminology(tmp_path / "terms.json")
    logic = slicer.vtkSlicerTerminologiesModuleLogic()
    assert logic.LoadTerminologyFromFile(str(tmp_path / "terms.json"))
    meanings = {}
    for segmentation in (case.node(part).GetSegmentation() for part in ("spine", LEVEL)):
        for key in segmentation.GetSegmentIDs():
            entry = slicer.vtkSlicerTerminologyEntry()
            assert logic.DeserializeTerminologyEntry(segmentation.GetSegment(key).GetTerminology(), entry)
            assert logic.UpdateEntryFromLoadedTerminologies(entry, [], [])
            meanings[key] = entry.GetTypeObject().GetCodeValue()
    assert (meanings["L4"], meanings["L4-L5"]) == ("11994002", "360499006")


def test_a_dragged_landmark_moves_its_line_and_its_table_cell_at_once(case):
    before = table_cell(case, "L4-L5", "left_foramen_mm")
    drag(case, LEVEL, "B_L", (0, -4, 0))
    assert table_cell(case, "L4-L5", "left_foramen_mm") > before + 2
    assert table_cell(case, "L4-L5", "left_foramen_mm") == pytest.approx(
        case.node(LEVEL, "left foramen").GetLineLengthWorld(), abs=0.05
    )
    assert table_cell(case, "L4-L5", "corrected") == "left_foramen_mm"
    assert list(case.draft.edits.points[LEVEL]) == ["B_L"]


@pytest.mark.parametrize("over_others", [True, False])
def test_painting_takes_only_what_is_under_the_brush(case, over_others):
    first = case.result.segmentations[LEVEL].labels
    brush = upper_half(first.voxels, AAP)
    paint(case.node(LEVEL), "Thecal sac", brush, first.grid, over_others=over_others)
    np.testing.assert_array_equal(case.result.segmentations[LEVEL].labels.voxels, np.where(brush, SAC, first.voxels))
    assert table_cell(case, "L4-L5", "sac_area_mm2") == pytest.approx(
        ((first.voxels == SAC) | brush).sum() * first.grid.spacing[1:].prod(), abs=0.05
    )


def test_erasing_one_segment_leaves_its_neighbours_and_undo_brings_it_back(case):
    first, history = case.result.segmentations["spine"].labels, slicer.vtkSegmentationHistory()
    history.SetSegmentation(case.node("spine").GetSegmentation())
    history.SaveState()
    paint(case.node("spine"), "L4-L5", np.ones(first.grid.shape, bool), first.grid, erase=True)
    expected = np.where(first.voxels == SPINE_LABELS["L4-L5"], 0, first.voxels)
    np.testing.assert_array_equal(case.result.segmentations["spine"].labels.voxels, expected)
    assert "L4-L5" not in [row["level"] for row in case.result.tables["discs"].rows]
    history.RestorePreviousState()
    assert "L4-L5" in [row["level"] for row in case.result.tables["discs"].rows]
    assert not case.draft.edits


def test_running_again_keeps_corrections_and_a_users_own_segment(application, case):
    erase_half(case, LEVEL, "Thecal sac")
    drag(case, "canal-L3-L4", "B_M", (0, 2, 0))
    case.node("spine").GetSegmentation().AddEmptySegment("own", "cyst")
    case.renumber(-1)
    before, count = as_written(case.result), application.scene.GetNumberOfNodes()
    run = application.start()
    assert run.wait() is case
    assert sorted(run.kept) == ["canal-L2-L3", "canal-L3-L4", "spine"]
    assert as_written(case.result)["canal"][-3:] == before["canal"][-3:]
    assert case.node("spine").GetSegmentation().GetSegmentIdBySegmentName("cyst")
    assert case.node("canal-L3-L4").GetName() == "canal-L3-L4"
    assert application.scene.GetNumberOfNodes() == count


def test_a_deleted_node_comes_back_with_its_correction(application, case):
    erase_half(case, LEVEL, "Thecal sac")
    application.scene.RemoveNode(case.node(LEVEL))
    area = row_at(case.result, "L4-L5")["sac_area_mm2"]
    application.start(Parts.CANAL).wait()
    assert case.node(LEVEL)
    assert row_at(case.result, "L4-L5")["sac_area_mm2"] == area < 100


def test_a_saved_scene_comes_back_live_and_can_be_reset(application, case, demo_result, tmp_path):
    erase_half(case, LEVEL, "Thecal sac")
    erase_half(case, "spine", "L2-L3")
    drag(case, LEVEL, "B_L", (0, -4, 0))
    case.decide("L5-S1", "protrusion", "confirmed")
    case.renumber(1)
    before = as_written(case.result)
    [again] = (other := application.reopened(tmp_path)).workspace.cases
    assert as_written(again.result) == before
    assert again.nodes().keys() == case.nodes().keys()
    assert other.workspace.studies() == [again.volumes]
    drag(again, "canal-L5-S1", "B_R", (0, -4, 0))
    assert "right_foramen_mm" in table_cell(again, "L5-S1", "corrected")
    again.reset("spine")
    again.reset(LEVEL)
    assert as_written(again.result) == as_written(demo_result)


@pytest.mark.parametrize("harden", [False, True])
def test_moving_the_whole_study_corrects_nothing(application, case, harden, tmp_path):
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([turned(np.random.default_rng(1), 15), (30, -20, 10)])
    before, point = as_written(case.result)["canal"], case.result.landmarks[LEVEL]["B_M"]
    nodes = [*case.volumes, *(node for node in case.nodes().values() if node.IsA("vtkMRMLTransformableNode"))]
    application.transform(matrix, *nodes)
    for node in nodes if harden else ():
        node.HardenTransform()
    np.testing.assert_allclose(case.result.landmarks[LEVEL]["B_M"], transformed(FLIP @ matrix @ FLIP, point), atol=0.01)
    assert (as_written(case.result)["canal"], bool(case.draft.edits)) == (before, False)
    [again] = application.reopened(tmp_path).workspace.cases
    again.draft.require_images(*again.result.segmentations)
    assert (as_written(again.result)["canal"], bool(again.draft.edits)) == (before, False)


def test_results_lie_under_the_transform_of_their_volume(application, sagittal, axials, demo_result):
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([turned(np.random.default_rng(2), 12), (5, 40, -90)])
    transform = application.transform(matrix, *application.load(sagittal, *axials))
    case = application.start().wait()
    assert (
        case.node(LEVEL).GetParentTransformNode() is case.node(LEVEL, "landmarks").GetParentTransformNode() is transform
    )
    expected = transformed(FLIP @ matrix @ FLIP, demo_result.landmarks[LEVEL]["B_M"])
    np.testing.assert_allclose(dict(read_points(case.node(LEVEL, "landmarks")))["B_M"], expected, atol=0.5)
    assert not case.draft.edits


def test_corrected_levels_that_no_longer_lie_on_their_volume_are_refused(application, case):
    case.renumber(-1)
    application.transform(np.eye(4) + np.eye(4, k=3) * 20, case.volumes[0])
    with pytest.raises(InputError, match="moved, changed or left out"):
        application.start(Parts.CANAL).wait()


def test_a_chosen_slice_replaces_that_level_alone_and_survives_a_run(application, sagittal, axials):
    stack = thickened(axials[1], 3)
    _, node, _ = application.load(sagittal, stack, axials[0])
    case = application.start(Parts.CANAL).wait()
    other = row_at(case.result, "L3-L4")
    application.start(Parts.CANAL, slices={"L4-L5": (node, stack.grid.slice(0).centre)}).wait()
    assert row_at(case.result, "L3-L4") == other
    application.start(Parts.CANAL).wait()
    np.testing.assert_allclose(
        case.result.segmentations[LEVEL].image.grid.centre, stack.grid.slice(0).centre, atol=1e-3
    )
    assert row_at(case.result, "L4-L5")["corrected"] == "level"
    with pytest.raises(InputError, match="no slice"):
        application.start(Parts.CANAL, slices={"L4-L5": (node, stack.grid.centre + 50)}).wait()


def test_the_cord_is_found_again_along_a_dragged_centreline(application):
    one = cord_phantom(size_mm=(80, 100, 50))
    voxels = np.concatenate([one.voxels, one.voxels], axis=2)
    application.load(Volume(voxels, Grid(voxels.shape, one.grid.affine)))
    case = application.start(Parts.CORD).wait()
    curve, first = case.node("cord", "centreline"), np.median([row["x_mm"] for row in case.result.tables["cord"].rows])
    sideways = 50 if first < 50 else -50
    assert not case.draft.edits
    for index in range(curve.GetNumberOfControlPoints()):
        curve.SetNthControlPointPosition(index, *np.subtract(curve.GetNthControlPointPosition(index), (sideways, 0, 0)))
    application.start(Parts.CORD).wait()
    rows = case.result.tables["cord"].rows
    assert np.median([row["x_mm"] for row in rows]) == pytest.approx(first + sideways, abs=1)
    assert np.median([row["cord_area_mm2"] for row in rows]) == pytest.approx(CORD_AREA_MM2, rel=0.1)
    assert case.node("cord", "plot").GetNumberOfPlotSeriesNodes() == 1  # No levels, so no normal band.
    assert case.node("cord", "plot data").GetNumberOfRows() == len(rows)


@pytest.mark.parametrize("mishap", ["cancel", "kill", "remove", "close"])
def test_an_interrupted_run_leaves_nothing_behind(application, sagittal, mishap, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    [node] = application.load(thickened(sagittal, 15))
    run = application.start()
    with pytest.raises(InputError, match="still running"):
        application.start()
    {
        "cancel": run.cancel,
        "kill": lambda: workers()[0].kill(),
        "remove": lambda: application.scene.RemoveNode(node),
        "close": application.scene.Clear,
    }[mishap]()
    if mishap != "cancel":
        with pytest.raises(InputError, match="crashed" if mishap == "kill" else "removed"):
            run.wait()
    assert (workers(), list(tmp_path.iterdir()), application.workspace.cases) == ([], [], [])
    assert not application.workspace.busy


def test_stepping_through_a_batch_saves_corrections_into_the_cohort(application, sagittal, axials, tmp_path):
    root, output = tmp_path / "in", tmp_path / "out"
    save(dicom_series([sagittal], 2, **T2) + dicom_series(axials, 3, **T1), root / "a")
    write_volume(axials[0], root / "=b.nrrd")
    (root / "c.nrrd").write_text("damaged")
    seen = []
    api.batch(root, output, dicom=False, progress=lambda done, total: seen.append((done, total)))
    assert seen[-1] == (3, 3)
    before = read_table(output / "cohort.csv")

    review = CohortReview(application.workspace, BatchFolder(output, root))
    assert [study.source for study in review.studies] == ["=b.nrrd", "a"]
    review.step()
    case = review.step()
    assert (len(application.workspace.studies()), read_table(output / "cohort.csv")) == (1, before)
    erase_half(case, LEVEL, "Thecal sac")
    assert review.unsaved
    review.step(-1)
    after = read_table(output / "cohort.csv")
    [(old, new)] = [pair for pair in zip(before, after, strict=True) if pair[0]["level"] == "L4-L5"]
    assert (float(new["sac_area_mm2"]) < 0.6 * float(old["sac_area_mm2"]), new["corrected"]) == (True, "true")
    assert [row for row in after if row["source"] != "a"] == [row for row in before if row["source"] != "a"]

    api.batch(root, output, dicom=False)
    assert read_table(output / "cohort.csv") == after
    assert review.open([study.source for study in review.studies].index("a")).result.segmentations[LEVEL].corrected


def test_a_correction_outlasts_its_deleted_node_in_a_saved_scene(application, case, tmp_path):
    erase_half(case, LEVEL, "Thecal sac")
    application.scene.RemoveNode(case.node(LEVEL))
    [again] = application.reopened(tmp_path).workspace.cases
    assert row_at(again.result, "L4-L5")["sac_area_mm2"] == row_at(case.result, "L4-L5")["sac_area_mm2"] < 100


def test_two_studies_never_share_a_node_name_and_so_a_file(application, case, sagittal, axials):
    application.load(sagittal, *axials)
    other = application.start().wait()
    other.renumber(-1)
    names = [
        node.GetName() for one in (case, other) for node in one.nodes().values() if node.IsA("vtkMRMLSegmentationNode")
    ]
    assert len(set(names)) == len(names) >= 10


def test_opening_a_folder_spares_a_users_own_segment(application, case, demo_result, demo_folder):
    (node := case.node("spine")).GetSegmentation().AddEmptySegment("own", "cyst")
    opened = application.workspace.open_folder(demo_folder, case.volumes)
    assert (application.workspace.cases, node.GetScene()) == ([opened], application.scene)
    opened.renumber(1)
    with pytest.raises(InputError, match="has corrections"):
        application.workspace.open_folder(demo_folder, opened.volumes)


def test_a_segment_under_a_name_of_the_users_is_no_longer_measured_and_is_kept(case):
    size = np.sum(case.result.segmentations["spine"].labels.voxels == SPINE_LABELS["L1-L2"])
    case.node("spine").GetSegmentation().GetSegment("L1-L2").SetName("Fused")
    assert "L1-L2" not in [row["level"] for row in case.result.tables["discs"].rows]
    case.renumber(1)
    node = case.node("spine")
    node.GetBinaryLabelmapRepresentation(
        node.GetSegmentation().GetSegmentIdBySegmentName("Fused"), mask := slicer.vtkOrientedImageData()
    )
    assert np.count_nonzero(voxels_of(mask)) == size
    assert "L2-L3" not in case.result.segmentations["spine"].segments


def test_a_level_whose_disc_was_erased_says_so(application, case):
    case.node("spine").GetSegmentation().RemoveSegment("L4-L5")
    application.start(Parts.CANAL).wait()
    assert row_at(case.result, "L4-L5")["review"] == "the disc has no outline on the sagittal series"


def test_a_corrected_level_whose_volume_moved_alone_is_refused(application, case):
    erase_half(case, LEVEL, "Thecal sac")
    application.transform(np.eye(4) + np.eye(4, k=3) * 20, *case.volumes)
    with pytest.raises(InputError, match="corrected canal-L4-L5 lies on a volume"):
        application.start(Parts.CANAL)


def test_many_slices_get_their_nodes_one_at_a_time_and_are_exported_whole(application, axials, tmp_path):
    stack = thickened(axials[1], 11)
    [node] = application.load(stack)
    case = application.start(Parts.CANAL).wait()
    assert [part for part, role in case.nodes() if role == "segments"] == ["canal-slice-1"]
    case.show_level("slice-7")
    erase_half(case, "canal-slice-7", "Thecal sac")
    assert (case.source("canal-slice-7"), row_at(case.result, "slice-7")["sac_area_mm2"] < 100) == (node, True)
    write_draft(case.draft, tmp_path / "out", False, Extras())
    labels = read_volume(tmp_path / "out/canal-slice-7.seg.nrrd")
    assert labels.grid.shape == stack.grid.shape
    [index] = np.flatnonzero(labels.voxels.any((1, 2)))
    np.testing.assert_allclose(
        labels.grid.slice(index).centre, case.result.segmentations["canal-slice-7"].image.grid.centre, atol=1e-3
    )
