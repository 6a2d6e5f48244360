import numpy as np
from scipy import ndimage

from spinemri.anatomy import AAP, DISC, POSTERIOR_ELEMENT, SAC
from spinemri.geometry import Grid, Plane, Volume

PIXEL_MM = 0.6875
GREYS = {0: 120, DISC: 60, POSTERIOR_ELEMENT: 90, SAC: 200, AAP: 200}


def edge_regions(grid, wobble_mm=0.0, seed=0):
    """A disc and an arch on `grid`, with the boundaries that face the canal off by a smooth wave."""
    rng = np.random.default_rng(seed)
    left, back, _ = np.moveaxis(grid.to_patient(np.moveaxis(np.indices(grid.shape), 0, -1)), -1, 0)
    waves = [wobble_mm * np.sin(left / rng.uniform(3, 6) + rng.uniform(0, 6)) for _ in range(2)]
    labels = np.full(grid.shape, AAP, np.uint8)
    labels[back < -8 - 0.008 * left**2 + waves[0]] = DISC
    labels[back > 12 - 0.012 * left**2 + waves[1]] = POSTERIOR_ELEMENT
    labels[np.hypot((back - 2) / 5, left / 7) < 1] = SAC
    labels[(np.abs(left) > 22) | (np.abs(back + 6) > 28)] = 0
    return Volume(labels, grid)


def edge_image(seed=0, noise=5.0):
    """The unwobbled regions with partial volume and noise."""
    steps = Plane.AXIAL.directions * (4, PIXEL_MM, PIXEL_MM)
    grid = Grid.from_steps((1, 120, 96), steps, -steps @ (0, 65.3, 47.8))
    fine = Grid.from_steps((1, 600, 480), steps / (1, 5, 5), grid.to_patient((0, -0.4, -0.4)))
    grey = np.array([*GREYS.values()], float)[edge_regions(fine).voxels[0]].reshape(120, 5, 96, 5).mean((1, 3))
    grey = ndimage.gaussian_filter(grey, 0.5) + np.random.default_rng(seed).normal(0, noise, grey.shape)
    return Volume(grey[None].astype(np.float32), grid)
