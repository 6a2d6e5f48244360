import numpy as np
from scipy.spatial.transform import Rotation

from spinemri.geometry import Grid, Volume


def turned(rng, degrees):
    axis = rng.normal(size=3)
    return Rotation.from_rotvec(rng.uniform(0, degrees) * axis / np.linalg.norm(axis), degrees=True).as_matrix()


def shuffled(volume, rng):
    """The same anatomy in a random voxel order."""
    return volume.reordered(volume.grid.directions[:, rng.permutation(3)] * rng.choice([-1, 1], 3))


def thickened(volume, count, step_mm=4.0):
    """A one-slice volume repeated to either side."""
    steps = np.column_stack([volume.grid.normal * step_mm, volume.grid.steps[:, 1:]])
    origin = volume.grid.to_patient((0, 0, 0)) - steps[:, 0] * (count // 2)
    voxels = volume.voxels.repeat(count, 0)
    return Volume(voxels, Grid.from_steps(voxels.shape, steps, origin))


def assert_same_volume(found, expected, mm=1e-3):
    found = found.reordered(expected.grid.directions)
    np.testing.assert_array_equal(found.voxels, expected.voxels)
    ends = [(0, 0, 0), np.array(expected.grid.shape) - 1]
    np.testing.assert_allclose(found.grid.to_patient(ends), expected.grid.to_patient(ends), atol=mm)
