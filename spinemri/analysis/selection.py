"""Settles each series' plane and contrast, and ranks the series for each method."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TypeVar

from spinemri.analysis.appearance import check_is_mri, contrast_from_image
from spinemri.analysis.overrides import Overrides
from spinemri.errors import InputError
from spinemri.geometry import Plane
from spinemri.networks.runner import Models
from spinemri.sagittal.anchor import Anchor
from spinemri.study.series import Contrast, Series, Study

Choice = TypeVar("Choice", bound=StrEnum)
SAGITTAL_PREFERENCE = (Contrast.T2, Contrast.T1, Contrast.PD, Contrast.FAT_SUPPRESSED, None)


@dataclass(eq=False)
class Selection:
    sagittal: list[Series] = field(default_factory=list)  # The best first.
    axial: list[Series] = field(default_factory=list)
    rejected: list[str] = field(default_factory=list)  # Why series that would have served cannot.
    anchor: Anchor | None = None


def select_series(study: Study, overrides: Overrides, models: Models, with_axial: bool) -> Selection:
    by_number = {series.number: series for series in study.series}
    for number, plane in _by_series(overrides.get("plane"), Plane, by_number).items():
        by_number[number].plane = plane
    for number, contrast in _by_series(overrides.get("contrast"), Contrast, by_number).items():
        by_number[number].contrast, by_number[number].contrast_source = contrast, "option"

    selection = Selection(anchor=Anchor.parse(anchor) if (anchor := overrides.get("anchor")) else None)
    sagittal = _candidates(by_number, Plane.SAGITTAL, overrides.get("sagittal"))
    axial = _candidates(by_number, Plane.AXIAL, overrides.get("axial")) if with_axial else []
    if not sagittal:
        sagittal = [series for series in study.series if series.plane and series.main_stack.can_be_recut]
    problems = {series: _examine(series, models) for series in dict.fromkeys(sagittal + axial)}
    problems |= {series: "it has no orientation, so give --plane" for series in study.series if not series.plane}
    selection.rejected = [f"{series}: {problem}" for series, problem in problems.items() if problem]
    selection.axial = [series for series in axial if not problems[series]]
    selection.sagittal = _ranked_sagittal([series for series in sagittal if not problems[series]])
    return selection


def _by_series(
    given: str | Mapping[int, str] | None, kind: type[Choice], by_number: Mapping[int, Series]
) -> dict[int, Choice]:
    names = {choice.casefold(): choice for choice in kind}
    chosen = {}
    for number, name in (dict.fromkeys(by_number, given) if isinstance(given, str) else given or {}).items():
        if name.casefold() not in names:
            raise InputError(f"unknown {kind.__name__.lower()} '{name}': choose from {', '.join(kind)}")
        chosen[_numbered(by_number, number).number] = names[name.casefold()]
    return chosen


def _numbered(by_number: Mapping[int, Series], number: int) -> Series:
    if number not in by_number:
        raise InputError(f"there is no series {number}: the study has {', '.join(map(str, by_number))}")
    return by_number[number]


def _candidates(by_number: Mapping[int, Series], plane: Plane, chosen: int | None) -> list[Series]:
    if chosen is None:
        return [series for series in by_number.values() if series.plane == plane and not series.localiser]
    if (series := _numbered(by_number, chosen)).plane != plane:
        raise InputError(f"{series} is {series.plane or 'without orientation'}, not {plane}")
    return [series]


def _examine(series: Series, models: Models) -> str | None:
    """Looks at one slice, which also gives the contrast where it is not yet known. Returns why it cannot be used."""
    stack = series.main_stack
    if not (image := stack.middle_slice()):
        return "its images are damaged or truncated"
    try:
        check_is_mri(image)
    except InputError as error:
        return str(error)
    if series.contrast is None and series.plane in (Plane.SAGITTAL, Plane.AXIAL):
        series.contrast = contrast_from_image(stack.viewed(image, series.plane), series.plane, models)
        series.contrast_source = "image" if series.contrast else ""
    return None


def _ranked_sagittal(candidates: list[Series]) -> list[Series]:
    """By contrast, but after all others those that are short of slices or as coarse as a localiser."""

    def voxel_mm3(series: Series) -> float:
        return float(series.main_stack.grid.spacing.prod())

    def width_mm(series: Series) -> float:
        return float(len(series.main_stack.present) * series.main_stack.grid.spacing[0])

    def rank(series: Series) -> tuple[bool, int, float]:
        coarse = series.main_stack.grid.spacing[0] > 5.5 and voxel_mm3(series) > 2 * min(map(voxel_mm3, candidates))
        narrow = width_mm(series) < min(0.5 * max(map(width_mm, candidates)), 30)
        return coarse or narrow, SAGITTAL_PREFERENCE.index(series.contrast), voxel_mm3(series)

    return sorted(candidates, key=rank)
