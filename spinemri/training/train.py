"""`spinemri train`: one recipe, into a folder of models."""

from pathlib import Path

from spinemri.datasets.manifest import read_manifest
from spinemri.errors import InputError
from spinemri.networks.runner import CARD
from spinemri.training.recipes import RECIPES
from spinemri.training.validation import validate


def train(name: str, data: Path, models: Path, steps: int | None = None) -> None:
    """Run again after an interruption, it carries on from its checkpoint."""
    if name not in RECIPES:
        raise InputError(f"unknown recipe '{name}': choose from {', '.join(RECIPES)}")
    recipe, folder, checkpoint = RECIPES[name], models / name.removesuffix("-paper"), models / f"{name}.checkpoint"
    if (folder / CARD).exists() and not checkpoint.exists():
        raise InputError(f"the folder already holds a finished {folder.name} model: choose another folder")
    if steps is not None and steps < 1:
        raise InputError("the number of steps must be at least 1")
    scans = [scan for scan in read_manifest(data, "train") if scan.dataset in recipe.shares]
    if not scans:
        raise InputError(f"the data folder holds no training scans of {', '.join(recipe.shares)}")
    models.mkdir(parents=True, exist_ok=True)
    if recipe.make(name, scans, folder, checkpoint, steps):
        validate(folder, read_manifest(data, "validation"))
        checkpoint.unlink(missing_ok=True)
