"""The `spinemri` command. Each subcommand imports what it needs only when it runs."""

import argparse
import gc
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import spinemri
from spinemri.errors import InputError, needs_extra

ANALYSES = {
    "analyze": "everything that the study allows",
    "segment": "name and outline vertebrae and discs, and suggest findings",
    "discs": "find L1-L2, L4-L5 and L5-S1 by the cascade, and measure them",
    "canal": "measure the canal at each level that the axial series cover",
    "cord": "outline the cord and CSF on T2, and measure along them",
}


def program() -> int:
    """`main` as a whole process. Collecting garbage during imports and at exit would take a tenth of a short run."""
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        arguments.run(arguments)
    except InputError as error:
        print(f"spinemri: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print("spinemri: there is not enough memory for this input", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="spinemri", description="Lumbar spine MRI analysis. For research only.")
    parser.add_argument("--version", action="version", version=spinemri.__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    running = argparse.ArgumentParser(add_help=False)
    running.add_argument("--models", type=Path, metavar="DIR", help="a folder of your own models")
    running.add_argument("--device", choices=("cpu", "cuda"), default="cpu", help="cuda needs the gpu extra")

    extras = argparse.ArgumentParser(add_help=False)
    extras.add_argument("--norms", type=Path, metavar="FILE", help="compare sac areas with a site's norms")
    extras.add_argument("--identify", action="store_true", help="name the patient in the report")
    extras.add_argument("--dicom", action="store_true", help="write DICOM SEG and SR too; they name the patient")

    for name, purpose in ANALYSES.items():
        command = commands.add_parser(name, help=purpose, description=purpose, parents=[running, extras])
        command.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="DICOM folders or volume files")
        command.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help="the result folder")
        command.add_argument("--overwrite", action="store_true", help="replace an earlier result in OUT")
        command.add_argument(
            "--plane", action="append", metavar="[N=]PLANE", help="sagittal or axial, for series N or all"
        )
        command.add_argument("--contrast", action="append", metavar="[N=]CONTRAST", help="T1, T2, PD or fat-suppressed")
        command.add_argument("--sagittal", type=int, metavar="N", help="use series N for the levels")
        command.add_argument("--axial", type=int, metavar="N", help="use series N alone for the canal")
        command.add_argument(
            "--anchor", metavar="LEVEL=WHERE", help="count the levels from here: X,Y,Z in LPS, or its automatic name"
        )
        for detail in ("age", "sex", "height"):
            command.add_argument(f"--{detail}", help=f"the patient's {detail} for --norms, in place of the header's")
        command.set_defaults(run=_analyse)

    command = commands.add_parser("batch", help="analyse many studies; run again to go on", parents=[running, extras])
    command.add_argument("root", type=Path, metavar="ROOT", help="a folder of studies, or a file that lists them")
    command.add_argument("-o", "--output", type=Path, required=True, metavar="OUT")
    command.add_argument("--methods", default=(), metavar="NAME,...", help="of segment, discs, canal and cord")
    command.add_argument("--workers", type=int, metavar="N", help="studies at a time; by default one for each core")
    command.add_argument("--timeout", type=float, metavar="SECONDS", help="for one study; by default 300")
    command.add_argument("--scheduler", metavar="ADDRESS", help="of a Dask cluster; needs the cluster extra")
    command.set_defaults(run=_batch)

    command = commands.add_parser("norms", help="fit a site's normative model of the sac's area; needs the norms extra")
    command.add_argument("cohort", type=Path, metavar="COHORT", help="the cohort.csv of a batch")
    command.add_argument("demographics", type=Path, metavar="DEMOGRAPHICS", help="CSV or Excel: ID, age, sex, height")
    command.add_argument("-o", "--output", type=Path, required=True, metavar="FILE")
    command.add_argument("--overwrite", action="store_true", help="replace an earlier norms file")
    command.set_defaults(run=_norms)

    command = commands.add_parser("demo", help="analyse the built-in synthetic study", parents=[running])
    command.add_argument("-o", "--output", type=Path, default=Path("spinemri-demo"), metavar="OUT")
    command.add_argument("--overwrite", action="store_true", help="replace an earlier result in OUT")
    command.set_defaults(run=_analyse)

    command = commands.add_parser("evaluate", help="measure accuracy on a labelled data folder", parents=[running])
    command.add_argument("data", type=Path, metavar="DATA", help="a folder with manifest.csv")
    command.add_argument("--split", choices=("test", "validation"), default="test")
    command.set_defaults(run=_evaluate)

    command = commands.add_parser("train", help="train a model; needs the train extra")
    command.add_argument(
        "recipe", metavar="RECIPE", help="such as sagittal-site, axial or sac; docs/training.md has them all"
    )
    command.add_argument(
        "data", type=Path, metavar="DATA", help="a folder with manifest.csv, SPIDER, or result folders"
    )
    command.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder of models")
    command.add_argument("--steps", type=int, metavar="N", help="in place of the recipe's number of steps")
    command.add_argument("--batch-size", type=int, metavar="N", help="in place of the recipe's, for each process")
    command.add_argument("--images", type=Path, metavar="DIR", help="the result folders' studies, if not under DATA")
    command.add_argument("--text-encoder", metavar="NAME", help="a BERT on huggingface.co, or its folder")
    command.add_argument("--without", action="append", metavar="SET", help="leave a data set out")
    command.set_defaults(run=_train)
    return parser


def _analyse(arguments: argparse.Namespace) -> None:
    from spinemri.networks.runner import Models

    models = Models(arguments.models, arguments.device)
    models.warm_meanwhile(
        "sagittal", "second-reader", *(["axial"] if arguments.command in ("analyze", "canal") else [])
    )
    from spinemri import api
    from spinemri.results.folder import OVERVIEW
    from spinemri.results.summary import summary_lines

    options = api.Options(overwrite=arguments.overwrite, models=models)
    with _decoders_silenced():
        if arguments.command == "demo":
            result = api.demo(arguments.output, **options)
        else:
            result = getattr(api, arguments.command)(
                arguments.inputs,
                arguments.output,
                plane=_by_series(arguments.plane, "--plane"),
                contrast=_by_series(arguments.contrast, "--contrast"),
                **_given(
                    arguments, "sagittal", "axial", "anchor", "age", "sex", "height", "norms", "identify", "dicom"
                ),
                **options,
            )
    print("\n".join(summary_lines(result)))
    # A folder that the user chose may be named after the patient, so it stays out of logs.
    print(
        f"Picture: {arguments.output / OVERVIEW if arguments.command == 'demo' else f'{OVERVIEW} in the result folder'}"
    )


def _given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _batch(arguments: argparse.Namespace) -> None:
    from spinemri import api
    from spinemri.cohort.records import tally

    options = _given(arguments, "models", "device", "norms", "identify", "dicom", "workers", "timeout", "scheduler")
    outcomes = api.batch(arguments.root, arguments.output, arguments.methods, **options)
    if not any(outcome.status == "ok" for outcome in outcomes):
        raise InputError(f"no study could be analysed, and cohort.csv says why. The first: {outcomes[0].cause}")
    print(f"{tally(outcomes)}. See index.html and cohort.csv in the output folder.")


def _norms(arguments: argparse.Namespace) -> None:
    from spinemri import api

    model, account = api.norms(arguments.cohort, arguments.demographics, arguments.output, arguments.overwrite)
    print(account, *model.lines(), sep="\n")


@contextmanager
def _decoders_silenced() -> Iterator[None]:
    """The C libraries under ITK write to standard error about broken files, paths and all."""
    original = os.dup(2)
    try:
        with open(os.devnull, "wb") as sink:
            os.dup2(sink.fileno(), 2)
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)


def _by_series(values: list[str] | None, option: str) -> str | dict[int, str] | None:
    if not values or (len(values) == 1 and "=" not in values[0]):
        return values[0] if values else None
    try:
        return {int(number): name for number, name in (value.split("=") for value in values)}
    except ValueError:
        raise InputError(f"{option} takes one value for all series, or N=VALUE for each series") from None


def _evaluate(arguments: argparse.Namespace) -> None:
    from spinemri.evaluation.report import evaluation_lines
    from spinemri.networks.runner import Models

    for line in evaluation_lines(arguments.data, arguments.split, Models(arguments.models, arguments.device)):
        print(line, flush=True)


def _train(arguments: argparse.Namespace) -> None:
    with needs_extra("train"):
        from spinemri.training.train import train

        logging.basicConfig(format="%(asctime)s %(message)s")
        logging.getLogger("spinemri").setLevel(logging.INFO)
        options = _given(arguments, "steps", "batch_size", "images", "text_encoder", "without")
        train(arguments.recipe, arguments.data, arguments.output, **options)
