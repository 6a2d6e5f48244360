"""The paths that a user gives, to one Study. Messages name inputs by position, as paths can hold a patient's name."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from spinemri.errors import InputError
from spinemri.study.demographics import Demographics
from spinemri.study.series import Series, Study
from spinemri.study.volume_file import VOLUME_SUFFIXES, read_volume_series

MAX_FILES = 20_000

PathLike = str | os.PathLike[str]
Inputs = PathLike | Sequence[PathLike]


def as_paths(inputs: Inputs) -> Path | list[Path]:
    return Path(inputs) if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))


def read_study(given: Inputs) -> Study:
    """DICOM folders and files, volume files, and folders of volume files. DICOM pixels are not decoded yet."""
    inputs = paths if isinstance(paths := as_paths(given), list) else [paths]
    dicom_files: list[Path] = []
    volumes: list[Series] = []
    for place, path in enumerate(inputs, start=1):
        name = "the input" if len(inputs) == 1 else f"input {place}"
        if not os.path.exists(path):
            raise InputError(f"{name} does not exist, or cannot be opened")
        files = sorted(_files_under(path, name)) if path.is_dir() else [path]
        dicom_files += (found := list(filter(is_dicom, files)))
        for file in [] if found else _volume_files(path, files, name):
            volumes.append(read_volume_series(file, len(volumes) + 1, name if file == path else f"a file in {name}"))

    series, damaged, patient = _read_dicom(dicom_files) if dicom_files else ([], 0, Demographics())
    series += volumes
    if not series:
        raise InputError(_why_empty(len(dicom_files), damaged))
    unreadable = f"{damaged} file{'s are' if damaged > 1 else ' is'} damaged or unreadable and left out"
    return Study(series, [unreadable] if damaged else [], patient)


def dicom_files_in(folders: Iterable[str]) -> list[Path]:
    """Those directly in them."""
    files = [path for folder in folders for path in sorted(Path(folder).iterdir())]
    return [path for path in files if path.name[0] != "." and path.is_file() and is_dicom(path)]


def is_dicom(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            start = file.read(132)
    except OSError:
        return False
    return start[128:] == b"DICM" or start[:2] == b"\x08\x00"  # Old files have no preamble.


def _read_dicom(files: list[Path]) -> tuple[list[Series], int, Demographics]:
    """The series, the number of damaged files, and the patient."""
    # pydicom takes a fifth of a second to import, which volume files are spared.
    from spinemri.study.dicom_files import read_demographics, read_frames
    from spinemri.study.dicom_series import series_from_frames

    contents = list(map(read_frames, files))
    frames = [frame for frames in contents for frame in frames or []]
    patient = read_demographics(frames[0].file.path) if frames else Demographics()
    return series_from_frames(frames), contents.count(None), patient


def _files_under(folder: Path, name: str) -> Iterator[Path]:
    count = 0
    for parent, _, names in os.walk(folder):
        if (count := count + len(names)) > MAX_FILES:
            raise InputError(f"{name} is over the limit of {MAX_FILES} files: give one study at a time")
        # macOS leaves a "._" companion beside each file that it copies.
        yield from (path for file in names if not file.startswith("._") and (path := Path(parent, file)).is_file())


def _volume_files(path: Path, files: list[Path], name: str) -> list[Path]:
    if path.is_file():
        return files
    names = {file: file.name.lower() for file in files}
    volumes = [
        file for file in files if names[file].endswith(VOLUME_SUFFIXES) and not names[file].endswith(".seg.nrrd")
    ]
    if len({file.parent for file in volumes}) > 1:
        raise InputError(f"{name} has volume files in several folders, which may be several studies: name the files")
    return volumes


def _why_empty(dicom_files: int, damaged: int) -> str:
    if damaged:
        return f"no usable series: {damaged} file{'s are' if damaged > 1 else ' is'} damaged, truncated or unreadable"
    if dicom_files:
        return "no usable series: none of the DICOM files is a grey image with a position, orientation and pixel size"
    return "no DICOM images or volume files found"
