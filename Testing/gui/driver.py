"""Inside Slicer: what a user's hands and eyes do."""

import os
import time
from contextlib import contextmanager
from pathlib import Path

import ctk
import numpy as np
import qt
import slicer

# Slicer logs this for any saved scene with an oblique view.
SLICERS_OWN = ("invalid orientation preset name: Reformat",)
_excused = set()  # Rows of the log.
TO_RAS = np.array([-1, -1, 1])


class Skipped(Exception):
    pass


def real_study(name):
    if not (data := os.environ.get("SPINEMRI_DATA")):
        raise Skipped("SPINEMRI_DATA does not name a folder of real MRI")
    return Path(data, "studies", name)


def settle(seconds=0.3):
    """Runs the real event loop, in which Python threads starve as they do for a user."""
    loop = qt.QEventLoop()
    qt.QTimer.singleShot(int(1000 * seconds), lambda: loop.quit())
    loop.exec_()


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        settle(0.02)


def logged_problems(first):
    log = slicer.app.errorLogModel()
    rows = [
        row
        for row in sorted(set(range(first, log.rowCount())) - _excused)
        if log.data(log.index(row, 2)) not in ("Debug", "Info", "Status")
    ]
    return [text for text in map(log.logEntryDescription, rows) if not any(part in text for part in SLICERS_OWN)]


def screenshot(path):
    settle()
    slicer.util.forceRenderAllViews()
    ctk.ctkWidgetsUtils.grabWidget(slicer.util.mainWindow()).save(str(path))


def panel_of(module):
    slicer.util.selectModule(module)
    settle()
    return slicer.util.getModuleWidget(module).panel


def click(button):
    assert button.visible, f"{button.objectName} is hidden"
    assert button.enabled, f"{button.objectName} is disabled"
    button.click()
    settle(0.05)


def finish(panel):
    wait_for(lambda: not panel.runs.running)
    settle()
    return panel.case


def apply(panel):
    click(panel.common.applyButton)
    assert finish(panel), panel.common.messageLabel.text
    return panel.case


def expand(section):
    section.collapsed = False
    settle()


def cells(table):
    """By the text of each row's first cell, without its marks."""
    rows = [[table.item(row, column).text() for column in range(table.columnCount)] for row in range(table.rowCount)]
    return {row[0].split()[0]: row[1:] for row in rows}


def number(text):
    return float(text.split()[0])


def click_row(table, name, column=0):
    item = table.item(list(cells(table)).index(name), column)
    table.scrollToItem(item)
    place = qt.QPointF(table.visualItemRect(item).center())
    for kind in (qt.QEvent.MouseButtonPress, qt.QEvent.MouseButtonRelease):
        event = qt.QMouseEvent(kind, place, qt.Qt.LeftButton, qt.Qt.LeftButton, qt.Qt.NoModifier)
        qt.QApplication.sendEvent(table.viewport(), event)
    settle(0.1)


def view(name):
    return slicer.app.layoutManager().sliceWidget(name)


def distance_from_plane(name, point):
    pose = slicer.util.arrayFromVTKMatrix(view(name).mrmlSliceNode().GetSliceToRAS())
    return abs((point * TO_RAS - pose[:3, 3]) @ pose[:3, 2])


def drag(name, start, end, steps=6):
    """With the mouse, between two LPS points in a slice view."""
    to_xy = np.linalg.inv(slicer.util.arrayFromVTKMatrix(view(name).mrmlSliceNode().GetXYToRAS()))
    path = [
        (to_xy @ [*(point * TO_RAS), 1])[:2].round().astype(int).tolist() for point in np.linspace(start, end, steps)
    ]
    slicer.util.forceRenderAllViews()
    interactor = view(name).sliceView().interactorStyle().GetInteractor()
    interactor.SetEventPosition(*path[0])
    interactor.MouseMoveEvent()
    interactor.LeftButtonPressEvent()
    for place in path[1:]:
        interactor.SetEventPosition(*place)
        interactor.MouseMoveEvent()
    interactor.LeftButtonReleaseEvent()
    settle(0.1)


def brush(panel, effect, segment, view_name, start, end, diameter_mm=5):
    expand(panel.common.editorSection)
    editor = panel.editor.widget
    editor.setCurrentSegmentID(segment)
    editor.setActiveEffectByName(effect)
    editor.activeEffect().setCommonParameter("BrushDiameterIsRelative", "0")
    editor.activeEffect().setCommonParameter("BrushAbsoluteDiameter", str(diameter_mm))
    drag(view_name, start, end)
    editor.setActiveEffect(None)
    settle()


def centre_of(case, part, segment):
    outlines = case.result.segmentations[part]
    return outlines.labels.grid.to_patient(np.argwhere(outlines.labels.voxels == outlines.segments[segment]).mean(0))


def agree_to_everything():
    """Presses OK in each message box, for as long as the returned timer lives."""

    def answer():
        if (dialog := slicer.app.activeModalWidget()) and dialog.inherits("QMessageBox"):
            dialog.button(qt.QMessageBox.Ok).click()

    timer = qt.QTimer()
    timer.connect("timeout()", answer)
    timer.start(100)
    return timer


@contextmanager
def choosing(*paths):
    """Types each path into the next file dialog."""
    waiting, timer = list(paths), qt.QTimer()
    qt.QCoreApplication.setAttribute(qt.Qt.AA_DontUseNativeDialogs)

    def answer():
        if (dialog := slicer.app.activeModalWidget()) and dialog.inherits("QFileDialog"):
            slicer.util.findChild(dialog, "fileNameEdit").text = str(waiting.pop(0))
            dialog.accept()

    timer.connect("timeout()", answer)
    timer.start(100)
    yield
    timer.stop()
    assert not waiting


def import_dicom(folder, scratch):
    """Through Slicer's own database and reader."""
    from DICOMLib import DICOMUtils

    (database := scratch / "database").mkdir(exist_ok=True)
    if Path(slicer.dicomDatabase.databaseDirectory or "none") != database:
        DICOMUtils.openTemporaryDatabase(str(database))
    known, first = set(slicer.dicomDatabase.patients()), slicer.app.errorLogModel().rowCount()
    DICOMUtils.importDicom(str(folder))
    for patient in set(slicer.dicomDatabase.patients()) - known:
        DICOMUtils.loadPatientByUID(patient)
    settle(0)
    _excused.update(range(first, slicer.app.errorLogModel().rowCount()))  # What DCMTK and that reader remark on.
    settle()


def save_and_reopen(scratch):
    assert slicer.util.saveScene(str(scratch / "scene.mrb"))
    slicer.mrmlScene.Clear()
    settle()
    slicer.util.loadScene(str(scratch / "scene.mrb"))
    settle()
