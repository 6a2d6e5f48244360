"""What the radiologists' free-text reports say of each disc, read by rules. Some will be misread."""

import re
from dataclasses import dataclass
from pathlib import Path

from spinemri.anatomy import LUMBAR_DISCS
from spinemri.datasets.manifest import read_rows

REPORTS = "sudirman-reports.csv"
_LEVEL = re.compile(r"\bl ?([1-5]) ?[-/_] ?(?:[ls] ?)?[1-5]\b")
_HERNIATION, _BULGE = r"protru|extru|herniat|prolaps|sequest", r"bul[gd]"
_SIDES = {"left": r"\b(left|lt)\b", "right": r"\b(right|rt)\b"}
_ZONES = {"central": r"\bcentral", "subarticular": r"para ?(central|median)|posterolateral", "foraminal": r"foraminal"}


@dataclass(frozen=True)
class ReportedDisc:
    shape: str  # normal, bulge or herniation.
    side: str | None = None
    zone: str | None = None


def read_reports(data: Path) -> dict[str, dict[str, ReportedDisc]]:
    """By patient and level."""
    return {row["patient"]: reported_discs(row["report"]) for row in read_rows(data / REPORTS)}


def reported_discs(report: str) -> dict[str, ReportedDisc]:
    """A disc that is not mentioned is normal, unless a finding names no level. One that is ambiguous is left out."""
    text = report.lower()
    if not text.strip() or re.search(r"cervical|\bc ?[2-7] ?[-/]", text):
        return {}
    discs: dict[str, ReportedDisc | None] = {}
    levels: list[str] = []
    complete = True
    for clause in re.split(r"\n|\.(?!\d)|//+", text):
        levels = [LUMBAR_DISCS[int(number) - 1] for number in _LEVEL.findall(clause)] or levels
        # What a disc presses on has a side of its own, and what follows a "no" is absent.
        claim = re.split(r"compres|encroach|indent|abut|\bno\b|without", clause)[0]
        herniated, bulging = re.search(_HERNIATION, claim), re.search(_BULGE, claim)
        if not (herniated or bulging):
            continue
        complete &= bool(levels) and "multi" not in claim
        for level in levels:
            if herniated:
                ambiguous = bulging and len(levels) > 1
                found = ReportedDisc("herniation", _only(_SIDES, claim), _only(_ZONES, claim))
                discs[level] = None if ambiguous else found
            else:
                discs.setdefault(level, ReportedDisc("bulge"))
    normal = dict.fromkeys(LUMBAR_DISCS if complete else (), ReportedDisc("normal"))
    return {level: disc for level, disc in (normal | discs).items() if disc}


def _only(patterns: dict[str, str], text: str) -> str | None:
    found = [name for name, pattern in patterns.items() if re.search(pattern, text)]
    return found[0] if len(found) == 1 else None
