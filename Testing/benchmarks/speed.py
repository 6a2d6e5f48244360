"""Times each command as a whole process, beside the peer in the same run. On Linux or macOS:

python Testing/benchmarks/speed.py DATA PEER_BASELINE_SCRIPT
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from timeit import repeat

import SimpleITK as sitk

from spinemri.geometry import Plane
from spinemri.networks.runner import Models
from spinemri.sagittal.cascade import find_discs
from spinemri.study.reader import read_study

RUNS = 3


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


def main(data, peer_script, scratch):
    peer = float(subprocess.check_output([sys.executable, peer_script, "280", "280", "60"]).split()[-1])
    ge, neck = data / "studies/ge", data / "sct-cord/11_t2.nii.gz"
    large = [enlarged(ge / name, 900, scratch / f"{name}.nii.gz") for name in ("SagT2frFSES", "AxT2frFSES")]
    cases = {
        "`analyze`, `studies/hitachi`": ["analyze", data / "studies/hitachi"],
        "`analyze`, `studies/ge`": ["analyze", ge],
        "`analyze`, `studies/ge` at 900 pixels": ["analyze", *large],
        "`segment`, `studies/ge`": ["segment", ge],
        "`segment`, 3D T2 at 1 mm": ["segment", data / "cord-extra/lumbar_t2.nii.gz"],
        "`discs`, `studies/ge`": ["discs", ge],
        "`analyze --dicom`, `studies/ge`": ["analyze", ge, "--dicom"],
        "`canal`, `studies/hitachi`": ["canal", data / "studies/hitachi"],
        "`cord`, an `sct-cord` volume": ["cord", neck],
        "`cord`, the same padded to 384 x 220 x 52": ["cord", padded(neck, (220, 384, 52), scratch / "neck.nii.gz")],
        "`cord`, `lumbar_t2`, with levels": ["cord", data / "cord-extra/lumbar_t2.nii.gz"],
        "`demo`": ["demo"],
    }
    print(f"P = {peer:.0f} s\n\n| Work | Seconds | Against the peer | Peak MB |\n|---|---|---|---|")
    for title, arguments in cases.items():
        command = [sys.executable, "-m", "spinemri", *arguments, "-o", scratch / "out", "--overwrite"]
        seconds, megabytes = zip(*(timed(command) for _ in range(RUNS)), strict=True)
        print(
            f"| {title} | {median(seconds):.1f} | P / {peer / median(seconds):.0f} | {max(megabytes):.0f} |", flush=True
        )

    models, image = Models(), read_study([ge / "SagT2frFSES"]).series[0].main_stack.volume().viewed(Plane.SAGITTAL)
    for title, volume in (("the mid-sagittal slice", image.slice(6)), ("the whole stack", image)):
        seconds = median(repeat(lambda volume=volume: find_discs(volume, models), number=1, repeat=9))
        print(f"| The cascade alone, warm, on {title} of `studies/ge` | {seconds:.2f} | P / {peer / seconds:.0f} | |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), sys.argv[2], Path(folder))
