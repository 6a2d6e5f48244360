"""Sorts the files of a DICOM dump into studies, by the start of their headers."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydicom.filereader import read_partial
from pydicom.tag import Tag

import spinemri.study.dicom_files  # noqa: F401  # It silences pydicom's warnings, which quote names.

_TAGS = [Tag(name) for name in ("SOPInstanceUID", "StudyDate", "PatientName", "PatientID", "StudyInstanceUID")]
_LAST = int(_TAGS[-1])


class _Header(NamedTuple):
    study: str  # Empty if nothing says whose the image is.
    instance: str


@dataclass(frozen=True, slots=True)
class Share:
    """The part of one study that lies directly in one folder."""

    study: str
    folder: Path
    files: tuple[str, ...]  # Empty if the folder holds no other study, which keeps a large listing small.
    first_instance: str


def shares_in(folder: Path, names: Iterable[str]) -> list[Share]:
    """Empty if no header can be read."""
    studies: dict[str, list[tuple[str, str]]] = {}
    for name in names:
        if header := _header(folder / name):
            studies.setdefault(header.study, []).append((header.instance, name))
    if len(studies) > 1:
        studies.pop("", None)  # Beside whole files, these are cut short.
    return [
        Share(
            study or str(folder),
            folder,
            tuple(sorted(name for _, name in files)) if len(studies) > 1 else (),
            min(files)[0],
        )
        for study, files in studies.items()
    ]


def dicom_studies(shares: Iterable[Share]) -> Iterator[list[Share]]:
    studies: dict[str, list[Share]] = {}
    for share in shares:
        studies.setdefault(share.study, []).append(share)
    for study in studies.values():
        yield from _copies(study)


def _copies(shares: list[Share]) -> Iterator[list[Share]]:
    """Branches of the tree that each repeat another's images are studies of their own."""
    paths = [share.folder.parts for share in shares]
    depth = next((depth for depth, names in enumerate(zip(*paths, strict=False)) if len(set(names)) > 1), None)
    branches: dict[str, list[Share]] = {}
    for share in shares if depth is not None else []:
        branches.setdefault(share.folder.parts[depth or 0], []).append(share)
    marks = [{share.first_instance for share in branch} - {""} for branch in branches.values()]
    counts = Counter(mark for own in marks for mark in own)
    if marks and all(any(counts[mark] > 1 for mark in own) for own in marks):
        for branch in branches.values():
            yield from _copies(branch)
    else:
        yield shares


def _header(path: Path) -> _Header | None:
    try:
        with path.open("rb") as file:
            header = read_partial(file, lambda tag, *_: int(tag) > _LAST, force=True, specific_tags=[*_TAGS])
        instance, date, name, patient, study = (str(header[tag].value or "") if tag in header else "" for tag in _TAGS)
    except Exception:  # pydicom raises errors of many kinds on broken files.
        return None
    whose = patient or name.casefold().rstrip("^ ")
    if study or whose:
        return _Header(f"{whose}|{study or date}", instance)
    return _Header("", instance) if instance else None
