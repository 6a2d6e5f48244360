"""A child process that keeps the models loaded and analyses one study at a time. A crash or a hang costs one study.

Jobs and replies are lines of JSON. The child is started by this file's path, and ends when its input closes.
"""

import json
import os
import queue
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, Any

Job = dict[str, Any]  # parts, inputs, dicom_folders, output, models, device, and options for `api.run`.
Reply = dict[str, Any]  # Empty on success; else `cause`, and `fatal` if every other study would fail as well.
_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
)


class Worker:
    """Starts its process when it is needed, and again after one has died."""

    def __init__(self, threads: int | None = None) -> None:
        self._environment = os.environ | (dict.fromkeys(_THREAD_LIMITS, str(threads)) if threads else {})
        self._process: subprocess.Popen[bytes] | None = None
        self._replies: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()

    def run(self, job: Job, timeout: float) -> Reply:
        process = self._process if self._process and self._process.poll() is None else self._start()
        assert process.stdin
        try:
            with suppress(OSError):  # Its death is reported below.
                process.stdin.write(json.dumps(job).encode() + b"\n")
                process.stdin.flush()
            if line := self._replies.get(timeout=timeout):
                return dict(json.loads(line))
            cause = "the analysis crashed, or ran out of memory"
        except queue.Empty:
            cause = f"the analysis was stopped after {timeout:g} s"
        self.close()
        return {"cause": cause}

    def close(self) -> None:
        process, self._process = self._process, None
        if process and process.stdin:
            process.kill()
            with suppress(OSError):
                process.stdin.close()
            process.wait()

    def _start(self) -> subprocess.Popen[bytes]:
        # Its errors are dropped, since the libraries under ITK quote paths. Ctrl-C is its parent's to handle.
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=self._environment,
            start_new_session=True,
        )
        self._replies = queue.SimpleQueue()
        threading.Thread(target=_relay, args=(self._process.stdout, self._replies), daemon=True).start()
        return self._process


def _relay(stream: IO[bytes], lines: queue.SimpleQueue[bytes | None]) -> None:
    with stream:
        for line in stream:
            lines.put(line)
    lines.put(None)


def _serve() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # A library that prints cannot break the protocol.
    import spinemri.api  # noqa: F401  # On Windows, loading numpy hangs while another thread waits on the input.

    jobs: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()

    def listen() -> None:
        _relay(sys.stdin.buffer, jobs)
        os._exit(0)  # Even in mid-study: the parent is gone.

    threading.Thread(target=listen, daemon=True).start()
    for line in iter(jobs.get, None):
        print(json.dumps(_analyse(json.loads(line))), file=replies, flush=True)


@cache
def _models(folder: str | None, device: str) -> Any:
    from spinemri.networks.runner import Models

    return Models(folder, device)


def _analyse(job: Job) -> Reply:
    from spinemri import api
    from spinemri.analysis.parts import Parts
    from spinemri.errors import InputError, WriteError
    from spinemri.study.reader import is_dicom

    try:
        files = [path for folder in job["dicom_folders"] for path in sorted(Path(folder).iterdir())]
        inputs = job["inputs"] + [path for path in files if path.name[0] != "." and path.is_file() and is_dicom(path)]
        options = job["options"] | {"models": _models(job["models"], job["device"])}
        api.run(Parts(job["parts"]), inputs, job["output"], options)
    except InputError as error:
        return {"cause": str(error), "fatal": isinstance(error, WriteError)}
    except Exception as error:  # Its text may quote a path.
        return {"cause": f"the analysis failed with {type(error).__name__}: run this study alone for the details"}
    return {}


if __name__ == "__main__":
    if (package_home := str(Path(__file__).parents[1])) not in sys.path:
        sys.path.insert(0, package_home)
    _serve()
