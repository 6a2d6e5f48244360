"""What there is one of in a running Slicer: the workspace and the settings."""

import tempfile
from functools import cache
from pathlib import Path

import slicer
from slicer.i18n import tr as _

from spinemri.canal.norms import Norms
from spinemri.errors import InputError
from spinemri.gui.widgets import later
from spinemri.scene.case import Host
from spinemri.scene.run import Engine
from spinemri.scene.terminology import write_terminology
from spinemri.scene.workspace import Workspace
from spinemri.worker import Worker

MODELS, NORMS = "SpineMRI/ModelsFolder", "SpineMRI/NormsFile"


@cache
def workspace() -> Workspace:
    with tempfile.TemporaryDirectory() as folder:
        write_terminology(path := Path(folder, "SpineMRI.term.json"))
        slicer.modules.terminologies.logic().LoadTerminologyFromFile(str(path))
    made = Workspace(slicer.mrmlScene, Worker(), Host(later, slicer.util.RenderBlocker))
    slicer.app.connect("aboutToQuit()", made.close)
    slicer.app.connect("aboutToQuit()", made.worker.close)
    return made


def reopen() -> None:
    """Brings the cases of a loaded scene to life."""
    known = list(workspace().cases)
    workspace().reopen()
    for case in workspace().cases:
        if case not in known and setting(NORMS) and Path(setting(NORMS)).is_file():
            case.set_norms(norms())


def setting(key: str) -> str:
    return str(slicer.util.settingsValue(key, ""))


def engine() -> Engine:
    return Engine(setting(MODELS) or None)


def norms() -> Norms | None:
    try:
        return Norms.read(Path(path)) if (path := setting(NORMS)) else None
    except InputError as error:
        raise InputError(_("{cause}, or clear it in SpineCanalMeasure").format(cause=error)) from error
