"""With real worker processes, real signals and a real Dask cluster."""

import os
import shutil
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest
from distributed import LocalCluster
from filelock import FileLock

from spinemri import api
from spinemri.cli import main
from spinemri.cohort.batch import read_settings
from spinemri.networks.runner import SHIPPED_MODELS
from spinemri.worker import Worker

from support.files import T1, T2, dicom_series, read_table, save, truncate, write_volume

posix_only = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals and pipes")
HOSTILE = "=1+1;<img src=x>"


@pytest.fixture
def scans(tmp_path, sagittal):
    first = write_volume(sagittal, tmp_path / "in/0.nrrd")
    for number in range(1, 8):
        shutil.copy(first, first.with_stem(str(number)))
    return first.parent


def statuses(output):
    return {row["source"]: row["status"] for row in read_table(output / "cohort.csv")}


def finished(output):
    return {path: path.stat().st_mtime_ns for path in output.glob("study-*/result.json")}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def start_batch(*arguments):
    command = [sys.executable, "-m", "spinemri", "batch", *arguments, "--methods", "segment"]
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A shell's background job ignores it.
    return psutil.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, preexec_fn=hear_ctrl_c)


@posix_only
def test_a_mixed_cohort(tmp_path, sagittal, axials, demo_result, capfd):
    root, output = tmp_path / "in", tmp_path / "in/out"
    save(dicom_series([sagittal], 2, **T2) + dicom_series(axials, 3, **T1), root / "Doe")
    write_volume(sagittal, root / HOSTILE / "t2.nrrd")
    truncate(write_volume(sagittal, root / "cut.nrrd"), 0.5)
    truncate(save(dicom_series([sagittal], 1), root / "unreadable")[0], 0.001)
    assert main(["batch", str(root), "-o", str(output)]) == 0
    assert statuses(output) == {f"'{HOSTILE}": "ok", "Doe": "ok", "cut.nrrd": "failed", "unreadable": "failed"}
    rows = {(row["source"], row["level"]): row for row in read_table(output / "cohort.csv")}
    assert all("truncated" in rows[name, ""]["cause"] for name in ("cut.nrrd", "unreadable"))
    level = rows["Doe", "L4-L5"]
    assert float(level["sac_area_mm2"]) == pytest.approx(demo_result.tables["canal"].rows[3]["sac_area_mm2"], rel=0.01)
    assert 5 < float(level["disc_middle_height_mm"]) < 16
    assert 0 < float(level["bulge_probability"]) < 1
    index = (output / "index.html").read_text(encoding="utf-8")
    assert f'src="{level["folder"]}/thumbnail.jpg"' in index
    assert HOSTILE not in index
    assert "Doe" not in "".join([*capfd.readouterr(), *(str(path.relative_to(root)) for path in output.rglob("*"))])

    canal, before = output / level["folder"] / "canal.csv", finished(output)
    canal.write_text(canal.read_text().replace(level["sac_area_mm2"], "77.7"))
    write_volume(sagittal, root / "cut.nrrd")
    assert [item.status for item in api.batch(root, output)] == ["ok", "ok", "ok", "failed"]
    assert before.items() < finished(output).items()
    assert "77.7" in [row["sac_area_mm2"] for row in read_table(output / "cohort.csv")]


@posix_only
@pytest.mark.parametrize("stop", [signal.SIGINT, getattr(signal, "SIGKILL", None)])
def test_the_same_command_carries_on(scans, tmp_path, stop):
    output = tmp_path / "out"
    process = start_batch(scans, "-o", output, "--workers", "1")
    wait_for(lambda: len(finished(output)) >= 2)
    workers = process.children()
    process.send_signal(stop)
    assert b"Traceback" not in process.communicate()[1]
    wait_for(lambda: not any(worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE for worker in workers))
    before = finished(output)
    assert len(before) < 8
    api.batch(scans, output, "segment")
    assert before.items() < finished(output).items()
    assert list(statuses(output).values()) == ["ok"] * 8
    assert not list(output.glob(".spinemri-*"))


def test_a_crash_costs_one_study(scans, tmp_path):
    process = start_batch(scans, "-o", tmp_path / "out", "--workers", "1")
    wait_for(process.children)
    process.children()[0].kill()
    process.communicate()
    assert list(statuses(tmp_path / "out").values()) == ["failed"] + ["ok"] * 7
    assert "crashed" in read_table(tmp_path / "out/cohort.csv")[0]["cause"]


@posix_only
def test_a_worker_that_hangs_is_stopped_and_replaced(scans, tmp_path):
    os.mkfifo(tmp_path / "silent.nrrd")
    job = {"parts": 1, "dicom_folders": [], "output": None, "models": None, "device": "cpu", "options": {}}
    worker = Worker()
    assert worker.run(job | {"inputs": [str(tmp_path / "silent.nrrd")]}, 3) == {
        "cause": "the analysis was stopped after 3 s"
    }
    assert worker.run(job | {"inputs": [str(scans / "0.nrrd")]}, 120) == {}
    worker.close()


@posix_only
def test_a_full_disk_stops_the_batch_and_fails_no_study(scans, tmp_path):
    import resource

    command = [sys.executable, "-m", "spinemri", "batch", scans, "-o", tmp_path / "out", "--methods", "segment"]
    process = subprocess.run(
        command, capture_output=True, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))
    )
    assert (process.returncode, b"could not be written" in process.stderr) == (2, True)
    assert set(statuses(tmp_path / "out").values()) == {"pending"}


def test_a_cluster_outlives_a_killed_worker(scans, tmp_path):
    output = tmp_path / "out"
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        process = start_batch(scans, "-o", output, "--scheduler", cluster.scheduler_address)
        wait_for(lambda: finished(output))
        psutil.Process(cluster.workers[0].pid).kill()
        assert len(finished(output)) < 8
        process.communicate()
    assert list(statuses(output).values()) == ["ok"] * 8


def test_an_output_folder_that_is_not_this_batchs_is_refused(scans, tmp_path):
    output = tmp_path / "out"
    assert [item.status for item in api.batch([scans / "0.nrrd", scans / "gone"], output, "discs")] == ["ok", "failed"]
    with pytest.raises(api.InputError, match="differs in root, methods"):
        api.batch(scans, output)
    with pytest.raises(api.InputError, match="not a batch"):
        api.batch(scans, tmp_path)
    with FileLock(output / ".lock"), pytest.raises(api.InputError, match="another batch is writing"):
        api.batch([scans / "0.nrrd"], output, "discs")
    with pytest.raises(api.InputError, match="unknown method"):
        api.batch(scans, output, "brain")


def test_a_batch_with_a_sites_model_resumes_until_a_second_reader_joins_it(scans, tmp_path, capsys):
    shutil.copytree(SHIPPED_MODELS / "sagittal", (models := tmp_path / "models") / "sagittal")
    command = ["batch", str(scans), "-o", str(tmp_path / "out"), "--methods", "segment", "--models", str(models)]
    assert main(command) == main(command) == 0
    # The entries of a batch from 0.2.0, which must resume.
    assert list(read_settings(tmp_path / "out")["models"]) == [
        "sagittal",
        "axial",
        "sac",
        "saliency",
        "lower-discs",
        "upper-disc",
    ]
    shutil.copytree(SHIPPED_MODELS / "second-reader", models / "second-reader")
    assert main(command) == 2
    assert "differs in models" in capsys.readouterr().err
