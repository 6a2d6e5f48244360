"""A site's normative model of the sac's area, and a patient's place in it."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import NormalDist

from spinemri.errors import InputError
from spinemri.results.result import Result, Row
from spinemri.study.demographics import Demographics

NORMS_FORMAT = 1
REFERENCE_AGE, REFERENCE_HEIGHT_CM = 50.0, 170.0
NORM_CELLS = ("expected_area_mm2", "area_reduction_percent", "area_percentile")
TERMS = ("per_year", "male", "per_cm", "male_per_cm")


@dataclass(frozen=True)
class Norms:
    """area ~ level + age + sex + height + sex:height + (1 | subject), in mm2."""

    levels: dict[str, float]  # The area of a woman of the reference age and height.
    per_year: float
    male: float
    per_cm: float
    male_per_cm: float
    subject_sd: float
    residual_sd: float
    age_range: tuple[float, float]
    height_range_cm: tuple[float, float]
    subjects: int
    standard_errors: dict[str, float]

    @classmethod
    def read(cls, path: Path) -> "Norms":
        try:
            stored = json.loads(path.read_text(encoding="utf-8"))
            if stored.pop("format") > NORMS_FORMAT:
                raise InputError("the norms file needs a newer version of SpineMRI")
            return cls(**stored)
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError("the norms file is missing or damaged: make it with spinemri norms") from error

    def write(self, path: Path) -> None:
        path.write_text(json.dumps({"format": NORMS_FORMAT, **asdict(self)}, indent=2) + "\n", encoding="utf-8")

    def lines(self) -> Iterator[str]:
        woman = f"a woman of {REFERENCE_AGE:.0f} years and {REFERENCE_HEIGHT_CM:.0f} cm"
        yield f"Sac area in mm2, with standard errors. The levels are those of {woman}."
        for name, value in (self.levels | {name: getattr(self, name) for name in TERMS}).items():
            yield f"{name:<14}{value:8.2f} ({self.standard_errors[name]:.2f})"
        yield f"SD {self.subject_sd:.1f} between subjects, and {self.residual_sd:.1f} within one"

    def doubts(self, patient: Demographics) -> list[str]:
        if missing := patient.missing:
            return [f"no comparison with the norms: the patient's {' and '.join(missing)} must be given"]
        spans = {"age": (patient.age, self.age_range), "height": (patient.height_cm, self.height_range_cm)}
        outside = [name for name, (value, (low, high)) in spans.items() if not low <= (value or 0) <= high]
        return [f"the patient's {name} is outside the range that the norms were fitted to" for name in outside]

    def add_to(self, result: Result, patient: Demographics) -> None:
        if canal := result.tables.get("canal"):
            result.review += self.doubts(patient)
            canal.rows = [row | self.compare(row, patient) for row in canal.rows]

    def compare(self, row: Row, patient: Demographics) -> Row:
        """The cells that a row of `canal.csv` gains."""
        area, level = row.get("sac_area_mm2"), str(row["level"])
        if not isinstance(area, float) or level not in self.levels:
            return {}
        if patient.age is None or patient.height_cm is None or patient.sex is None:
            return {}
        male, taller = patient.sex == "M", patient.height_cm - REFERENCE_HEIGHT_CM
        expected = self.levels[level] + self.per_year * (patient.age - REFERENCE_AGE) + self.per_cm * taller
        expected += male * (self.male + self.male_per_cm * taller)
        # A new patient's own intercept is unknown, so both variances count.
        spread = NormalDist(expected, (self.subject_sd**2 + self.residual_sd**2) ** 0.5)
        return dict(zip(NORM_CELLS, (expected, 100 * (1 - area / expected), 100 * spread.cdf(area)), strict=True))
