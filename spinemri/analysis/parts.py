from collections.abc import Iterable
from enum import Flag, auto

from spinemri.errors import InputError


class Parts(Flag):
    """The methods, each named after its command."""

    SEGMENT = auto()
    DISCS = auto()
    CANAL = auto()
    CORD = auto()
    ALL = SEGMENT | DISCS | CANAL | CORD

    @classmethod
    def named(cls, names: Iterable[str]) -> "Parts":
        known = {str(part.name).lower(): part for part in cls} | {"analyze": cls.ALL}
        parts = cls(0)
        for name in names:
            if (part := known.get(name.strip().lower())) is None:
                raise InputError(f"unknown method '{name}': choose from {', '.join(known)}")
            parts |= part
        return parts or cls.ALL
