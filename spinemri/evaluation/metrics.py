"""Measures of agreement, and figures that carry their count and interval."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

RESAMPLES = 1000
MIN_PATIENTS_FOR_INTERVAL = 5


def dice(first: np.ndarray, second: np.ndarray) -> float:
    return float(2 * np.count_nonzero(first & second) / (np.count_nonzero(first) + np.count_nonzero(second)))


def auc(scores: np.ndarray, present: np.ndarray) -> float:
    """The chance that a positive scores above a negative."""
    signs = np.sign(scores[present][:, None] - scores[~present])
    return float(signs.mean() + 1) / 2 if signs.size else float("nan")


def weighted_kappa(grades: np.ndarray, power: int = 2) -> float:
    """Cohen's, from pairs of grades. A disagreement weighs its distance to this power."""
    first, second = grades.T
    by_chance = np.mean(np.abs(first[:, None] - second) ** power)
    return float(1 - np.mean(np.abs(first - second) ** power) / by_chance) if by_chance else float("nan")


@dataclass
class Figure:
    """A statistic over cases. Its interval resamples whole patients, whose cases are not independent."""

    title: str
    statistic: Callable[[np.ndarray], Any] = np.mean
    pattern: str = "{:.3f}"
    cases: dict[str, list[Any]] = field(default_factory=dict)

    def add(self, patient: str, case: float | Sequence[float]) -> None:
        self.cases.setdefault(patient, []).append(case)

    @property
    def value(self) -> float:
        return float(self.statistic(np.concatenate(list(self.cases.values()), dtype=float)))

    def table_row(self) -> str:
        patients = [np.array(cases, float) for cases in self.cases.values()]
        interval = ""
        if len(patients) >= MIN_PATIENTS_FOR_INTERVAL:
            draws = np.random.default_rng(0).integers(len(patients), size=(RESAMPLES, len(patients)))
            values = [self.statistic(np.concatenate([patients[index] for index in draw])) for draw in draws]
            if np.isfinite(values).any() and np.nanmin(values) < np.nanmax(values):
                interval = " to ".join(map(self.pattern.format, np.nanpercentile(values, [2.5, 97.5])))
        cases = sum(map(len, patients))
        return f"| {self.title} | {self.pattern.format(self.value)} | {interval} | {len(patients)} | {cases} |"


class Figures(dict[str, Figure]):
    """Figures by title, in the order of their first case."""

    def add(self, title: str, patient: str, case: float | Sequence[float], **form: Any) -> None:
        self.setdefault(title, Figure(title, **form)).add(patient, case)

    def add_auc(self, title: str, patient: str, score: float, present: bool) -> None:
        self.add(title, patient, (score, present), statistic=lambda cases: auc(cases[:, 0], cases[:, 1] > 0))

    def add_share(self, title: str, patient: str, holds: bool) -> None:
        self.add(title, patient, holds, pattern="{:.1%}")
