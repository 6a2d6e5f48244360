"""The manual's examples run, and its links and options exist. Slicer's console example is a scenario in gui/."""

import re
import shlex

import pytest

from spinemri import cli

from support.docs import PAGES, ROOT, blocks, make_example_paths

PYTHON = [
    pytest.param(code, id=page.name)
    for page in PAGES
    for code in blocks(page, "python")
    if "dask_jobqueue" not in code and "Logic" not in code
]


@pytest.fixture
def in_example_folder(tmp_path, monkeypatch):
    make_example_paths(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("code", PYTHON)
def test_a_python_example_runs(code, in_example_folder, capsys):
    exec(code, {})
    assert capsys.readouterr().out


def test_the_readmes_commands_run(in_example_folder):
    commands = re.findall(r"^\.venv/bin/spinemri (.*)", (ROOT / "README.md").read_text(encoding="utf-8"), re.M)
    assert [cli.main(shlex.split(command, comments=True)) for command in commands] == [0, 0, 0]
    assert len(list(in_example_folder.rglob("report.html"))) == 3


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_manual_and_the_commands_have_the_same_options(capsys):
    for command in ("analyze", "batch", "norms", "train", "evaluate"):
        with pytest.raises(SystemExit):
            cli.main([command, "--help"])
    known = set(re.findall(r"--[a-z][a-z-]+", capsys.readouterr().out)) - {"--help", "--output"}
    described = {
        option for page in PAGES for option in re.findall(r"(?<![-\w])--[a-z][a-z-]+", page.read_text("utf-8"))
    }
    assert known <= described
    assert {option for page in PAGES for option in re.findall(r"`(--[a-z-]+)", page.read_text("utf-8"))} <= known
