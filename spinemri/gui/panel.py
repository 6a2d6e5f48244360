"""What the three panels have in common. Each puts its own .ui in the middle of this one."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import qt
import slicer
from slicer.i18n import tr as _

from spinemri.errors import InputError
from spinemri.gui import application, packages, views
from spinemri.gui.editor import Editor
from spinemri.gui.files_section import FilesSection
from spinemri.gui.layouts import Layout, use_layout
from spinemri.gui.logic import ModuleLogic
from spinemri.gui.run_section import RunSection
from spinemri.gui.study_section import StudySection
from spinemri.gui.widgets import later, set_text
from spinemri.results.result import Result
from spinemri.scene.case import Case
from spinemri.scene.derived import middle_point
from spinemri.scene.nodes import Role
from spinemri.scene.run import Run

SURFACES_AFTER_MS = 150  # The slices and the numbers are drawn first.
WIDTH_IN_LETTERS = 62  # For the tables' eight columns.


class Panel:
    layout: Layout

    def __init__(self, logic: ModuleLogic, ui_path: str) -> None:
        self.logic, self.case, self.entered = logic, logic.case(), False
        self.widget, own = (slicer.util.loadUI(str(path)) for path in (Path(__file__).with_name("Panel.ui"), ui_path))
        self.common, self.ui = (slicer.util.childWidgetVariables(widget) for widget in (self.widget, own))
        self.common.content.layout().addWidget(own)
        for widget in (self.common.content, self.ui.results):  # Or an open editor squeezes their wrapped text.
            widget.setSizePolicy(qt.QSizePolicy.Preferred, qt.QSizePolicy.Minimum)
        self.widget.minimumWidth = WIDTH_IN_LETTERS * self.widget.fontMetrics().averageCharWidth()
        self.editor = Editor(self.common.editorSection, type(self).__name__)
        self.studies = StudySection(self.common, logic, self.show_study)
        self.runs = RunSection(self.common, self.guarded, self._ended)
        self.files = FilesSection(self)
        self._loaded, self._cases = False, list[Case | None]()
        self._bound: tuple[Any, int] | None = None
        self.say("")

        self.on_click(self.common.applyButton, self.apply)
        self.on_click(self.common.resetButton, self._reset)
        self.on_click(self.common.gpuButton, self._set_up_gpu)
        self.common.gpuButton.enabled = sys.platform != "darwin"  # No CUDA, and torch would downgrade numpy.
        self.bind_setting(self.common.modelsPath, application.MODELS)
        self._scene_timer = qt.QTimer()
        self._scene_timer.setSingleShot(True)
        self._scene_timer.connect("timeout()", self._scene_changed)
        scene = slicer.mrmlScene
        events = (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndCloseEvent, scene.EndImportEvent)
        self._observers = [scene.AddObserver(event, lambda *_: self._scene_timer.start(0)) for event in events]
        self._observers.append(scene.AddObserver(scene.StartCloseEvent, lambda *_: self._scene_closing()))
        logic.workspace.listeners.append(self.refresh)

    # What each module supplies.

    def edited_part(self) -> str | None:
        """The one that the editor and Reset work on."""
        raise NotImplementedError

    def show_result(self, result: Result) -> None:
        """Called on every change, so it must be quick."""
        raise NotImplementedError

    def is_shown(self, part: str, role: Role) -> bool:
        raise NotImplementedError

    def go_to_result(self) -> None:
        raise NotImplementedError

    def apply(self) -> None:
        self.runs.start(self.logic.start)

    # The module's life.

    def enter(self) -> None:
        self.entered = True
        self._scene_changed()
        self.editor.set_entered(True)
        self.show_parts()
        self.common.modelsPath.currentPath = application.setting(application.MODELS)
        later(self._take_layout)  # Once the panel has its size.
        application.engine().warm_up(self.logic.workspace)

    def exit(self) -> None:
        self.entered = False
        self.editor.set_entered(False)
        self._unbind()

    def close(self) -> None:
        self.exit()
        self.runs.cancel()
        self._scene_timer.stop()
        self.logic.workspace.listeners.remove(self.refresh)
        for tag in self._observers:
            slicer.mrmlScene.RemoveObserver(tag)

    # What the modules and sections use.

    def refresh(self) -> None:
        if not self.entered:
            return
        self.case = case = self.case if self.case in self.logic.workspace.cases else None
        result, part = case.result if case else Result(), None
        self.show_result(result)
        if case and (part := self.edited_part()):
            self.editor.edit(case.node(part), case.source(part))
        else:
            self.editor.edit(None, None)
        busy = self.logic.workspace.busy
        self.common.applyButton.enabled = self._loaded and not busy
        self.common.applyButton.text = _("Another analysis is running") if busy else _("Apply")
        self.common.editorSection.enabled = part is not None
        self.common.resetButton.enabled = bool(case and part and case.draft.edits.resettable(part))
        notes = [f"⚠ {reason}." for reason in case.draft.general_reasons] if case else []
        set_text(self.common.reviewLabel, "\n".join(notes + [_sentence(reason) for reason in result.skipped]))
        self.files.refresh()

    def show_study(self) -> None:
        self._scene_changed()
        if self.case:
            use_layout(self.layout, from_default=True)
            with slicer.util.RenderBlocker():
                self.show_parts()
                self.go_to_result()
        else:
            self.show_parts()
            views.show_volumes(self.logic.volumes())

    def show_parts(self) -> None:
        """This module's, of the chosen study alone: two patients' outlines would lie over each other."""
        for case in self.logic.workspace.cases:
            for (part, role), node in case.nodes().items():
                if node.IsA("vtkMRMLDisplayableNode"):
                    node.SetDisplayVisibility(shown := case is self.case and self.is_shown(part, role))
                    if shown and role == Role.SEGMENTS:
                        aside = part == "spine" and part != self.edited_part()
                        views.show_only_in(node, views.SAGITTAL if aside else None)
                        if part in ("spine", "cord"):
                            later(partial(views.show_in_3d, node), SURFACES_AFTER_MS)

    def go_to_spine(self, point: np.ndarray | None = None) -> None:
        """The sagittal view: to the slice through a point, or to the whole spine."""
        parts = self.case.result.segmentations if self.case else {}
        if self.case and (name := next(filter(parts.__contains__, ("spine", "discs")), None)):
            middle, height_mm = middle_point(parts[name])
            volume, grid = self.case.source(name), parts[name].image.grid
            if point is None:
                views.show_plane(views.SAGITTAL, volume, grid, middle, height_mm + 40)
                views.show_crossing(volume, middle)
            else:
                views.show_plane(views.SAGITTAL, volume, grid, point)
        elif point is None:  # A result folder of the canal alone holds no spine.
            views.show_volumes(self.logic.volumes())

    def need_case(self) -> Case:
        if not self.case:
            raise InputError(_("there is no result yet: press Apply"))
        return self.case

    def say(self, text: str, error: bool = False) -> None:
        set_text(self.common.messageLabel, text)
        self.common.messageLabel.styleSheet = "color: #d0342c; font-weight: bold" if error else ""

    def on_click(self, button: qt.QAbstractButton, action: Callable[[], object]) -> None:
        def clicked() -> None:
            self.say("")
            with self.guarded():
                action()

        button.connect("clicked()", clicked)

    def bind_setting(self, field: Any, key: str, changed: Callable[[], None] = lambda: None) -> None:
        def store(path: str) -> None:
            qt.QSettings().setValue(key, path)
            self.say("")
            with self.guarded():
                changed()

        field.currentPath = application.setting(key)
        field.connect("currentPathChanged(QString)", store)
        # It says nothing when it is emptied.
        slicer.util.findChildren(field, className="QLineEdit")[0].connect(
            "textChanged(QString)", lambda text: None if text else store("")
        )

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """A refusal is shown in the panel and stays out of the log. Anything else is a fault, and gets a dialog."""
        with slicer.util.tryWithErrorDisplay():
            try:
                yield
            except InputError as error:
                self.say(_sentence(str(error)), error=True)

    def _take_layout(self) -> None:
        if self.entered and self.case and use_layout(self.layout, from_default=False):
            self.go_to_result()

    def _scene_changed(self) -> None:
        if self.entered and not slicer.mrmlScene.IsBatchProcessing():
            parameters = self.logic.getParameterNode()
            self._bound = self._bound or (parameters, parameters.connectGui(self.ui))
            self.studies.refresh()
            self.case, self._loaded = self.logic.case(), bool(self.logic.study())
            self.refresh()
            if (cases := [self.case, *self.logic.workspace.cases]) != self._cases:
                self._cases = cases
                views.clear_views_of(
                    [node for study in self.logic.workspace.studies() if study != self.logic.study() for node in study]
                )
                self.show_parts()

    def _scene_closing(self) -> None:
        self.runs.cancel()
        self._unbind()

    def _unbind(self) -> None:
        if self._bound:
            self._bound[0].disconnectGui(self._bound[1])
            self._bound = None

    def _ended(self, run: Run | None) -> None:
        if not run:
            self.say(_("Cancelled."))
            application.engine().warm_up(self.logic.workspace)
            return
        if run.kept:
            self.say(
                _("Your corrections were kept: {parts}. To replace one, reset it.").format(parts=", ".join(run.kept))
            )
        if self.entered and run.case is self.logic.case():
            self.show_study()

    def _reset(self) -> None:
        part = self.edited_part()
        if part and slicer.util.confirmOkCancelDisplay(_("Discard your corrections to {part}?").format(part=part)):
            self.need_case().reset(part)
            self.show_parts()

    def _set_up_gpu(self) -> None:
        packages.ensure_gpu()
        if not self.logic.workspace.busy:
            self.logic.workspace.worker.close()  # It looks for a GPU when it starts.
        self.say(_("A GPU will be used if torch finds one."))


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."
