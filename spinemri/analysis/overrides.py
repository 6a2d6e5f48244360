from collections.abc import Mapping, Sequence
from typing import TypedDict


class Overrides(TypedDict, total=False):
    """In place of what is recognised. `plane` and `contrast` take one value for all series, or one by series number."""

    plane: str | Mapping[int, str] | None
    contrast: str | Mapping[int, str] | None
    sagittal: int | None  # The number of the series to use.
    axial: int | None
    anchor: str | tuple[str, str | Sequence[float]] | None  # A level, and a point in it or its automatic name.
    # For the norms. Height is in metres or centimetres.
    age: float | str | None
    sex: str | None
    height: float | str | None
