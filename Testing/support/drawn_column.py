"""A drawn column, and a stand-in network that reads it off by its grey values."""

import cv2
import numpy as np

from spinemri.anatomy import LEVELS, SPINE_LABELS
from spinemri.geometry import Grid, Plane, Volume
from spinemri.networks.prompts import PROMPTS

LUMBAR = LEVELS[SPINE_LABELS["L1"] - 1 :]


def drawn(pitch=36, slices=5, lean=0.0, fused=(), levels=LUMBAR):
    """Grey 1 for bodies and 2 for discs. Each slice is shifted by `lean` mm, as in scoliosis."""
    truth = np.zeros((slices + 4, 288, 128), np.uint8)
    for index in range(2, slices + 2):
        top = 20 + lean * (index - slices / 2)
        for level in levels:
            height = pitch * (0.22 if "-" in level else 0.78)
            truth[index, round(top) : round(top + height), 40:80] = SPINE_LABELS[level]
            top += height
    grey = np.where(truth > 0, 2 - truth % 2, 0)
    grey[np.isin(truth, [SPINE_LABELS[level] for level in fused])] = 1
    return Volume(grey, Grid.from_steps(grey.shape, Plane.SAGITTAL.directions * (4, 1, 1))), truth


def stand_in(pitch=36, first="L1"):
    def network(slices):
        outputs = np.full((len(slices), len(PROMPTS), *np.array(slices.shape[2:]) // 2), -40, np.float32)
        for image, logits in zip(slices[:, 0], outputs, strict=True):
            grey = 2 * (image - image.min()) / max(np.ptp(image), 1e-6)
            for channel in (0, 1):
                share = cv2.resize((grey.round() == channel + 1).astype(np.float32), None, fx=0.5, fy=0.5)
                logits[channel] = 16 * share - 8
        for place, level in enumerate(LEVELS[LEVELS.index(first) :]):
            centre = (20 + pitch * (0.39 + place / 2)) / 2
            outputs[:, 2 + SPINE_LABELS[level]] = -np.abs(np.arange(outputs.shape[2]) - centre)[:, None]
        return outputs

    return network
