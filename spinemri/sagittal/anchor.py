"""A user's word on one level, from which all the others are counted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spinemri.anatomy import DISCS, LEVELS, SPINE_LABELS
from spinemri.errors import InputError
from spinemri.geometry import Grid
from spinemri.sagittal.column import Column

AnchorOption = str | tuple[str, str | Sequence[float]]


@dataclass(frozen=True, eq=False)
class Anchor:
    level: str
    target: str | np.ndarray  # The name that the structure gets without an anchor, or a point in it, in LPS.

    def __str__(self) -> str:
        target = self.target if isinstance(self.target, str) else ",".join(f"{value:g}" for value in self.target)
        return f"{self.level}={target}"

    @classmethod
    def parse(cls, option: AnchorOption) -> "Anchor":
        """From `L4=L5`, `L4=x,y,z`, or a pair of those two sides."""
        try:
            level, target = option.split("=") if isinstance(option, str) else option
            level = level.strip().upper()
            if isinstance(target, str) and (name := target.strip().upper()) in LEVELS:
                if level in LEVELS and (level in DISCS) == (name in DISCS):
                    return cls(level, name)
            else:
                point = np.array(target.split(",") if isinstance(target, str) else target, float).reshape(3)
                if level in LEVELS and np.isfinite(point).all():
                    return cls(level, point)
        except (ValueError, TypeError, AttributeError):
            pass
        raise InputError(
            "an anchor is LEVEL=X,Y,Z with a point in LPS millimetres, or LEVEL=NAME with the name that the same "
            "vertebra or disc gets without it, such as L4=L5; levels run from T9 to S1"
        )

    def place(self, column: Column, labels: np.ndarray, grid: Grid) -> int:
        """In the column, whose places have `labels` without the anchor. `grid` is the sagittal view's."""
        if isinstance(self.target, str):
            if SPINE_LABELS[self.target] not in labels:
                raise InputError(f"the anchor names {self.target}, which was not found")
            return int(np.argmax(labels == SPINE_LABELS[self.target]))
        point = grid.to_index(self.target) * grid.spacing
        if (place := int(column.places(point[None], np.array([self.level in DISCS]))[0])) < 0:
            raise InputError(
                f"the anchor's point is not at a {'disc' if self.level in DISCS else 'vertebra'}: is it LPS?"
            )
        return place
