"""The commands as Python functions. Each raises InputError for input that cannot be analysed."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from spinemri.analysis.overrides import Overrides
from spinemri.analysis.parts import Parts
from spinemri.analysis.pipeline import analyse_study
from spinemri.canal.norms import Norms
from spinemri.cohort.records import BatchOptions, Outcome
from spinemri.demo import DEMO_NOTICE, demo_files
from spinemri.errors import InputError, needs_extra, writing
from spinemri.networks.runner import Models
from spinemri.results.folder import Extras, check_destination, write_folder
from spinemri.results.result import Result
from spinemri.sagittal.anchor import Anchor
from spinemri.study.reader import Inputs, PathLike, as_paths, read_study

__all__ = ["InputError", "Models", "Result", "analyze", "batch", "canal", "cord", "demo", "discs", "norms", "segment"]


class Options(Overrides, total=False):
    overwrite: bool
    models: Models | None  # Pass the same one to many calls, and the networks load once.
    norms: PathLike | None  # A file that `norms` wrote.
    report: bool  # By default for `analyze` and `demo` alone.
    identify: bool  # Name the patient in the report.
    dicom: bool  # Write Segmentation objects and a measurement report, which name the patient.


def analyze(inputs: Inputs, output: PathLike | None = None, **options: Unpack[Options]) -> Result:
    """Everything that the study allows. The inputs are one study; `output` is the result folder to write."""
    return run(Parts.ALL, inputs, output, options)


def segment(inputs: Inputs, output: PathLike | None = None, **options: Unpack[Options]) -> Result:
    """Named vertebrae and discs, their measures, and suggested findings."""
    return run(Parts.SEGMENT, inputs, output, options)


def discs(inputs: Inputs, output: PathLike | None = None, **options: Unpack[Options]) -> Result:
    """L1-L2, L4-L5 and L5-S1 by the cascade, with their measures."""
    return run(Parts.DISCS, inputs, output, options)


def canal(inputs: Inputs, output: PathLike | None = None, **options: Unpack[Options]) -> Result:
    """The canal at each level that the axial series cover."""
    return run(Parts.CANAL, inputs, output, options)


def cord(inputs: Inputs, output: PathLike | None = None, **options: Unpack[Options]) -> Result:
    """The cord, the CSF and the conus on T2, with sizes along them."""
    return run(Parts.CORD, inputs, output, options)


def demo(output: PathLike | None = None, **options: Unpack[Options]) -> Result:
    """`analyze` on the built-in synthetic study."""
    return run(Parts.ALL, demo_files(), output, options, DEMO_NOTICE)


def batch(
    root: Inputs, output: PathLike, methods: str | Sequence[str] = (), **options: Unpack[BatchOptions]
) -> list[Outcome]:
    """Every study under a folder, in a list file or in a list. Run again, it carries on."""
    from spinemri.cohort.batch import run_batch

    parts = Parts.named(methods.split(",") if isinstance(methods, str) else methods)
    return run_batch(as_paths(root), Path(output), parts, options)


def norms(cohort: PathLike, demographics: PathLike, output: PathLike, overwrite: bool = False) -> tuple[Norms, str]:
    """Fits a site's normative model and writes it. Also returns an account of the rows that were left out."""
    if os.path.exists(output):
        if not overwrite:
            raise InputError("the output file exists: choose another, or add --overwrite")
        Norms.read(Path(output))  # Nothing else is ever replaced.
    with needs_extra("norms"):
        from spinemri.cohort.norms_fit import fit_norms
        from spinemri.cohort.norms_sample import read_sample

        sample, account = read_sample(Path(cohort), Path(demographics))
    model = fit_norms(sample)
    with writing("the norms file"):
        model.write(Path(output))
    return model, account


def run(parts: Parts, inputs: Inputs, output: PathLike | None, options: Options, notice: str = "") -> Result:
    """Any choice of methods."""
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unknown option: {', '.join(sorted(unknown))}")
    overwrite = options.get("overwrite", False)
    if output is not None:
        check_destination(Path(output), overwrite)
    site_norms = Norms.read(Path(path)) if (path := options.get("norms")) else None
    study = read_study(inputs)
    result = analyse_study(study, parts, options, options.get("models") or Models(), site_norms)
    result.provenance["notice"] = f"{notice} {result.provenance['notice']}".strip()
    if "spine" in result.segmentations and (anchor := options.get("anchor")):
        result.provenance["anchor"] = str(Anchor.parse(anchor))
    if output is not None:
        identify, dicom = options.get("identify", False), options.get("dicom", False)
        report = options.get("report", parts == Parts.ALL or identify)
        write_folder(result, Path(output), overwrite, Extras(report, identify, dicom))
    return result
