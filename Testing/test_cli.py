import json
import subprocess
import sys

import numpy as np
import pytest
from scipy import ndimage

from spinemri.cli import main
from spinemri.geometry import Grid, Volume

from support.files import T1, T2, dicom_series, save, truncate, write_volume
from support.geometry import thickened

NAME = "Doe_Jane"


def like(volume, voxels, folder):
    return write_volume(Volume(voxels.astype(np.float32), volume.grid), folder / f"{NAME}.nii.gz")


def blobs(shape):
    return np.abs(ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), 5))


def hounsfield(volume):
    return np.select([volume.voxels < 40, volume.voxels < 200, volume.voxels < 330], [-1000, 40, 180], -100)


def saved(datasets, folder):
    return save(datasets, folder / NAME)[0].parent


BAD_INPUTS = {
    "does not exist": lambda sagittal, axial, folder: folder / NAME,
    "no DICOM images": lambda sagittal, axial, folder: folder,
    "blank": lambda sagittal, axial, folder: like(sagittal, 0 * sagittal.voxels, folder),
    "no lumbar spine": lambda sagittal, axial, folder: like(sagittal, blobs(sagittal.grid.shape), folder),
    "no spinal canal": lambda sagittal, axial, folder: like(axial, blobs(axial.grid.shape), folder),
    "back to front": lambda sagittal, axial, folder: like(sagittal, sagittal.voxels[..., ::-1], folder),
    "upside down": lambda sagittal, axial, folder: like(sagittal, sagittal.voxels[:, ::-1], folder),
    "looks like CT": lambda sagittal, axial, folder: like(sagittal, hounsfield(sagittal), folder),
    "are CT": lambda sagittal, axial, folder: saved(dicom_series([sagittal], 1, Modality="CT"), folder),
    "only localisers": lambda sagittal, axial, folder: saved(dicom_series([sagittal, axial], 1), folder),
    "truncated or not an image": lambda sagittal, axial, folder: truncate(
        write_volume(sagittal, folder / "a.mha"), 0.6
    ),
    "damaged, truncated": lambda sagittal, axial, folder: truncate(save(dicom_series([sagittal], 1), folder)[0], 0.6),
    "field of view": lambda sagittal, axial, folder: write_volume(
        Volume(sagittal.voxels, Grid.from_steps(sagittal.grid.shape, sagittal.grid.steps / 1000)), folder / "a.nrrd"
    ),
}


@pytest.mark.parametrize("cause", BAD_INPUTS)
def test_bad_input_gets_exit_2_one_line_and_no_folder(tmp_path, capfd, sagittal, axials, cause):
    (tmp_path / "in").mkdir()
    path = BAD_INPUTS[cause](sagittal, axials[0], tmp_path / "in")
    assert main(["analyze", str(path), "-o", str(tmp_path / "out")]) == 2
    output = capfd.readouterr()
    (line,) = output.err.splitlines()
    assert cause in line
    assert NAME not in line
    assert (output.out, [path.name for path in tmp_path.iterdir()]) == ("", ["in"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--contrast", "T3"], "unknown contrast"),
        (["--contrast", "9=T1"], "no series 9"),
        (["--plane", "x=axial"], "N=VALUE"),
        (["--axial", "1"], "series 1 is sagittal"),
    ],
)
def test_bad_options_name_the_cause(tmp_path, capsys, sagittal, options, cause):
    path = write_volume(sagittal, tmp_path / "scan.nrrd")
    assert main(["analyze", str(path), "-o", str(tmp_path / "out"), *options]) == 2
    assert cause in capsys.readouterr().err


def test_a_partly_damaged_study_gives_a_result_with_reasons_and_no_name(tmp_path, capfd, sagittal, axials):
    tags = {"SeriesDescription": f"{NAME} spine"}
    save(dicom_series([thickened(sagittal, 7)], 2, **T2, **tags), tmp_path / NAME)[2].unlink()
    truncate(save(dicom_series([thickened(axials[1], 3)], 3, **T1, **tags), tmp_path / NAME)[1], 0.5)
    out = tmp_path / f"{NAME}-out"
    assert main(["analyze", str(tmp_path / NAME), "-o", str(out)]) == 0
    review = json.loads((out / "result.json").read_text())["review"]
    assert review[:2] == ["1 file is damaged or unreadable and left out", "series 2: 1 slice is missing or damaged"]
    printed = "".join(capfd.readouterr())
    assert "Series 2: sagittal T2 (by sequence tags), 6 slices, used for levels" in printed
    assert all(reason in printed for reason in review)
    texts = [printed.encode(), *(path.read_bytes() for path in out.iterdir() if path.suffix in (".json", ".csv"))]
    assert not any(b"Doe" in text for text in texts)


def test_the_demo_runs_without_torch_and_the_package_imports_nothing_heavy(tmp_path):
    script = f"""
import sys, spinemri.cli
assert "numpy" not in sys.modules
assert spinemri.cli.main(["demo", "-o", {str(tmp_path / "out")!r}]) == 0
assert "torch" not in sys.modules
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert process.stdout.splitlines()[-1].endswith("overview.png")
    assert process.stderr == ""
