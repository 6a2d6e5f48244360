"""On the built-in study, so they need no data."""

import os
import signal
import sys

import numpy as np
import qt
import slicer

from driver import (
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
    number,
    panel_of,
    save_and_reopen,
    settle,
    wait_for,
)

LEVEL = "canal-L4-L5"


def load_demo():
    slicer.util.selectModule("SampleData")
    slicer.util.findChild(slicer.util.mainWindow(), "SpineMRIDemoPushButton").click()
    settle()


def scenario_nothing_heavy_is_loaded_at_start_and_the_self_tests_pass(folder):
    assert not {"cv2", "onnxruntime", "torch", "spinemri.scene.case"} & sys.modules.keys()
    for name in ("SpineTextSeg", "SpineCanalMeasure", "KSegCord"):
        slicer.selfTests[name](msec=1)
        assert not panel_of(name).runs.running
    assert "onnxruntime" not in sys.modules


def scenario_findings_prompts_and_numbering(folder):
    panel = panel_of("SpineTextSeg")
    assert not panel.common.applyButton.enabled
    load_demo()
    case, ui = apply(panel := panel_of("SpineTextSeg")), panel.ui
    click_row(ui.findingTable, "L4-L5", column=3)
    assert distance_from_plane("Red", centre_of(case, "spine", "L4-L5")) < 4
    click(ui.confirmButton)
    assert cells(ui.findingTable)["L4-L5"][2].endswith("✓")

    click(ui.upButton)
    assert cells(ui.findingTable)["L3-L4"][2].endswith("✓")
    assert list(cells(ui.discTable))[-1] == "L4-L5"
    for part in ("spine", "discs"):
        assert all(map(case.node(part).GetDisplayNode().GetSegmentVisibility, case.result.segmentations[part].segments))
    canal = panel_of("SpineCanalMeasure")
    apply(canal)
    assert [name for name in case.result.segmentations if "canal" in name] == [
        "canal-L2-L3",
        "canal-L3-L4",
        "canal-L4-L5",
    ]
    apply(panel_of("SpineTextSeg"))
    assert "kept: spine" in panel.common.messageLabel.text
    click(panel.common.resetButton)
    assert case.node("canal-L5-S1", "landmarks").GetName() == "canal-L5-S1 landmarks"
    assert not panel.common.resetButton.enabled

    expand(ui.promptsSection)
    for words in ("the L5 vertebra", "disc bulge"):
        ui.promptList.findItems(words, qt.Qt.MatchEndsWith)[0].setCheckState(qt.Qt.Unchecked)
    display = case.node("spine").GetDisplayNode()
    assert (display.GetSegmentVisibility("L5"), display.GetSegmentVisibility("L4")) == (False, True)
    assert ("L5" in cells(ui.findingTable), len(cells(ui.findingTable)["L4"])) == (False, 4)

    ui.tabs.setCurrentWidget(ui.cascadeTab)
    assert list(cells(ui.cascadeTable)) == ["L1-L2", "L4-L5", "L5-S1"]
    assert (case.node("discs").GetDisplayVisibility(), case.node("spine").GetDisplayVisibility()) == (1, 0)


def scenario_correcting_the_canal_with_the_mouse(folder):
    load_demo()
    case, table = apply(panel := panel_of("SpineCanalMeasure")), panel.ui.canalTable
    first, points = cells(table), case.result.landmarks[LEVEL]
    assert "not covered" in panel.ui.reasonLabel.text
    click_row(table, "L4-L5")
    assert max(distance_from_plane("Red", point) for point in points.values()) < 0.01

    back = (points["B_M"] - points["D_C"]) / np.linalg.norm(points["B_M"] - points["D_C"])
    drag("Red", points["B_M"], points["B_M"] - 7 * back)
    assert abs(number(first["L4-L5"][2]) - 7 - number(cells(table)["L4-L5"][2])) < 0.6
    assert cells(table)["L4-L5"][2].endswith("▼✎")

    sac = centre_of(case, LEVEL, "Thecal sac")
    brush(panel, "Erase", "Thecal sac", "Red", sac, sac + (3, 0, 0))
    erased = cells(table)
    assert 15 < number(first["L4-L5"][0]) - number(erased["L4-L5"][0]) < 50
    assert erased["L3-L4"] == first["L3-L4"]
    apply(panel)
    assert cells(table) == erased
    panel.editor.widget.undo()
    settle()
    assert cells(table)["L4-L5"][0] == first["L4-L5"][0]
    panel.editor.widget.redo()
    settle()

    disc_edge = points["q"]
    brush(panel, "Paint", "AAP", "Red", disc_edge - (4, 0, 0), disc_edge + (4, 0, 0), 2)
    painted = case.result.segmentations[LEVEL].labels.voxels
    click(panel.ui.refineButton)
    refined = case.result.segmentations[LEVEL].labels.voxels
    assert (refined != painted).any()
    panel.editor.widget.undo()
    assert (case.result.segmentations[LEVEL].labels.voxels == painted).all()
    corrected = cells(table)

    save_and_reopen(folder)
    assert cells(table) == corrected
    click_row(table, "L4-L5")
    case = panel.case
    case.node(LEVEL, "landmarks").UnsetNthControlPointPosition(2)
    assert cells(table)["L4-L5"][4].startswith("-")
    click(panel.ui.placeButton)
    drag("Red", points["B_L"] + 3 * back, points["B_L"] + 3 * back)
    assert number(cells(table)["L4-L5"][4]) > number(first["L4-L5"][4]) + 1
    click(panel.common.resetButton)
    assert cells(table) == first
    assert not slicer.util.findChild(panel.editor.widget, "UndoButton").enabled
    assert all(map(case.node(LEVEL).GetDisplayNode().GetSegmentVisibility, case.result.segmentations[LEVEL].segments))


def scenario_mishaps_leave_slicer_usable(folder):
    load_demo()
    panel = panel_of("SpineCanalMeasure")
    worker = panel.logic.workspace.worker

    def interrupted(mishap):
        worker.close()  # A cold start leaves time to interrupt.
        click(panel.common.applyButton)
        process, value = worker._process, panel.common.progressBar.value
        wait_for(lambda: panel.common.progressBar.value > value)
        mishap()
        assert finish(panel) is None
        assert process.poll() is not None
        return panel.common.messageLabel.text

    assert interrupted(lambda: click(panel.common.cancelButton)) == "Cancelled."
    assert "crashed" in interrupted(lambda: os.kill(worker._process.pid, signal.SIGTERM))
    assert "was removed" in interrupted(lambda: slicer.mrmlScene.RemoveNode(panel.logic.volumes()[-1]))
    interrupted(slicer.mrmlScene.Clear)
    load_demo()
    assert len(apply(panel_of("SpineCanalMeasure")).result.landmarks) == 3

    cord = panel_of("KSegCord")
    click(cord.common.applyButton)
    finish(cord)
    assert "too few slices" in cord.common.messageLabel.text
    slicer.mrmlScene.RemoveNode(cord.case.source("spine"))
    settle()
    assert cells(panel_of("SpineTextSeg").ui.discTable)


def scenario_naming_a_slice_norms_export_and_report(folder):
    from spinemri.canal.norms import Norms
    from spinemri.demo import demo_files

    for path in demo_files()[1:]:
        slicer.util.loadVolume(str(path))
    case, ui = apply(panel := panel_of("SpineCanalMeasure")), panel.ui
    click_row(ui.canalTable, "slice-2")
    ui.levelBox.currentText = "L4-L5"
    click(ui.nameButton)
    assert list(cells(ui.canalTable)) == ["L4-L5", "slice-1", "slice-3"]

    area = number(cells(ui.canalTable)["L4-L5"][0])
    Norms({"L4-L5": area}, 0, 0, 0, 0, 30, 10, (20, 80), (150, 200), 99, {}).write(folder / "norms.json")
    expand(ui.optionsSection)
    ui.normsPath.currentPath = __file__
    assert "damaged" in panel.common.messageLabel.text
    slicer.util.findChildren(ui.normsPath, className="QLineEdit")[0].clear()
    assert not slicer.util.settingsValue("SpineMRI/NormsFile", "")
    ui.normsPath.currentPath = str(folder / "norms.json")
    assert "must be given" in ui.normsLabel.text
    ui.sexBox.currentIndex, ui.ageBox.value, ui.heightBox.value = 1, 50, 170
    assert round(number(cells(ui.canalTable)["L4-L5"][-1])) == 50

    expand(panel.common.filesSection)
    (folder / "out").mkdir()
    (folder / "xdg-open").write_text("#!/bin/sh\n")  # In place of a browser.
    (folder / "xdg-open").chmod(0o755)
    os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"
    with choosing(folder / "out", folder / "report.html"):
        click(panel.common.exportButton)
        click(panel.common.reportButton)
    assert (folder / "out/canal-L4-L5.seg.nrrd").exists()
    assert (folder / "report.html").read_text() == (folder / "out/report.html").read_text()
    click(panel.common.copyButton)
    assert slicer.app.clipboard().text() == (folder / "out/summary.txt").read_text()

    panel.logic.workspace.remove(case)
    with choosing(folder / "out"):
        click(panel.common.openButton)
    assert list(cells(ui.canalTable)) == ["L4-L5", "slice-1", "slice-3"]


def scenario_the_cord_from_a_drawn_centreline(folder):
    panel = panel_of("KSegCord")
    from spinemri.demo.cord_phantom import cord_phantom
    from spinemri.scene.volumes import add_volume

    add_volume(slicer.mrmlScene, cord_phantom(conus_at=25, degrees=10), "phantom")
    settle()
    case, ui = apply(panel), panel.ui
    assert slicer.app.layoutManager().plotWidget(0).mrmlPlotViewNode().GetPlotChartNode() is case.node("cord", "plot")
    rows = case.result.tables["cord"].rows
    click_row(ui.sliceTable, str(rows[30]["slice"]))
    ends = [np.array([row[f"{axis}_mm"] for axis in "xyz"]) for row in (rows[30], rows[5], rows[-5])]
    assert distance_from_plane("Red", ends[0]) < 0.51

    click(ui.drawButton)
    for point in ends[1:]:
        drag("Yellow", point, point)
    slicer.app.applicationLogic().GetInteractionNode().SwitchToViewTransformMode()
    assert len(case.draft.edits.centreline) == 2
    case.node("cord", "landmarks").UnsetNthControlPointPosition(0)
    click(ui.conusButton)
    drag("Yellow", ends[0], ends[0])
    assert np.linalg.norm(case.result.landmarks["cord"]["Conus"] - ends[0]) < 1.5
    click(ui.rerunButton)
    finish(panel)
    assert np.linalg.norm(case.result.landmarks["cord"]["Conus"] - ends[0]) > 20
    assert case.node("cord", "centreline").GetNumberOfControlPoints() == 2


def scenario_the_manuals_console_example(folder):
    from support.docs import ROOT, blocks, make_example_paths

    make_example_paths(folder)
    os.chdir(folder)
    [code] = blocks(ROOT / "docs/slicer.md", "python")
    exec(code, {})
    assert (folder / "out/canal-L2-L3.seg.nrrd").exists()
    assert (folder / "cohort/cohort.csv").exists()
