"""A new run into the result so far. What a reader has corrected stays as it is."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from spinemri.analysis.parts import Parts
from spinemri.corrections.edits import SPINE_PARTS, Edits
from spinemri.corrections.names import head_to_foot
from spinemri.results.result import CANAL_PREFIX, Result, Segmentation, Table, level_of


def merge(old: Result, new: Result, parts: Parts, edits: Edits, only: Collection[str] = ()) -> None:
    """Changes `old`. The axial levels in `only` are the only ones taken, whether they were corrected or not."""
    if Parts.SEGMENT in parts and not edits.touch("spine"):
        _replace(old, new, SPINE_PARTS, ("findings", "discs"))
    if Parts.CORD in parts and not edits.touch("cord"):
        _replace(old, new, ("cord",), ("cord",))
    if Parts.CANAL in parts:
        _merge_canal(old, new, edits, only)
    old.provenance = _provenance(old.provenance, new.provenance)


def _replace(old: Result, new: Result, parts: Iterable[str], tables: Iterable[str]) -> None:
    def swap(into: dict[str, Any], source: dict[str, Any], names: Iterable[str]) -> None:
        for name in names:
            into.pop(name, None)
            into.update({name: source[name]} if name in source else {})

    swap(old.segmentations, new.segmentations, parts)
    swap(old.landmarks, new.landmarks, parts)
    swap(old.tables, new.tables, tables)


def _merge_canal(old: Result, new: Result, edits: Edits, only: Collection[str]) -> None:
    tables = [result.tables["canal"] for result in (old, new) if "canal" in result.tables]
    earlier, later = (
        {f"{CANAL_PREFIX}{row['level']}": row for row in result.tables.get("canal", Table((), [])).rows}
        for result in (old, new)
    )
    if only:
        kept = {name for name in earlier if level_of(name) not in only}
        taken = {name for name in later if level_of(name) in only}
    else:
        kept = set(filter(edits.touch, earlier))
        slices = [old.segmentations[name] for name in kept if name in old.segmentations]
        named_since = {name for name, part in new.segmentations.items() if "slice-" in name and _lies_on(part, slices)}
        taken = later.keys() - kept - named_since
    _replace(old, Result(), earlier.keys() - kept, ())
    _replace(old, new, [name for name in later if name in taken], () if only else ("sac",))
    rows = [earlier[name] for name in kept] + [later[name] for name in taken]
    old.tables.pop("canal", None)
    if rows:
        old.tables["canal"] = Table(tables[-1].columns, sorted(rows, key=lambda row: head_to_foot(row["level"])))


def _lies_on(part: Segmentation, others: Iterable[Segmentation]) -> bool:
    return any(np.allclose(part.image.grid.centre, other.image.grid.centre, atol=1) for other in others)


def _provenance(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """A series that this run had no use for keeps what earlier runs found out about it."""
    earlier = {(item["series"], item["series_uid"]): item for item in old.get("inputs", [])}
    inputs = []
    for item in new["inputs"]:
        before = earlier.get((item["series"], item["series_uid"]), item)
        uses = list(dict.fromkeys([*before["used_for"], *item["used_for"]]))
        inputs.append((item if item["used_for"] else before) | {"used_for": uses})
    return new | {"inputs": inputs, "models": old.get("models", {}) | new["models"]}
