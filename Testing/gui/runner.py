"""Inside Slicer: runs one scenario, which fails too if it leaves an error or a warning in the log."""

import importlib
import os
import sys
import traceback
from pathlib import Path

import slicer

sys.path[:0] = [str(Path(__file__).parent), str(Path(__file__).parents[1])]
import driver

folder, log = Path(os.environ["SCENARIO_FOLDER"]), slicer.app.errorLogModel()
try:
    slicer.util.mainWindow().resize(1600, 1000)
    driver.settle()
    first, agreeing = log.logEntryCount(), driver.agree_to_everything()
    file, name = os.environ["SCENARIO"].split(".")
    getattr(importlib.import_module(f"scenarios.{file}"), name)(folder)
    driver.settle()
    outcome = "\n".join(["logged:", *problems]) if (problems := driver.logged_problems(first)) else "passed"
except driver.Skipped as reason:
    outcome = f"skipped: {reason}"
except BaseException:
    outcome = "\n".join([traceback.format_exc(), *driver.logged_problems(0)])
    driver.screenshot(folder / "failure.png")
(folder / "outcome").write_text(outcome, encoding="utf-8")
slicer.util.exit()
