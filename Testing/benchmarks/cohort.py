"""A batch's speed and memory by its size, and the time to list a large cohort. On Linux or macOS:

python Testing/benchmarks/cohort.py DATA [SIZE...]
"""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from spinemri.cohort.discovery import find_studies

SIZES, LISTED = (20, 200), 40_000


def batch(root, output):
    """Seconds, and the peak megabytes of the command and its workers together."""
    start, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "spinemri", "batch", root, "-o", output]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(part.memory_info().rss for part in (process, *process.children())))
        time.sleep(0.1)
    return time.perf_counter() - start, peak / 1e6


def main(data, sizes, scratch):
    studies, root = sorted((data / "studies").resolve().glob("*/")), scratch / "in"
    print("| Studies | Seconds for each | Peak MB |\n|---|---|---|")
    for size in sizes:
        root.mkdir()
        for number in range(size):
            (root / str(number)).symlink_to(studies[number % len(studies)])
        seconds, megabytes = batch(root, scratch / str(size))
        assert len(list(scratch.glob(f"{size}/study-*"))) == size
        print(f"| {size} | {seconds / size:.2f} | {megabytes:.0f} |", flush=True)
        shutil.rmtree(root)

    image = next(path for path in sorted(studies[0].rglob("*")) if path.is_file())
    for number in range(LISTED):
        (root / str(number)).mkdir(parents=True)
        (root / str(number) / "image").symlink_to(image)
    start = time.perf_counter()
    count = len(find_studies(root, scratch / "out"))
    print(f"\nListing {count} studies of one DICOM file each: {time.perf_counter() - start:.0f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), list(map(int, sys.argv[2:])) or SIZES, Path(folder))
