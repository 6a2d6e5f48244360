"""Where to look for each finding that is present: a part of its vertebra or disc, not the lesion's outline."""

from collections.abc import Iterable

import numpy as np
from scipy import ndimage

from spinemri.anatomy import SPINE_LABELS
from spinemri.geometry import Volume, unit
from spinemri.results.result import Row
from spinemri.sagittal.column import DOWN, disc_normal
from spinemri.sagittal.findings import DISC_SHAPES

FRONT, BACK = 0.25, 0.75  # Shares of a disc's length. A node's region lies between them, the other three's behind.


def finding_regions(labels: Volume, rows: Iterable[Row]) -> tuple[Volume, dict[str, int]]:
    """A label map on the grid of the spine's `labels`, and the value of each `LEVEL FINDING` in it."""
    regions, names = np.zeros(labels.grid.shape, np.uint8), dict[str, int]()
    boxes = ndimage.find_objects(labels.voxels, max(SPINE_LABELS.values()))
    for row in (row for row in rows if row["present"]):
        value = SPINE_LABELS[str(row["level"])]
        box = boxes[value - 1]
        voxels = np.argwhere(labels.voxels[box] == value)
        if row["finding"] != "degeneration":
            points = voxels * labels.grid.spacing
            along = points @ unit(np.cross([1, 0, 0], disc_normal(points, DOWN)))
            share = (along - along.min()) / max(np.ptp(along), 1e-6)
            voxels = voxels[share >= BACK if row["finding"] in DISC_SHAPES else (share > FRONT) & (share < BACK)]
        names[f"{row['level']} {row['finding']}"] = len(names) + 1
        regions[box][tuple(voxels.T)] = len(names)
    return Volume(regions, labels.grid), names
