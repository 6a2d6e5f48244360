"""Times each method through each interface, beside the peer in the same run. On Linux or macOS:

python Testing/benchmarks/speed.py DATA PEER_BASELINE_SCRIPT

The console and the panels are timed where SPINEMRI_SLICER names the application.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median
from timeit import repeat

import SimpleITK as sitk

from spinemri import api
from spinemri.demo import demo_files
from spinemri.geometry import Plane
from spinemri.sagittal.cascade import find_discs
from spinemri.study.reader import read_study

RUNS = 3
MODULES = {"segment": "SpineTextSeg", "canal": "SpineCanalMeasure", "cord": "KSegCord"}


def timed(command):
    """Seconds and peak megabytes."""
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def padded(source, size, path):
    """The same scan in a larger field of view."""
    image = sitk.ReadImage(source)
    extra = [max(want - have, 0) // 2 for want, have in zip(size, image.GetSize(), strict=True)]
    sitk.WriteImage(sitk.ConstantPad(image, extra, extra), path)
    return path


def enlarged(folder, side, path):
    """A DICOM series on a finer matrix."""
    image = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))
    scale = image.GetWidth() / side
    spacing = [image.GetSpacing()[0] * scale, image.GetSpacing()[1] * scale, image.GetSpacing()[2]]
    pose = {"outputOrigin": image.GetOrigin(), "outputSpacing": spacing, "outputDirection": image.GetDirection()}
    sitk.WriteImage(sitk.Resample(image, [side, side, image.GetDepth()], **pose), path)
    return path


def work_list(data, scratch):
    """Title, command and inputs."""
    ge, hitachi, neck = data / "studies/ge", data / "studies/hitachi", data / "sct-cord/11_t2.nii.gz"
    lumbar = data / "cord-extra/lumbar_t2.nii.gz"

    def ge_at(side):
        return [enlarged(ge / name, side, scratch / f"{name}-{side}.nii.gz") for name in ("SagT2frFSES", "AxT2frFSES")]

    tenfold = ge_at(1620)
    return [
        ("one slice", "segment", demo_files()[:1]),
        ("`ge`", "segment", [ge]),
        ("`hitachi`", "segment", [hitachi]),
        ("3D at 1 mm", "segment", [lumbar]),
        ("`ge` with ten times the pixels", "segment", tenfold),
        ("`ge`", "discs", [ge]),
        ("`ge`", "canal", [ge]),
        ("`hitachi`", "canal", [hitachi]),
        ("`ge` with ten times the pixels", "canal", tenfold),
        ("an `sct-cord` volume", "cord", [neck]),
        ("the same padded to 384 x 220 x 52", "cord", [padded(neck, (220, 384, 52), scratch / "neck.nii.gz")]),
        ("3D at 1 mm, with levels", "cord", [lumbar]),
        ("`ge`", "analyze", [ge]),
        ("`hitachi`", "analyze", [hitachi]),
        ("3D at 1 mm", "analyze", [lumbar]),
        ("`ge` at 900 pixels", "analyze", ge_at(900)),
        ("`ge` with ten times the pixels", "analyze", tenfold),
    ]


def in_slicer(work, study, scratch):
    if not (slicer := os.environ.get("SPINEMRI_SLICER")):
        return None
    runs = [(MODULES[command], list(map(str, inputs))) for _, command, inputs in work if command in MODULES]
    (file := scratch / "slicer.json").write_text(json.dumps({"runs": runs, "study": str(study)}))
    command = [slicer, "--no-splash", "--testing", "--python-script", Path(__file__).with_name("in_slicer.py")]
    command += ["--additional-module-paths", *(Path(__file__).parents[2] / name for name in MODULES.values())]
    subprocess.run(command, env=os.environ | {"BENCHMARK_FILE": str(file)}, check=True, capture_output=True)
    return json.loads(file.read_text())


def main(data, peer_script, scratch):
    peer = float(subprocess.check_output([sys.executable, peer_script, "280", "280", "60"]).split()[-1])

    def shown(seconds):
        return f"{seconds:.1f} s, P / {peer / seconds:.0f}" if seconds else ""

    def cold(*arguments):
        command = [sys.executable, "-m", "spinemri", *arguments, "-o", scratch / "out", "--overwrite"]
        seconds, megabytes = zip(*(timed(command) for _ in range(RUNS)), strict=True)
        return f"{shown(median(seconds))} | {max(megabytes):.0f}"

    work, ge = work_list(data, scratch), data / "studies/ge"
    # A child's peak memory starts from its parent's, so the commands go first.
    commands = [cold(command, *inputs) for _, command, inputs in work]
    with_dicom = cold("analyze", ge, "--dicom")
    slicer, models = in_slicer(work, data / "studies/hitachi", scratch), api.Models()
    print(f"P = {peer:.0f} s\n\n| Work | Command | Its peak MB | Python | Slicer console | Panel |\n{'|---' * 6}|")
    for (title, command, inputs), times in zip(work, commands, strict=True):
        python = median(repeat(partial(getattr(api, command), inputs, models=models), number=1, repeat=RUNS))
        console, panel = slicer["runs"].pop(0) if slicer and command in MODULES else (None, None)
        print(f"| `{command}`, {title} | {times} | {shown(python)} | {shown(console)} | {shown(panel)} |", flush=True)
    print(f"| `analyze --dicom`, `ge` | {with_dicom} | | | |\n\n| Work | Milliseconds |\n|---|---|")

    image = read_study([ge / "SagT2frFSES"]).series[0].main_stack.volume().viewed(Plane.SAGITTAL)
    for title, volume in (("the mid-sagittal slice", image.slice(6)), ("the whole stack", image)):
        seconds = median(repeat(partial(find_discs, volume, models), number=1, repeat=9))
        print(f"| The cascade alone, on {title} of `ge` | {1000 * seconds:.0f} |")
    if slicer:
        for title, seconds in slicer["corrections"].items():
            print(f"| {title}, `hitachi` | {1000 * seconds:.0f} |")
        print(f"\nSlicer's own peak memory: {slicer['megabytes']:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), sys.argv[2], Path(folder))
