"""`spinemri train`: one recipe and the stages that it builds on, into a folder of models."""

import logging
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from accelerate import PartialState

from spinemri.datasets.layouts import read_scans
from spinemri.errors import InputError, writing
from spinemri.networks.runner import CARD
from spinemri.training.recipe import TEXT_ENCODER, Job, NoDataError
from spinemri.training.recipes import RECIPES

log = logging.getLogger(__name__)


def train(
    name: str,
    data: Path,
    models: Path,
    steps: int | None = None,
    batch_size: int | None = None,
    text_encoder: str = TEXT_ENCODER,
    without: Collection[str] = (),
    images: Path | None = None,
) -> None:
    """Run again after an interruption, it carries on from its checkpoint. `without` names data sets to leave out."""
    if name not in RECIPES:
        raise InputError(f"unknown recipe '{name}': choose from {', '.join(RECIPES)}")
    if any(count is not None and count < 1 for count in (steps, batch_size)):
        raise InputError("the number of steps and the batch size must be at least 1")
    scans = read_scans(data, images)
    if unknown := set(without) - {scan.dataset for scan in scans}:
        raise InputError(f"the data folder has no set named {', '.join(sorted(unknown))}")
    training, validation = (
        [scan for scan in scans if scan.split == split and scan.dataset not in without]
        for split in ("train", "validation")
    )
    job = Job(name, data, models, training, validation, steps, batch_size, text_encoder)
    if _finished(job):
        raise InputError(f"the folder already holds a finished {job.folder.name} model: choose another folder")
    with writing("the folder of models"):
        models.mkdir(parents=True, exist_ok=True)
    _make(job)


def _finished(job: Job) -> bool:
    return (job.folder / CARD).exists() and not job.checkpoint().exists()


def _make(job: Job) -> None:
    recipe = RECIPES[job.name]
    for stage in (replace(job, name=name) for name in recipe.stages):
        if not _finished(stage):
            with suppress(NoDataError):
                _make(stage)
    log.info("recipe %s", job.name)
    if recipe.make(job):
        for checkpoint in (*job.models.glob(job.checkpoint(".*").name), job.checkpoint()):
            checkpoint.unlink(missing_ok=True)
    PartialState().wait_for_everyone()
