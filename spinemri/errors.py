import csv
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(Exception):
    """Input that cannot be analysed. The message is one line for the user and names the cause."""


class NotInStudyError(InputError):
    """The study does not hold what a method needs. Nothing is wrong with it, and the other methods go on."""


class WriteError(InputError):
    """The output cannot be written, whatever the study."""


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Around the parsing of something that SpineMRI itself stored."""
    try:
        yield
    except (OSError, ValueError, LookupError, TypeError, AttributeError, csv.Error) as error:
        raise InputError(f"{what} is missing or damaged") from error


@contextmanager
def writing(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(f"{what} could not be written: {error.strerror or error}") from error


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around imports of optional packages, to say what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f'{error.name} is missing: in the SpineMRI checkout, run pip install ".[{extra}]"') from error
