import numpy as np

from spinemri.geometry import Volume


def unhanded(image: Volume) -> Volume:
    """The same slice, with its columns ordered so that a patient and their mirror image give the same array.

    Pooling, rounding and contour tracing each favour a side. On this array they cannot favour the left or the right.
    """
    profile = image.voxels[0].sum(0, dtype=float)
    leans = profile @ np.linspace(-1, 1, len(profile)) < 0
    return image.reordered(image.grid.directions * (1, 1, -1)) if leans else image
