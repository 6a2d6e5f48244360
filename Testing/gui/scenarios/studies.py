"""On the two real studies, imported by Slicer's own DICOM module."""

import csv
import shutil

import numpy as np
import qt
import slicer

from driver import (
    Skipped,
    apply,
    brush,
    cells,
    centre_of,
    choosing,
    click,
    click_row,
    distance_from_plane,
    drag,
    expand,
    finish,
    import_dicom,
    number,
    panel_of,
    real_study,
    save_and_reopen,
    screenshot,
    settle,
    view,
)

LEVEL = "canal-L4-L5"


def read_table(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def work_through(name, folder):
    import_dicom(real_study(name), folder)
    for module in ("SpineTextSeg", "SpineCanalMeasure", "KSegCord"):
        case = apply(panel := panel_of(module))
        screenshot(folder / f"{module}.png")

    # Slicer's reader and ours give one answer.
    panel.logic.export(case, folder / "slicer")
    [outcome] = panel.logic.batch([real_study(name)], folder / "batch", "analyze")
    for table in ("findings", "discs", "canal", "cord"):
        ours, theirs = (
            read_table(path / f"{table}.csv") for path in (folder / "slicer", folder / "batch" / outcome.folder)
        )
        assert [row["level"] for row in ours] == [row["level"] for row in theirs]
        for key in ("probability", "middle_height_mm", "sac_area_mm2", "ap_diameter_mm", "level_cord_area_mm2"):
            values = [[float(row.get(key) or 0) for row in rows] for rows in (ours, theirs)]
            np.testing.assert_allclose(*values, rtol=0.02, atol=0.02, err_msg=key)

    panel = panel_of("SpineTextSeg")
    panel.ui.tabs.setCurrentWidget(panel.ui.discsTab)
    click_row(panel.ui.discTable, "L3-L4")
    before, disc = cells(panel.ui.discTable), centre_of(case, "spine", "L3-L4")
    brush(panel, "Paint", "L3-L4", "Yellow", disc + (0, -6, 6), disc + (0, 6, 6), 6)
    assert sum(map(number, cells(panel.ui.discTable)["L3-L4"][:3])) > sum(map(number, before["L3-L4"][:3])) + 1
    assert cells(panel.ui.discTable)["L5-S1"] == before["L5-S1"]

    panel = panel_of("SpineCanalMeasure")
    table = panel.ui.canalTable
    for level in (name.removeprefix("canal-") for name in case.result.landmarks if name != "cord"):
        click_row(table, level)
        assert (
            max(distance_from_plane("Red", point) for point in case.result.landmarks[f"canal-{level}"].values()) < 0.01
        )
    click_row(table, "L3-L4")
    grid = case.result.segmentations["canal-L3-L4"].image.grid
    view("Red").sliceLogic().SetSliceOffset(view("Red").sliceLogic().GetSliceOffset() + grid.spacing[0])
    click(panel.ui.sliceButton)
    finish(panel)
    moved = case.result.segmentations["canal-L3-L4"].image.grid.centre - grid.centre
    assert abs(abs(moved @ grid.normal) - grid.spacing[0]) < 0.5, panel.common.messageLabel.text

    click_row(table, "L4-L5")
    sac, point = centre_of(case, LEVEL, "Thecal sac"), case.result.landmarks[LEVEL]["B_M"]
    drag("Red", point, point + (0, 2, 0))
    brush(panel, "Erase", "Thecal sac", "Red", sac, sac + (2, 0, 0), 3)
    click(panel_of("SpineTextSeg").ui.upButton)
    corrected = cells(panel_of("SpineCanalMeasure").ui.canalTable)
    assert corrected["L3-L4"][0].endswith("✎")
    assert corrected["L3-L4"][2].endswith("✎")

    save_and_reopen(folder)
    assert cells(table) == corrected
    expand(panel.common.filesSection)
    panel.common.dicomBox.checked = True
    with choosing(folder):
        click(panel.common.exportButton)
    import pydicom

    segments = pydicom.dcmread(folder / "spinemri-result/canal-L3-L4.seg.dcm").SegmentSequence
    assert [item.SegmentLabel for item in segments if item.SegmentAlgorithmType != "AUTOMATIC"] == ["Thecal sac"]

    slicer.mrmlScene.Clear()
    with choosing(folder / "spinemri-result", real_study(name)):
        click(panel.common.openButton)
    assert cells(table) == corrected


def scenario_hitachi(folder):
    work_through("hitachi", folder)


def scenario_ge(folder):
    work_through("ge", folder)


def scenario_two_patients_in_one_scene(folder):
    import_dicom(real_study("ge"), folder)
    first = apply(panel := panel_of("SpineTextSeg"))
    import_dicom(real_study("hitachi"), folder)
    assert (panel.common.studyBox.count, panel.case, first.node("spine").GetDisplayVisibility()) == (2, None, 0)
    click(panel.common.applyButton)
    panel.common.studyBox.activated(0)  # In mid-run.
    finish(panel)
    second = panel.logic.workspace.cases[1]
    assert not set(first.volumes) & set(second.volumes)
    assert (panel.case, second.node("spine").GetDisplayVisibility()) == (first, 0)
    assert view("Yellow").sliceLogic().GetBackgroundLayer().GetVolumeNode() is first.source("spine")


def scenario_elastix(folder):
    if not hasattr(slicer.modules, "elastix"):
        raise Skipped("SlicerElastix is not among the modules")
    panel = panel_of("SpineCanalMeasure")
    from spinemri.gui.elastix import Registration
    from spinemri.scene.studies import SceneStudy

    if program := shutil.which("elastix"):
        qt.QSettings().setValue("Elastix/CustomElastixPath", program.removesuffix("elastix"))
    volumes = panel.logic.load(real_study("hitachi"))
    settle()
    before = [row["sac_area_mm2"] for row in apply(panel).result.tables["canal"].rows]

    # As if the patient had moved between the two series.
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode")
    slicer.util.updateTransformMatrixFromArray(transform, np.eye(4) + 3 * np.eye(4, k=3))
    for node in volumes:
        node.SetAndObserveTransformNodeID(transform.GetID() if "axial T2" in node.GetName() else None)
    Registration().run(images := SceneStudy.of([node for node in volumes if node.GetName().endswith("(3)")]))
    [(centre, matrix)] = [(stack.grid.centre, matrix) for stack in images.nodes for matrix in stack.registered.values()]
    np.testing.assert_allclose((matrix @ [*centre, 1])[:2] - centre[:2], (-3, 0), atol=1)

    expand(panel.ui.optionsSection)
    click(panel.ui.elastixBox)
    rows = apply(panel).result.tables["canal"].rows
    assert {row["contrast"] for row in rows} == {"T1+T2"}
    assert [row["sac_area_mm2"] for row in rows] != before
    np.testing.assert_allclose([row["sac_area_mm2"] for row in rows], before, rtol=0.12)
    assert panel.logic.volumes() == volumes


def scenario_console_batch_and_review(folder):
    from SpineCanalMeasure import SpineCanalMeasureLogic

    root = real_study("ge").parent
    assert [outcome.status for outcome in SpineCanalMeasureLogic().batch(root, folder / "out")] == ["ok", "ok"]
    before = read_table(folder / "out/cohort.csv")
    panel = panel_of("SpineCanalMeasure")
    expand(panel.common.filesSection)
    with choosing(folder / "out", root):
        click(panel.common.openButton)
    assert (panel.common.batchLabel.text, panel.common.saveButton.enabled) == ("Study 1 of 2", False)
    assert "sagittal" in view("Yellow").sliceLogic().GetBackgroundLayer().GetVolumeNode().GetName()
    click_row(panel.ui.canalTable, "L4-L5")
    point = panel.case.result.landmarks[LEVEL]["B_M"]
    drag("Red", point, point + (0, 3, 0))
    shown = number(cells(panel.ui.canalTable)["L4-L5"][2])
    screenshot(folder / "review.png")
    click(panel.common.nextButton)
    assert (panel.common.batchLabel.text, panel.common.studyBox.count) == ("Study 2 of 2", 1)
    [changed] = [row for row in read_table(folder / "out/cohort.csv") if row not in before]
    assert (changed["level"], float(changed["ap_diameter_mm"]), changed["corrected"]) == ("L4-L5", shown, "true")
