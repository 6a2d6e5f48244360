"""What each module's entry file builds on. Slicer loads it at start, so it imports nothing heavy."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleTest, ScriptedLoadableModuleWidget

from spinemri.errors import InputError
from spinemri.gui import packages
from spinemri.gui.layouts import register_layouts
from spinemri.gui.logic import ModuleLogic
from spinemri.scene import EDITS_ATTRIBUTE

SAMPLE_NAME = "SpineMRIDemo"


def describe(module: Any, title: str, help_text: str) -> None:
    module.title, module.helpText = title, help_text
    module.categories = [translate("qSlicerAbstractCoreModule", "Spine")]
    module.dependencies = ["Markups", "Plots", "Segmentations", "Tables", "Terminologies", "Texts"]
    module.contributors = ["The SpineMRI project"]
    module.acknowledgementText = _(
        "For research only; not a medical device. The models were trained on public data, whose authors and terms are "
        "in the extension's NOTICE. The sagittal and disc models are for non-commercial research only."
    )
    _watch_application()


@cache
def _watch_application() -> None:
    slicer.mrmlScene.AddObserver(slicer.mrmlScene.EndImportEvent, lambda *_: qt.QTimer.singleShot(0, _reopen))
    slicer.app.connect("startupCompleted()", _register)
    if slicer.util.mainWindow():  # The folder was dropped on a running Slicer.
        qt.QTimer.singleShot(0, _register)


def _register() -> None:
    register_layouts()
    _reopen()
    if hasattr(slicer.modules, "sampledata"):
        import_module("SampleData").SampleDataLogic.registerCustomSampleDataSource(
            "SpineMRI",
            SAMPLE_NAME,
            uris=[],
            fileNames=[],
            nodeNames=[],
            customDownloader=lambda _source: _load_demo(),
            thumbnailFileName=str(Path(__file__).with_name("demo-thumbnail.png")),
        )


def _reopen() -> None:
    """A saved result is live again even if no panel is opened."""
    records = slicer.util.getNodesByClass("vtkMRMLTextNode")
    if any(node.GetAttribute(EDITS_ATTRIBUTE) for node in records) and not packages.missing():
        with _errors_in_a_dialog():
            import_module("spinemri.gui.application").reopen()


def _load_demo() -> None:
    with _errors_in_a_dialog():
        volumes = ModuleLogic().load_demo()
        import_module("spinemri.gui.views").show_volumes(volumes)


@contextmanager
def _errors_in_a_dialog() -> Iterator[None]:
    with slicer.util.tryWithErrorDisplay():
        try:
            yield
        except InputError as error:
            slicer.util.warningDisplay(str(error), "SpineMRI")


class ModuleWidget(ScriptedLoadableModuleWidget):
    """Holds the panel or, until the packages are there, a button that installs them."""

    logic_class: type[ModuleLogic]
    panel_class: str  # Its dotted name, since it cannot be imported without the packages.
    panel: Any = None
    logic: ModuleLogic | None = None

    def setup(self) -> None:
        super().setup()
        self.installButton = qt.QPushButton(_("Install the Python packages that SpineMRI needs"))
        self.installButton.connect("clicked()", self._install)
        self.layout.addWidget(self.installButton)
        self._build()

    def enter(self) -> None:
        self._build()
        if self.panel:
            self.panel.enter()

    def exit(self) -> None:
        if self.panel:
            self.panel.exit()

    def cleanup(self) -> None:
        if self.panel:
            self.panel.close()

    def _install(self) -> None:
        with _errors_in_a_dialog():
            packages.ensure()
            self.enter()

    def _build(self) -> None:
        if self.panel or packages.missing():
            return
        module, _dot, name = self.panel_class.rpartition(".")
        self.logic = self.logic_class()
        self.panel = getattr(import_module(module), name)(self.logic, self.resourcePath(f"UI/{self.moduleName}.ui"))
        self.installButton.hide()
        self.layout.addWidget(self.panel.widget)


class ModuleTest(ScriptedLoadableModuleTest):
    def runTest(self, **options: Any) -> None:
        """Slicer's own would try to call every attribute with `test` in its name."""
        slicer.mrmlScene.Clear()
        self.test_demo()
        self.delayDisplay(_("Test passed"))
