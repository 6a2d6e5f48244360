"""A child process that keeps the models loaded and analyses one study at a time. A crash or a hang costs one study.

Jobs and replies are lines of JSON. The child is started by this file's path, and ends when its input closes.
"""

import json
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

# A batch's has parts, inputs, dicom_folders, output, models, device, and options for `api.run`. A scene's has models,
# device, and `exchange`: a file that holds the arguments, and then the result. With neither, it only loads models.
Job = dict[str, Any]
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
        self.send(job)
        if (reply := self.receive(timeout)) is not None:
            return reply
        self.close()
        return {"cause": f"the analysis was stopped after {timeout:g} s"}

    def send(self, job: Job) -> None:
        process = self._process if self._process and self._process.poll() is None else self._start()
        assert process.stdin
        with suppress(OSError):  # `receive` reports its death.
            process.stdin.write(json.dumps(job).encode() + b"\n")
            process.stdin.flush()

    def receive(self, timeout: float) -> Reply | None:
        """None if nothing came in time. Before its reply, a scene's job announces each method as `starting`."""
        try:
            if line := self._replies.get(timeout=timeout):
                return dict(json.loads(line))
        except queue.Empty:
            return None
        self.close()
        return {"cause": "the analysis crashed, or ran out of memory"}

    def close(self) -> None:
        process, self._process = self._process, None
        if process and process.stdin:
            if os.name == "posix" and process.poll() is None:
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)  # In Slicer it is a launcher, and Python is its child.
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
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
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

    def reply(message: Reply) -> None:
        print(json.dumps(message), file=replies, flush=True)

    for line in iter(jobs.get, None):
        if (message := _answer(json.loads(line), reply)) is not None:
            reply(message)


@cache
def _models(folder: str | None, device: str) -> Any:
    from spinemri.networks.runner import Models

    if device == "auto":
        installed = all(map(find_spec, ("torch", "timm", "safetensors")))
        device = "cuda" if installed and import_module("torch").cuda.is_available() else "cpu"
    return Models(folder, device)


def _answer(job: Job, announce: Callable[[Reply], None]) -> Reply | None:
    from spinemri.errors import InputError, WriteError
    from spinemri.networks.runner import MODEL_NAMES

    if "exchange" not in job and "inputs" not in job:
        with suppress(Exception):  # The first real job reports it.
            _models(job["models"], job["device"]).warm(*MODEL_NAMES)
        return None
    try:
        models = _models(job["models"], job["device"])
        if "exchange" in job:
            _analyse_volumes(Path(job["exchange"]), models, announce)
        else:
            _analyse_files(job, models)
    except InputError as error:
        return {"cause": str(error), "fatal": isinstance(error, WriteError)}
    except Exception as error:  # With files, its text may quote a path.
        details = str(error) if "exchange" in job else "run this study alone for the details"
        return {"cause": f"the analysis failed with {type(error).__name__}: {details}"}
    return {}


def _analyse_files(job: Job, models: Any) -> None:
    from spinemri import api
    from spinemri.analysis.parts import Parts
    from spinemri.study.reader import dicom_files_in

    inputs = job["inputs"] + dicom_files_in(job["dicom_folders"])
    api.run(Parts(job["parts"]), inputs, job["output"], job["options"] | {"models": models})


def _analyse_volumes(exchange: Path, models: Any, announce: Callable[[Reply], None]) -> None:
    """The file lies in a folder that the parent made for this run, and that only its user can open."""
    from spinemri.analysis.pipeline import analyse_study
    from spinemri.errors import writing

    study, parts, guidance = pickle.loads(exchange.read_bytes())
    exchange.unlink()
    result = analyse_study(study, parts, {}, models, None, guidance, lambda part: announce({"starting": part.value}))
    result.crop_levels()
    with writing("a temporary file"):
        exchange.write_bytes(pickle.dumps(result, pickle.HIGHEST_PROTOCOL))


if __name__ == "__main__":
    if (package_home := str(Path(__file__).parents[1])) not in sys.path:
        sys.path.insert(0, package_home)
    _serve()
