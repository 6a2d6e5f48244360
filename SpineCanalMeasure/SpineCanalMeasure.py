"""Measures the spinal canal at each disc."""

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


class SpineCanalMeasure(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        help_text = _(
            "Measures the thecal sac, the AP diameter and the foraminal gaps on the axial slice through each disc. "
            "Load a study and press Apply. Click a row to go there. Drag a landmark or edit an outline, and the "
            "numbers follow."
        )
        describe(parent, "SpineCanalMeasure", help_text)


class SpineCanalMeasureLogic(ModuleLogic):
    methods = ("canal",)


class SpineCanalMeasureWidget(ModuleWidget):
    logic_class, panel_class = SpineCanalMeasureLogic, "spinemri.gui.canal_panel.CanalPanel"


class SpineCanalMeasureTest(ModuleTest):
    def test_demo(self) -> None:
        logic = SpineCanalMeasureLogic()
        case = logic.apply(logic.load_demo())

        def gap() -> Any:
            return next(row["left_foramen_mm"] for row in case.result.tables["canal"].rows if row["level"] == "L4-L5")

        assert 2 < gap() < 12
        points = case.node("canal-L4-L5", "landmarks")
        assert points
        top, bottom = (points.GetControlPointIndexByLabel(label) for label in ("T_L", "B_L"))
        points.SetNthControlPointPosition(bottom, points.GetNthControlPointPosition(top))
        assert gap() < 0.01
