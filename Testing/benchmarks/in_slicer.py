"""Inside Slicer, for speed.py: times the console and the panels, with the worker warm."""

import json
import os
import resource
import sys
import time
from pathlib import Path
from statistics import median

import numpy as np
import slicer

sys.path.insert(0, str(Path(__file__).parents[1] / "gui"))
import driver

RUNS = 3


def seconds_of(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def press_apply(panel):
    panel.common.applyButton.click()
    driver.wait_for(lambda: not panel.runs.running)
    assert panel.case, panel.common.messageLabel.text


def correction_seconds(case):
    """From the event until the table has changed, without drawing."""
    level = next(name for name in case.result.landmarks if name.startswith("canal-"))
    node, times = case.node(level, "landmarks"), {}

    def nudge():
        node.SetNthControlPointPosition(4, *np.add(node.GetNthControlPointPosition(4), (0, 0.2, 0)))

    def erase(part, name):
        array = slicer.util.arrayFromSegmentInternalBinaryLabelmap(case.node(part), name)
        array[tuple(np.argwhere(array == case.node(part).GetSegmentation().GetSegment(name).GetLabelValue())[0])] = 0
        case.node(part).InvokeEvent(slicer.vtkSegmentation.SourceRepresentationModified)
        return seconds_of(case.read_edits)

    times["A dragged landmark"] = median(seconds_of(nudge) for _ in range(21))
    times["An edited sac"] = median(erase(level, "Thecal sac") for _ in range(5))
    times["An edited vertebra"] = median(erase("spine", "L4") for _ in range(5))
    times["Renumbering"] = median(seconds_of(lambda shift=shift: case.renumber(shift)) for shift in (-1, 1, -1))
    return times


def main(plan):
    slicer.util.mainWindow().resize(1600, 1000)
    report = {"runs": [], "corrections": {}}
    for module, inputs in plan["runs"]:
        slicer.mrmlScene.Clear()
        panel = driver.panel_of(module)
        logic, times = panel.logic, {"console": [], "panel": []}
        logic.load(inputs)
        logic.apply()
        for _ in range(RUNS):
            for interface, action in (("console", logic.apply), ("panel", lambda panel=panel: press_apply(panel))):
                logic.workspace.remove(logic.case())
                driver.settle(0.5)
                times[interface].append(seconds_of(action))
                driver.settle(0.5)
        report["runs"].append([median(values) for values in times.values()])

    slicer.mrmlScene.Clear()
    driver.panel_of("SpineTextSeg").logic.load(plan["study"])
    press_apply(driver.panel_of("SpineTextSeg"))
    panel = driver.panel_of("SpineCanalMeasure")
    times = report["corrections"]
    times["Apply in SpineCanalMeasure after SpineTextSeg"] = seconds_of(lambda: press_apply(panel))
    times |= correction_seconds(panel.case)
    report["megabytes"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )
    return report


path = Path(os.environ["BENCHMARK_FILE"])
path.write_text(json.dumps(main(json.loads(path.read_text()))))
