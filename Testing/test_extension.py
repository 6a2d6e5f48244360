"""The extension's packaging, and what the Extensions Index asks of it."""

import ast
import json
import re
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).parents[1]
TOP = (ROOT / "CMakeLists.txt").read_text()
MODULES = re.findall(r"add_subdirectory\((\w+)\)", TOP)


def files_under(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path.as_posix() for path in paths if "__pycache__" not in path.parts}


def test_every_module_folder_is_built():
    assert sorted(MODULES) == sorted(path.parent.name for path in ROOT.glob("*/CMakeLists.txt"))
    assert len(MODULES) == 3


@pytest.mark.parametrize("name", MODULES)
def test_the_cmake_lists_equal_the_files_on_disk(name):
    call = re.search(r"slicerMacroBuildScriptedModule\((.*?)\)", (ROOT / name / "CMakeLists.txt").read_text(), re.S)[1]
    assert {word for word in call.split() if "." in word} == files_under(ROOT / name) - {"CMakeLists.txt"}


def test_the_whole_package_is_installed():
    [pattern] = re.findall(r"GLOB_RECURSE package_files .* (\S+)\)", TOP)
    assert pattern == "spinemri/*"
    assert re.findall(r'EXCLUDE REGEX "(.*)"', TOP) == ["__pycache__", "[.]py$"]


@pytest.mark.parametrize("name", MODULES)
def test_dropping_the_folder_on_slicer_finds_the_module(name):
    """It looks for a class named like the file with this very base, and runs every script beside it."""
    assert [path.name for path in (ROOT / name).glob("*.py")] == [f"{name}.py"]
    classes = {
        node.name: node
        for node in ast.parse((ROOT / name / f"{name}.py").read_text()).body
        if isinstance(node, ast.ClassDef)
    }
    assert list(map(ast.unparse, classes[name].bases)) == ["ScriptedLoadableModule"]
    assert classes.keys() == {name + suffix for suffix in ("", "Logic", "Widget", "Test")}
    assert not list(ROOT.glob("*.py"))


@pytest.mark.parametrize(
    ("name", "panel"), [("SpineTextSeg", "spine"), ("SpineCanalMeasure", "canal"), ("KSegCord", "cord")]
)
def test_each_widget_that_a_panel_uses_is_in_its_ui_file(name, panel):
    widgets = {item.get("name") for item in ElementTree.parse(ROOT / name / f"Resources/UI/{name}.ui").iter("widget")}
    used = set(re.findall(r"\bui\.(\w+)", (ROOT / f"spinemri/gui/{panel}_panel.py").read_text()))
    assert used
    assert used <= widgets


def test_slicer_installs_what_pip_would():
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert (ROOT / "spinemri/gui/requirements.txt").read_text().split() == wanted


def test_the_index_entry_agrees_with_the_cmake_file():
    name = re.search(r"project\((\w+)\)", TOP)[1]
    entry, homepage = json.loads((ROOT / f"{name}.json").read_text()), re.search(r'HOMEPAGE "(.*)"', TOP)[1]
    assert entry["build_dependencies"] == re.search(r"EXTENSION_DEPENDS (.*)\)", TOP)[1].split()
    assert entry["scm_url"] == f"{homepage}.git"
    for picture in re.findall(r'(?:ICONURL|SCREENSHOTURLS) "(.*)"', TOP):
        assert (ROOT / picture.removeprefix(f"{homepage}/")).is_file()
