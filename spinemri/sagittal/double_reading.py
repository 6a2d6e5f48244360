"""Two networks read the same spine. Where their names agree their outlines are averaged; otherwise one is chosen."""

from contextlib import suppress

import numpy as np

from spinemri.anatomy import LEVELS
from spinemri.geometry import Grid
from spinemri.networks.runner import Forward
from spinemri.sagittal.prediction import NoSpineError, Prediction
from spinemri.sagittal.reading import Reading, read_column
from spinemri.threads import in_threads

LEAD = 0.15  # In a dispute the second reader, which has learned from worn discs, wins unless it is this much less sure.
SAME_PLACE_MM = 12.0


def double_read(prediction: Prediction, second: Forward, grid: Grid) -> tuple[Reading, str | None]:
    """The reading to go by, and how the networks disagree. Only the first can refuse a scan."""
    logits = second(prediction.slices)

    def read(share: float) -> Reading | None:
        with suppress(NoSpineError):
            return read_column(prediction.blended(logits, share), grid)
        return None

    first = read_column(prediction, grid)
    other, both = in_threads(read, (1.0, 0.5))
    if not other:
        return first, "the second reader finds no column"
    if not (names := differing_names(first, other)):
        alike = [reading for reading in (both, first, other) if reading and not differing_names(first, reading)]
        return max(alike, key=_completeness), None
    chosen = max(first, other, key=lambda one: (_completeness(one), one.numbering.agreement + LEAD * (one is other)))
    name, rival = names if chosen is first else names[::-1]
    return chosen, f"two networks disagree, so {name} may be {rival}"


def differing_names(one: Reading, other: Reading) -> tuple[str, str] | None:
    """What each calls the lowest disc that they both name, unless that is the same."""
    (centres, labels), (other_centres, other_labels) = map(_named_discs, (one, other))
    distances = np.linalg.norm(centres[:, None, 1:] - other_centres[:, 1:], axis=2)
    for own, theirs in np.argwhere(distances < SAME_PLACE_MM)[-1:]:
        if labels[own] != other_labels[theirs]:
            return LEVELS[labels[own] - 1], LEVELS[other_labels[theirs] - 1]
    return None


def _named_discs(reading: Reading) -> tuple[np.ndarray, np.ndarray]:
    labels = reading.numbering.labels[1::2]
    return reading.column.centres[labels > 0], labels[labels > 0]


def _completeness(reading: Reading) -> tuple[bool, bool]:
    """Whether it reaches a sacrum that is more than a speck, and leaves no full disc below that."""
    sacrum = reading.sacrum
    return sacrum is not None and reading.sizes[sacrum] > 0.25 * np.median(reading.sizes[::2]), not reading.stops_short
