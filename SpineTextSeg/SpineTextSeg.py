"""Names and outlines vertebrae and discs, and suggests findings."""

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


class SpineTextSeg(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        help_text = _(
            "Names and outlines the vertebrae and discs of a sagittal lumbar MRI, measures the discs, and suggests "
            "findings. Load a study and press Apply. Edit an outline or shift the numbering, and every table follows."
        )
        describe(parent, "SpineTextSeg", help_text)


class SpineTextSegLogic(ModuleLogic):
    methods = ("segment", "discs")


class SpineTextSegWidget(ModuleWidget):
    logic_class, panel_class = SpineTextSegLogic, "spinemri.gui.spine_panel.SpinePanel"


class SpineTextSegTest(ModuleTest):
    def test_demo(self) -> None:
        logic = SpineTextSegLogic()
        case = logic.apply(logic.load_demo())
        names = set(case.result.segmentations["spine"].segments)
        assert names >= {"L1", "L5", "L5-S1", "S1"}
        case.renumber(-1)
        node = case.node("spine")
        assert node
        assert not node.GetSegmentation().GetSegmentIdBySegmentName("S1")
        assert case.result.tables["discs"].rows[-1]["level"] == "L4-L5"
