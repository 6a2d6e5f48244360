"""A patient's age, sex and height, as people and scanners write them. Results never hold them."""

import re
from dataclasses import dataclass

from spinemri.errors import InputError

_SEXES = dict.fromkeys(("m", "male", "man"), "M") | dict.fromkeys(("f", "female", "woman", "w"), "F")
_NOT_GIVEN = ("", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "u", "o", "other")


@dataclass(frozen=True)
class Demographics:
    age: float | None = None
    sex: str | None = None  # M or F.
    height_cm: float | None = None

    @classmethod
    def parse(cls, age: object = None, sex: object = None, height: object = None) -> "Demographics":
        """Height may be in metres or centimetres."""
        years, size = parse_number(age, "age", r"y|yrs?|years?"), parse_number(height, "height", "c?m")
        if years is not None and not 0 < years <= 120:
            raise InputError(f"the age '{age}' is not in years")
        height_cm = None if size is None else 100 * size if size < 3 else size
        if height_cm is not None and not 100 <= height_cm <= 250:
            raise InputError(f"the height '{height}' is not an adult's in m or cm")
        if (word := _text(sex)) not in (*_SEXES, *_NOT_GIVEN):
            raise InputError(f"the sex '{sex}' is not clear: write F or M")
        return cls(years, _SEXES.get(word), height_cm)

    @property
    def missing(self) -> list[str]:
        return [name for name, value in (("age", self.age), ("sex", self.sex), ("height", self.height_cm)) if not value]

    def completed_by(self, other: "Demographics") -> "Demographics":
        return Demographics(self.age or other.age, self.sex or other.sex, self.height_cm or other.height_cm)


def _text(value: object) -> str:
    return "" if value is None else str(value).strip().casefold()


def parse_number(value: object, name: str, units: str) -> float | None:
    if (text := _text(value)) in _NOT_GIVEN:
        return None
    if not (match := re.fullmatch(rf"\+?(\d+(?:[.,]\d*)?(?:e[+-]?\d+)?)\s*(?:{units})?", text)):
        raise InputError(f"the {name} '{value}' is not a number")
    return float(match[1].replace(",", "."))
