"""What each stage of the text-guided method adds, and what a set loses when it is left out. It needs a GPU.

python Testing/benchmarks/ablations.py DATA MODELS, where MODELS holds labeller, text, encoder and cyclegan.
"""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from spinemri.datasets.manifest import read_manifest
from spinemri.evaluation.sagittal import sagittal_figures
from spinemri.networks.runner import torch_forward
from spinemri.training.recipe import Job
from spinemri.training.sagittal_recipes import ARCHITECTURE, BASE

SHORT = replace(BASE, stages=("labeller",), schedule=replace(BASE.schedule, steps=1200, batch_size=32))
VARIANTS = {
    "reference": SHORT,
    "no text": replace(SHORT, architecture=ARCHITECTURE | {"text_width": 0}),
    "adapted text": replace(SHORT, stages=("labeller", "text")),
    "masked pretraining": replace(SHORT, stages=("labeller", "encoder")),
    "CycleGAN": replace(SHORT, stages=("labeller", "cyclegan")),
    "no labeller": replace(SHORT, stages=()),
}
LEFT_OUT = ("sudirman-sagittal", "spider-space", "chu", "myosegmentum", "tianchi")


def measure(name, data, models):
    """A variant on the validation patients, or a left-out set on all of its patients outside the test split."""
    scans, validation = read_manifest(data, "train"), read_manifest(data, "validation")
    recipe = VARIANTS.get(name, VARIANTS["no labeller"])  # A labeller has seen every set.
    if name in LEFT_OUT:
        validation = [scan for scan in (*validation, *scans) if scan.dataset == name]
        scans = [scan for scan in scans if scan.dataset != name]
    job = Job("ablation", data, models, scans, validation)
    job.schedule(recipe.schedule)
    network, _ = recipe.network(job)
    with TemporaryDirectory() as folder:
        recipe.fit(network, recipe.slices(job), job, Path(folder, "run"), unseen={scan.patient for scan in scans})
    return sagittal_figures(validation, torch_forward(network, job.device))


if __name__ == "__main__":
    for name in (*VARIANTS, *LEFT_OUT):
        figures = measure(name, *map(Path, sys.argv[1:3]))
        print(f"### {name}", *(figure.table_row() for figure in figures.values()), sep="\n", flush=True)
