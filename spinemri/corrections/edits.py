from dataclasses import dataclass, field

import numpy as np

from spinemri.corrections.names import Rename

SPINE_PARTS = ("spine", "discs", "findings")  # They share one numbering, so they are kept or replaced together.
DECISIONS = ("confirmed", "dismissed")


@dataclass(eq=False)
class Edits:
    """What a reader has changed, by part. Names are in the present numbering."""

    labels: dict[str, np.ndarray] = field(default_factory=dict)  # Whole label maps, on the grid of the part.
    points: dict[str, dict[str, np.ndarray | None]] = field(default_factory=dict)  # None for one that was removed.
    decisions: dict[str, str] = field(default_factory=dict)  # By "LEVEL FINDING".
    chosen: set[str] = field(default_factory=set)  # Axial levels whose slice or name the reader chose.
    shift: int = 0  # Of the numbering, in vertebrae toward the feet.
    cascade_shift: int = 0
    numbering_checked: bool = False
    centreline: np.ndarray | None = None

    def __bool__(self) -> bool:
        return bool(self.labels or self.points or self.chosen or self.touch("spine") or self.centreline is not None)

    def touch(self, part: str) -> bool:
        """Whether a new run would destroy a correction if it replaced this part."""
        if part in SPINE_PARTS:
            return bool(
                self.labels.keys() & SPINE_PARTS
                or self.decisions
                or self.shift
                or self.cascade_shift
                or self.numbering_checked
            )
        return part in self.labels or part in self.points or part in self.chosen

    def resettable(self, part: str) -> bool:
        return self.touch(part) or (part == "cord" and self.centreline is not None)

    def drop(self, part: str) -> None:
        self.labels.pop(part, None)
        self.points.pop(part, None)
        self.chosen.discard(part)

    def rename(self, rename: Rename) -> None:
        self.labels = {rename(part): labels for part, labels in self.labels.items()}
        self.points = {rename(part): points for part, points in self.points.items()}
        self.decisions = {rename(finding): decision for finding, decision in self.decisions.items()}
        self.chosen = set(map(rename, self.chosen))
