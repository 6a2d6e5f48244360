"""What goes into a batch, and what comes out."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypedDict


class BatchOptions(TypedDict, total=False):
    models: str | os.PathLike[str] | None  # A folder of your own models.
    device: str
    norms: str | os.PathLike[str] | None
    identify: bool
    dicom: bool
    workers: int | None
    timeout: float  # Seconds for one study.
    scheduler: str | None
    progress: Callable[[int, int], None]  # In place of the bar: studies done, and all. Called often; raise to stop.


@dataclass(frozen=True, slots=True)
class FoundStudy:
    source: str  # Its path under the root, for people.
    key: str  # What it is known by from run to run, even as other studies arrive beside it.
    inputs: tuple[str, ...] = ()  # As `analyze` takes them.
    dicom_folders: tuple[str, ...] = ()  # Each DICOM file directly in one of these is an input too.
    problem: str = ""  # Why it cannot be analysed, where that is plain without reading it.

    @property
    def folder(self) -> str:
        """The result folder's name. The source may hold a patient's."""
        return f"study-{digest(self.key)}"


@dataclass(slots=True)
class Outcome:
    source: str
    folder: str
    status: Literal["ok", "failed", "pending"]
    cause: str = ""


def digest(text: str | Path) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


def tally(outcomes: Sequence[Outcome]) -> str:
    counts = ", ".join(f"{count} {status}" for status, count in Counter(item.status for item in outcomes).items())
    return f"{len(outcomes)} {'study' if len(outcomes) == 1 else 'studies'}: {counts}"
