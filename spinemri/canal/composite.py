"""SegNet's three-channel input: T1, T2 and their difference. A contrast that was not acquired is left blank."""

import numpy as np


def composite(t1: np.ndarray | None, t2: np.ndarray | None) -> np.ndarray:
    """From standardised windows of the same anatomy. PD, fat-suppressed and unknown contrasts go in as `t2`."""
    if t1 is not None and t2 is not None:
        return np.stack([t1, t2, np.abs(t1 - t2)])
    only = t1 if t2 is None else t2
    assert only is not None
    channels = np.zeros((3, *only.shape), np.float32)
    channels[0 if t2 is None else 1] = only
    return channels
