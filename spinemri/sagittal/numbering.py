"""Names a whole column at once. Only the offset is chosen, so no name can be skipped or used twice."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from spinemri.anatomy import LEVELS, SPINE_LABELS

# No single vote can veto a numbering, and a place beyond the named levels counts as a weak vote.
VOTE_FLOOR = 0.02
VOTE_ABOVE_T9, VOTE_BELOW_S1 = 0.25, 0.1
SURE_AGREEMENT = 0.97  # On an ordinary spine it is over 0.98.
UNCERTAIN_NUMBERING = "the level numbering is uncertain"
FIRST_LUMBAR = SPINE_LABELS["L1"]


@dataclass(frozen=True, eq=False)
class Numbering:
    labels: np.ndarray  # The SPINE_LABELS value of each place in the column; 0 above T9 and below S1.
    agreement: float  # The network's mean probability for the names given from L1 down.


def number_column(logits: np.ndarray, weights: np.ndarray, first: int | None = None, ends: bool = False) -> Numbering:
    """`logits` (place, level) are pooled over each place, starting with a body. A place not seen has weight 0.

    `first` is the index in LEVELS of the first place, where a user has settled it. Otherwise a column that `ends`
    in view, at a body that the network calls S1, must reach S1: further up the network can lose count.
    """
    places = np.arange(len(logits))
    same_kind = (places[:, None] - np.arange(len(LEVELS))) % 2 == 0
    votes = softmax(np.where(same_kind, logits, -np.inf), axis=1)
    margin = len(places)
    padded = np.pad(votes, ((0, 0), (margin, margin)), constant_values=(VOTE_ABOVE_T9, VOTE_BELOW_S1))

    def support(first: int) -> np.ndarray:
        return padded[places, margin + first + places]

    if first is None:
        offsets = range(3 - margin, len(LEVELS) - 2, 2)
        first = max(offsets, key=lambda first: weights @ np.log(support(first) + VOTE_FLOOR))
        if ends and votes[-1, -1] > 0.5:
            first = max(first, len(LEVELS) - len(places))
    labels = first + places + 1
    labels[(labels < 1) | (labels > len(LEVELS))] = 0
    lumbar = weights * (labels >= FIRST_LUMBAR)
    return Numbering(labels.astype(np.uint8), float(lumbar @ support(first) / max(lumbar.sum(), 1e-9)))
