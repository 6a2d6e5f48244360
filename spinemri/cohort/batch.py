"""`spinemri batch`. A study is finished when its folder is there, so any run can take up where another stopped."""

import json
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from tqdm import tqdm

from spinemri.analysis.parts import Parts
from spinemri.canal.norms import Norms
from spinemri.cohort.discovery import find_studies, listed_studies, read_list
from spinemri.cohort.records import BatchOptions, FoundStudy, Outcome, digest
from spinemri.cohort.runners import run_locally, run_on_cluster
from spinemri.cohort.summary import replacing, write_summaries
from spinemri.errors import InputError, WriteError, writing
from spinemri.networks.runner import MODEL_NAMES, Models, checksum
from spinemri.results.folder import DESKTOP_LITTER, SCRATCH_PREFIX, SUMMARY
from spinemri.threads import core_count
from spinemri.worker import Job

BATCH_FORMAT = 1
SETTINGS, LOCK = "batch.json", ".lock"
TIMEOUT_SECONDS = 300.0


def run_batch(root: Path | Sequence[Path], output: Path, parts: Parts, options: BatchOptions) -> list[Outcome]:
    if unknown := options.keys() - BatchOptions.__optional_keys__:
        raise TypeError(f"unknown option: {', '.join(sorted(unknown))}")
    workers, timeout = options.get("workers"), options.get("timeout", TIMEOUT_SECONDS)
    if (workers is not None and workers < 1) or not 0 < timeout < 1e6:
        raise InputError("the number of workers must be at least 1, and the timeout a positive number of seconds")
    output = output.resolve()
    settings = _settings(root, parts, options)
    _check_output(output, settings)
    progress = options.get("progress")
    studies = studies_of(root, output, progress)

    with _taken(output, settings):
        outcomes = {study.folder: _outcome_so_far(study, output) for study in studies}
        waiting = [study for study in studies if outcomes[study.folder].status == "pending"]
        jobs = (_job(study, output, parts, options) for study in waiting)
        done = len(studies) - len(waiting)

        def report() -> None:
            if progress:
                progress(done, len(studies))

        if scheduler := options.get("scheduler"):
            replies = run_on_cluster(jobs, scheduler, timeout)
        else:
            replies = run_locally(jobs, max(min(workers or core_count(), len(waiting)), 1), timeout, report)
        try:
            with closing(replies), tqdm(total=len(studies), initial=done, unit="study", disable=bool(progress)) as bar:
                for job, reply in replies:
                    if reply.get("fatal"):
                        raise WriteError(f"{reply['cause']}. Run again to go on")
                    outcome = outcomes[Path(job["output"]).name]
                    outcome.status, outcome.cause = ("failed", reply["cause"]) if reply else ("ok", "")
                    done += 1
                    bar.update()
                    report()
        except BaseException:
            with suppress(WriteError):
                write_summaries(output, list(outcomes.values()))
            raise
        write_summaries(output, list(outcomes.values()))
    return list(outcomes.values())


def studies_of(
    root: Path | Sequence[Path], output: Path, progress: Callable[[int, int], None] | None = None
) -> list[FoundStudy]:
    if not isinstance(root, Path):
        studies = listed_studies(root, Path.cwd())
    elif root.is_dir():
        with tqdm(desc="Looking for studies", unit=" folders", delay=2, leave=False, disable=bool(progress)) as bar:
            studies = find_studies(root.resolve(), output, partial(progress, 0, 0) if progress else bar.update)
    else:
        studies = listed_studies(read_list(root), root.parent)
    if not studies:
        raise InputError("no DICOM images or volume files found")
    return studies


def _settings(root: Path | Sequence[Path], parts: Parts, options: BatchOptions) -> dict[str, Any]:
    """What all results in one folder must share. Reading them checks the models and norms before any study starts."""
    models = Models(options.get("models"))
    if norms := options.get("norms"):
        Norms.read(Path(norms))
    if isinstance(root, Path) and not root.exists():
        raise InputError("the root does not exist, or cannot be opened")
    names = [name for name in MODEL_NAMES if name != "second-reader" or models.in_folder(name)]
    return {
        "root": digest(root.resolve()) if isinstance(root, Path) and root.is_dir() else "a list",
        "methods": [str(part.name).lower() for part in parts],
        "models": {name: models[name].checksum for name in names if options.get("models")},
        "norms": checksum(Path(norms)) if norms else None,
        "identify": options.get("identify", False),
        "dicom": options.get("dicom", False),
    }


def read_settings(output: Path) -> dict[str, Any]:
    settings: dict[str, Any] = json.loads((output / SETTINGS).read_text(encoding="utf-8"))
    if settings["format_version"] > BATCH_FORMAT:
        raise InputError("the output folder is from a newer version of SpineMRI")
    return settings


def _check_output(output: Path, settings: dict[str, Any]) -> None:
    if output.is_file():
        raise InputError("the output path is a file, not a folder")
    if not {path.name for path in output.glob("[!.]*")} - DESKTOP_LITTER:
        return
    try:
        earlier = read_settings(output)
        changed = [name for name, value in settings.items() if earlier[name] != value]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError("the output folder holds files that are not a batch: choose another folder") from error
    if changed and any(output.glob(f"study-*/{SUMMARY}")):
        raise InputError(f"the output folder holds a batch that differs in {', '.join(changed)}: choose another folder")


@contextmanager
def locked(output: Path) -> Iterator[None]:
    lock = FileLock(output / LOCK)
    with writing("the output folder"):
        output.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise InputError("another batch is writing to the output folder") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _taken(output: Path, settings: dict[str, Any]) -> Iterator[None]:
    """For this run alone, and cleared of what a killed one left half written."""
    with locked(output):
        for scratch in output.glob(f"{SCRATCH_PREFIX}*"):
            shutil.rmtree(scratch, ignore_errors=True)
        with replacing(output / SETTINGS) as file:
            json.dump({"format_version": BATCH_FORMAT, **settings}, file, indent=2)
        yield


def _outcome_so_far(study: FoundStudy, output: Path) -> Outcome:
    if (output / study.folder / SUMMARY).exists():
        return Outcome(study.source, study.folder, "ok")
    return Outcome(study.source, study.folder, "failed" if study.problem else "pending", study.problem)


def _job(study: FoundStudy, output: Path, parts: Parts, options: BatchOptions) -> Job:
    models, norms = (os.path.abspath(path) if path else None for path in (options.get("models"), options.get("norms")))
    extras = {"identify": options.get("identify", False), "dicom": options.get("dicom", False)}
    return {
        "parts": parts.value,
        "inputs": study.inputs,
        "dicom_folders": study.dicom_folders,
        "output": str(output / study.folder),
        "models": models,
        "device": options.get("device", "cpu"),
        "options": {"report": True, "norms": norms, **extras},
    }
