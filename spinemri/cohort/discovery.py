"""Finds the studies under a folder, or in a list. No pixel is read."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from spinemri.cohort.dicom_groups import Share, dicom_studies, shares_in
from spinemri.cohort.records import FoundStudy
from spinemri.cohort.user_table import read_lines, read_table
from spinemri.cohort.volume_groups import volume_studies
from spinemri.errors import InputError
from spinemri.results.folder import OVERVIEW, SUMMARY
from spinemri.study.reader import is_dicom

_DICOM_LIKE_NAME = re.compile(r".*\.(dcm|ima|dicom)|[a-z_-]{0,6}[\d._-]*\d", re.IGNORECASE)
_BIDS_OTHER_FOLDERS = {"code", "derivatives", "sourcedata", "stimuli", "func", "dwi", "fmap", "perf", "pet"}
_DAMAGED = "no usable series: its DICOM files are damaged, truncated or unreadable"

Placed = tuple[Path, FoundStudy]  # With the deepest path that holds the whole study.


def find_studies(root: Path, output: Path, on_folder: Callable[[], object] = lambda: None) -> list[FoundStudy]:
    """`root` is absolute."""
    shares: list[Share] = []
    placed: list[Placed] = []
    broken: dict[Path, str] = {}
    for folder, names in _walk(root, output, broken):
        on_folder()
        dicom = [name for name in names if name.upper() != "DICOMDIR" and is_dicom(folder / name)]
        shares += (own := shares_in(folder, dicom))
        volumes = volume_studies(names, is_root=folder == root)
        for files in volumes:
            study = FoundStudy("", _under(root, folder / files[0]), tuple(str(folder / name) for name in files))
            placed.append((folder / files[0], study))
        if not (own or volumes) and (dicom or any(map(_DICOM_LIKE_NAME.fullmatch, names))):
            broken[folder] = _DAMAGED
    placed += [_dicom_study(root, study) for study in dicom_studies(shares)]

    holding = Counter(path for place, _ in placed for path in (place, *place.parents))
    in_use = {path for share in shares for path in (share.folder, *share.folder.parents)} | holding.keys()
    failures = {_widest(root, folder, lambda path: path not in in_use): cause for folder, cause in broken.items()}
    holding.update(path for place in failures for path in (place, *place.parents))
    studies = [
        replace(study, source=_under(root, _widest(root, place, lambda path: holding[path] == 1)))
        for place, study in placed
    ]
    studies += [FoundStudy(name := _under(root, place), name, problem=cause) for place, cause in failures.items()]
    return sorted(studies, key=lambda study: (study.source, study.key))


def read_list(path: Path) -> list[Path]:
    """One path a line, or a table with a column of them."""
    try:
        entries = [row.cells["path"] for row in read_table(path, {"path": "source|path|folder"}, "the list")]
    except InputError:
        entries = [line.strip().strip('"') for line in read_lines(path, "the list")]
    return [Path(entry) for entry in entries if entry and not entry.startswith("#")]


def listed_studies(entries: Sequence[Path], base: Path) -> list[FoundStudy]:
    """Each entry is one study, as `analyze` would take it."""
    paths = {os.path.abspath(base / entry): entry for entry in entries}
    return [FoundStudy(entry.as_posix(), path, (path,)) for path, entry in paths.items()]


def _walk(root: Path, output: Path, broken: dict[Path, str]) -> Iterator[tuple[Path, list[str]]]:
    """Follows links, since cohorts are often made of them, and passes over results and hidden files."""

    def closed(error: OSError) -> None:
        broken[Path(error.filename)] = f"the folder cannot be opened: {error.strerror}"

    skipped = _BIDS_OTHER_FOLDERS if (root / "dataset_description.json").exists() else set()
    for parent, folders, names in os.walk(root, onerror=closed, followlinks=True):
        folder = Path(parent)
        loops = folder.is_symlink() and any(os.path.samefile(folder, above) for above in folder.parents)
        if loops or folder == output or (SUMMARY in names and OVERVIEW in names):
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")) and name not in skipped)
        yield folder, sorted(name for name in names if not name.startswith(".") and (folder / name).is_file())


def _dicom_study(root: Path, shares: list[Share]) -> Placed:
    files = tuple(str(share.folder / name) for share in shares for name in share.files)
    folders = tuple(str(share.folder) for share in shares if not share.files)
    home = Path(os.path.commonpath([share.folder for share in shares]))
    # Where studies are mixed in their folders, the first file stands for each.
    place = Path(files[0]) if files else home
    return place, FoundStudy("", f"{_under(root, home)}|{shares[0].study.removeprefix(str(root))}", files, folders)


def _widest(root: Path, place: Path, is_its_own: Callable[[Path], bool]) -> Path:
    """The highest folder under the root that holds nothing else."""
    while root in place.parent.parents and is_its_own(place.parent):
        place = place.parent
    return place


def _under(root: Path, path: Path) -> str:
    return path.relative_to(root).as_posix()
