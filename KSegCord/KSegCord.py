"""Outlines the spinal cord and CSF."""

import sys
from pathlib import Path
from typing import Any

from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

# Installed, the package lies beside this file. In a checkout it lies beside this file's folder.
if ((CHECKOUT := Path(__file__).resolve().parents[1]) / "spinemri").is_dir():
    sys.path.insert(0, str(CHECKOUT))

from spinemri.gui.logic import ModuleLogic
from spinemri.gui.module import ModuleTest, ModuleWidget, describe


class KSegCord(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        help_text = _(
            "Outlines the cord and CSF on T2, finds the conus, and measures along them. Load a study and press Apply. "
            "If the search goes astray, drag the centreline into the canal and run from it."
        )
        describe(parent, "KSegCord", help_text)


class KSegCordLogic(ModuleLogic):
    methods = ("cord",)


class KSegCordWidget(ModuleWidget):
    logic_class, panel_class = KSegCordLogic, "spinemri.gui.cord_panel.CordPanel"


class KSegCordTest(ModuleTest):
    def test_demo(self) -> None:
        """The demo study has one sagittal slice, which is too few for the cord."""
        logic = KSegCordLogic()
        from spinemri.demo.cord_phantom import CORD_AREA_MM2, cord_phantom
        from spinemri.scene.volumes import add_volume

        case = logic.apply([add_volume(logic.workspace.scene, cord_phantom(degrees=15), "Cord phantom")])
        rows = case.result.tables["cord"].rows
        assert abs(float(rows[len(rows) // 2]["cord_area_mm2"] or 0) / CORD_AREA_MM2 - 1) < 0.15
