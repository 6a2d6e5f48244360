"""Joins a cohort table with a site's demographics. Messages name rows by number, since an ID may be a name."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from spinemri.anatomy import DISCS
from spinemri.cohort.user_table import read_table
from spinemri.errors import InputError
from spinemri.study.demographics import Demographics, parse_number
from spinemri.study.volume_file import VOLUME_SUFFIXES

_ID = "source|subject ?id|patient ?id|participant ?id|id|subject|patient|participant|study ?id|study|folder"
_DEMOGRAPHICS = {
    "ID": _ID,
    "age": "age( in)?( y(ea)?(rs?)?)?|patient( ?s)? ?age|age at .*",
    "sex": "(patient( ?s)? ?)?sex( [mf] [mf])?|gender( [mf] [mf])?",
    "height": "(patient( ?s)? ?)?(body )?height( in)?( c?m)?|patient( ?s)? ?size",
}
_COHORT = {"source": _ID, "level": "level", "sac_area_mm2": "sac area mm[2²]|(sac )?area( mm[2²])?"}
_LEVELS = {re.sub(r"\W", "", name): name for name in DISCS}
AREA_RANGE_MM2 = (5, 800)


@dataclass(frozen=True, slots=True)
class Observation:
    subject: str
    patient: Demographics
    level: str
    area_mm2: float


def read_sample(cohort: Path, demographics: Path) -> tuple[list[Observation], str]:
    """With an account of the areas that were left out."""
    patients, sample, left_out = _patients(demographics), [], Counter[str]()
    for row in read_table(cohort, _COHORT, "the cohort table", {"review": "review"}):
        try:
            area = parse_number(row.cells["sac_area_mm2"], "area", "mm2")
            if area is not None and not AREA_RANGE_MM2[0] <= area <= AREA_RANGE_MM2[1]:
                raise InputError(f"the area {area:g} is not a thecal sac's in mm2")
        except InputError as error:
            raise InputError(f"the cohort table, row {row.number}: {error}") from error
        if area is None:
            continue
        level, subject = _LEVELS.get(re.sub(r"\W|_", "", row.cells["level"].upper())), _subject(row.cells, patients)
        if level is None:
            left_out["at no named disc"] += 1
        elif row.cells.get("review"):
            left_out["marked for review"] += 1
        elif subject is None:
            left_out["with no row in the demographics"] += 1
        elif patients[subject].missing:
            left_out["with age, sex or height missing"] += 1
        else:
            sample.append(Observation(subject, patients[subject], level, area))
    account = f"{len(sample)} areas of {len({item.subject for item in sample})} subjects."
    if left_out:
        account += f" Left out: {', '.join(f'{count} {reason}' for reason, count in left_out.items())}."
    if not sample:
        raise InputError(f"nothing to fit: {account}")
    return sample, account


def _patients(path: Path) -> dict[str, Demographics]:
    patients: dict[str, Demographics] = {}
    for row in read_table(path, _DEMOGRAPHICS, "the demographics table"):
        if not (subject := _plain(row.cells["ID"])):
            continue
        try:
            patient = Demographics.parse(row.cells["age"], row.cells["sex"], row.cells["height"])
            if patients.setdefault(subject, patient) != patient:
                raise InputError("an earlier row has the same ID and other values")
        except InputError as error:
            raise InputError(f"the demographics table, row {row.number}: {error}") from error
    return patients


def _subject(cells: Mapping[str, str], patients: Mapping[str, Demographics]) -> str | None:
    """An ID is the whole source, or else the one folder or file name in it that the demographics know."""
    source = _plain(cells["source"])
    if source in patients:
        return source
    known = {name for name in map(_plain, source.split("/")) if name in patients}
    return known.pop() if len(known) == 1 else None


def _plain(name: str) -> str:
    """Without what a spreadsheet or a typist changes: case, slashes, and a number's leading zeros."""
    name = name.casefold().replace("\\", "/").strip("'/ ")
    for suffix in VOLUME_SUFFIXES:
        name = name.removesuffix(suffix)
    return re.sub(r"^0*(\d+)(\.0+)?$", r"\1", name)
