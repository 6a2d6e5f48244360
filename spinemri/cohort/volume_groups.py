"""Sorts the volume files of one folder into studies, by their names. In doubt they are kept apart."""

import re
from collections.abc import Iterable

from spinemri.study.volume_file import VOLUME_SUFFIXES

_NOT_A_SCAN = re.compile(r"(?<![a-z])(d?seg(mentation)?|masks?|labels?(map)?)(?![a-z])")
_SEQUENCE_WORD = re.compile(
    r"(?<![a-z])(sag(ittal)?|ax(ial)?|tra(ns(vers[ea]l?)?)?|cor(onal)?|t[12]w?|pdw?|stir|tirm|fs|[tf]se|space|dixon)"
    r"(?![a-z])|(?<![a-z0-9])l[1-5][-_]?[ls][1-5](?![0-9])"
)
_BIDS_SESSION = re.compile(r"sub-[a-z0-9]+(_ses-[a-z0-9]+)?(?=_)")


def volume_studies(names: Iterable[str], is_root: bool) -> list[list[str]]:
    stems = {
        name: name.lower().removesuffix(suffix)
        for name in sorted(names)
        for suffix in VOLUME_SUFFIXES
        if name.lower().endswith(suffix) and not _NOT_A_SCAN.search(name.lower())
    }
    groups: dict[str, list[str]] = {}
    for name, stem in stems.items():
        groups.setdefault(_subject(stem), []).append(name)
    # A converter numbers one study's series: 2_sag_t2, 5_ax_t2. Many patients' files would repeat a sequence.
    sequences = [frozenset(word[0] for word in _SEQUENCE_WORD.finditer(stem)) for stem in stems.values()]
    numbered = not any(_BIDS_SESSION.match(stem) for stem in stems.values()) and not is_root
    if stems and numbered and all(sequences) and len(set(sequences)) == len(sequences):
        return [list(stems)]
    return list(groups.values())


def _subject(stem: str) -> str:
    """What is left of a name without the words for plane and sequence."""
    if session := _BIDS_SESSION.match(stem):
        return session[0]
    return " ".join(re.findall(r"[^\W_]+", _SEQUENCE_WORD.sub(" ", stem)))
