"""SegNet's three-channel input: T1, T2 and their difference. What was not acquired is left blank."""

import numpy as np


def composite(t1: np.ndarray | None, t2: np.ndarray | None, registered: np.ndarray | bool = True) -> np.ndarray:
    """From standardised windows of the same anatomy. PD, fat-suppressed and unknown contrasts go in as `t2`.

    `registered` is where a pixel of the T1 has one of the T2. In the unregistered region the T1 stands alone.
    """
    if t1 is not None and t2 is not None:
        return np.stack([t1, t2 * registered, np.abs(t1 - t2) * registered])
    only = t1 if t2 is None else t2
    assert only is not None
    channels = np.zeros((3, *only.shape), np.float32)
    channels[0 if t2 is None else 1] = only
    return channels
