"""The commands as Python functions. Each raises InputError for input that cannot be analysed."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from spinemri.analysis.overrides import Overrides
from spinemri.analysis.pipeline import Parts, analyse_study
from spinemri.demo import DEMO_NOTICE, demo_files
from spinemri.errors import InputError
from spinemri.networks.runner import Models
from spinemri.results.folder import check_destination, write_folder
from spinemri.results.result import Result
from spinemri.study.reader import read_study

__all__ = ["InputError", "Models", "Result", "analyze", "canal", "cord", "demo", "segment"]

PathLike = str | os.PathLike[str]
Inputs = PathLike | Sequence[PathLike]


class Options(Overrides, total=False):
    overwrite: bool
    models: Models | None  # Pass the same one to many calls, and the networks load once.


def analyze(inputs: Inputs, output: PathLike | None = None, **options: Unpack[Options]) -> Result:
    """Everything that the study allows. The inputs are one study; `output` is the result folder to write."""
    return _run(Parts.ALL, inputs, output, options)


def segment(inputs: Inputs, output: PathLike | None = None, **options: Unpack[Options]) -> Result:
    """Named vertebrae and discs, and suggested findings."""
    return _run(Parts.SPINE, inputs, output, options)


def canal(inputs: Inputs, output: PathLike | None = None, **options: Unpack[Options]) -> Result:
    """The canal at each level that the axial series cover."""
    return _run(Parts.CANAL, inputs, output, options)


def cord(inputs: Inputs, output: PathLike | None = None, **options: Unpack[Options]) -> Result:
    """The cord, the CSF and the conus on T2, with sizes along them."""
    return _run(Parts.CORD, inputs, output, options)


def demo(output: PathLike | None = None, **options: Unpack[Options]) -> Result:
    """`analyze` on the built-in synthetic study."""
    return _run(Parts.ALL, demo_files(), output, options, DEMO_NOTICE)


def _run(parts: Parts, inputs: Inputs, output: PathLike | None, options: Options, notice: str = "") -> Result:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unknown option: {', '.join(sorted(unknown))}")
    overwrite = options.get("overwrite", False)
    if output is not None:
        check_destination(Path(output), overwrite)
    study = read_study([Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs)))
    result = analyse_study(study, parts, options, options.get("models") or Models())
    result.provenance["notice"] = f"{notice} {result.provenance['notice']}".strip()
    if output is not None:
        write_folder(result, Path(output), overwrite)
    return result
