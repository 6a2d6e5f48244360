import errno
import json

import cv2
import numpy as np
import pytest

from spinemri.anatomy import DISCS, VERTEBRAE
from spinemri.errors import InputError
from spinemri.networks.runner import MODEL_NAMES
from spinemri.results import folder as folder_module
from spinemri.results.folder import write_folder
from spinemri.study.volume_file import read_volume

from support.files import read_table
from support.geometry import assert_same_volume

CANAL_HEADER = "level sac_area_mm2 sac_ap_mm ap_diameter_mm left_foramen_mm right_foramen_mm herniation_ratio"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_documented_files_and_columns(demo_result, demo_folder):
    summary = json.loads((demo_folder / "result.json").read_text())
    levels = [f"canal-{level}.{suffix}" for level in DISCS[-3:] for suffix in ("seg.nrrd", "mrk.json")]
    tables, pages = ["findings.csv", "discs.csv", "canal.csv", "sac.csv"], ["report.html", "summary.txt"]
    pictures = ["overview.png", "thumbnail.jpg"]
    outlines = ["spine.seg.nrrd", "discs.seg.nrrd", "findings.seg.nrrd"]
    assert set(summary["files"]) == {*outlines, *tables, *pages, *pictures, *levels}
    assert set(contents(demo_folder)) == {"result.json", *summary["files"]}
    assert (summary["format_version"], set(summary["models"])) == (1, set(MODEL_NAMES))
    assert summary["notice"].startswith("Synthetic")
    assert list(read_table(demo_folder / "canal.csv")[0])[:9] == [*CANAL_HEADER.split(), "herniation", "review"]
    assert cv2.imread(demo_folder / "overview.png").std() > 20
    assert_same_volume(read_volume(demo_folder / "spine.seg.nrrd"), demo_result.segmentations["spine"].labels)


def test_every_level_has_its_findings_with_a_probability(demo_result, demo_folder):
    rows = read_table(demo_folder / "findings.csv")
    for level in demo_result.segmentations["spine"].segments.keys() - {"Spinal canal"}:
        expected = ["degeneration"] if level in VERTEBRAE else ["bulge", "protrusion", "extrusion", "schmorl"]
        assert [row["finding"] for row in rows if row["level"] == level] == expected
    assert np.all(np.abs([float(row["probability"]) - 0.5 for row in rows]) <= 0.5)


def test_what_was_not_measured_is_empty_with_its_reason(demo_result, demo_folder):
    row = read_table(demo_folder / "canal.csv")[0]
    assert (row["level"], row["sac_area_mm2"], row["review"]) == ("L1-L2", "", "not covered by the axial series")


def test_a_result_is_replaced_only_when_asked(demo_result, tmp_path):
    write_folder(demo_result, tmp_path)
    (tmp_path / "canal.csv").write_text("corrected")
    with pytest.raises(InputError, match="--overwrite"):
        write_folder(demo_result, tmp_path)
    assert (tmp_path / "canal.csv").read_text() == "corrected"
    write_folder(demo_result, tmp_path, overwrite=True)
    assert (tmp_path / "canal.csv").read_text().startswith("level")


def test_a_users_own_files_are_never_replaced(demo_result, tmp_path):
    write_folder(demo_result, tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="not a SpineMRI result"):
        write_folder(demo_result, tmp_path, overwrite=True)
    assert contents(tmp_path) == before


def test_a_full_disk_leaves_the_old_result_and_nothing_else(demo_result, tmp_path, monkeypatch):
    write_folder(demo_result, tmp_path / "old")
    before = contents(tmp_path / "old")

    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(folder_module, "draw_pictures", fail)
    for name in ("old", "new"):
        with pytest.raises(InputError, match="No space left"):
            write_folder(demo_result, tmp_path / name, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["old"]
    assert contents(tmp_path / "old") == before
