"""Runs each scenario in the real application that SPINEMRI_SLICER names. It needs a display, such as Xvfb."""

import ast
import os
import subprocess
from pathlib import Path

import psutil
import pytest

HERE = Path(__file__).parent
MODULES = [HERE.parents[1] / name for name in ("SpineTextSeg", "SpineCanalMeasure", "KSegCord")]
SCENARIOS = [
    f"{path.stem}.{node.name}"
    for path in sorted((HERE / "scenarios").glob("*.py"))
    for node in ast.parse(path.read_text(encoding="utf-8")).body
    if isinstance(node, ast.FunctionDef) and node.name.startswith("scenario_")
]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenario(scenario, tmp_path):
    if not (slicer := os.environ.get("SPINEMRI_SLICER")):
        pytest.skip("SPINEMRI_SLICER does not name a Slicer application")
    # SPINEMRI_MODULES is for a built extension, and for others such as SlicerElastix.
    others = list(filter(None, os.environ.get("SPINEMRI_MODULES", "").split(os.pathsep)))
    built = any(Path(folder, "KSegCord.py").exists() for folder in others)
    command = [slicer, "--disable-settings", "--ignore-slicerrc", "--python-script", HERE / "runner.py"]
    command += ["--additional-module-paths", *others, *([] if built else MODULES)]
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "QT_"))}
    environment |= {"SCENARIO": scenario, "SCENARIO_FOLDER": str(tmp_path)}
    finished = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=400)

    outcome = path.read_text(encoding="utf-8") if (path := tmp_path / "outcome").exists() else finished.stderr[-3000:]
    if outcome.startswith("skipped: "):
        pytest.skip(outcome.removeprefix("skipped: "))
    if outcome != "passed":
        pytest.fail(outcome, pytrace=False)
    assert finished.returncode == 0, finished.stderr[-3000:]
    started_here = [item for item in psutil.process_iter(["cwd"]) if item.info["cwd"] == str(tmp_path)]
    assert not psutil.wait_procs(started_here, timeout=10)[1]
