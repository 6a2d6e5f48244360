import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from spinemri.geometry import Grid, Plane, Volume
from spinemri.networks.window import Window
from spinemri.study.series import Stack

from support.geometry import assert_same_volume, shuffled, turned


def random_volume(rng, plane):
    voxels = rng.permutation(4 * 6 * 9).reshape(4, 6, 9).astype(np.uint8)
    steps = turned(rng, 20) @ plane.directions * (4.5, 0.6, 0.7)
    return Volume(voxels, Grid.from_steps(voxels.shape, steps, rng.normal(0, 100, 3)))


@pytest.mark.parametrize("seed", range(20))
def test_reordering_leaves_every_voxel_where_it_is(seed):
    rng = np.random.default_rng(seed)
    volume = random_volume(rng, Plane.AXIAL)
    other = shuffled(volume, rng)
    for value in (0, 17, 215):
        here, there = (item.grid.to_patient(np.argwhere(item.voxels == value)) for item in (volume, other))
        np.testing.assert_allclose(here, there, atol=1e-9)


@pytest.mark.parametrize("plane", [Plane.SAGITTAL, Plane.AXIAL])
@pytest.mark.parametrize("seed", range(15))
def test_any_voxel_order_gives_one_view_and_gets_its_own_grid_back(seed, plane):
    rng = np.random.default_rng(seed)
    volume = random_volume(rng, plane)
    stored = shuffled(volume, rng)
    stack = Stack.from_volume(stored)
    view = stack.viewed(stack.volume(), plane)
    assert stack.plane == plane
    np.testing.assert_array_equal(view.voxels, volume.voxels)
    np.testing.assert_array_equal(stack.as_stored(view).voxels, stored.voxels)
    one = stack.as_stored(view.slice(1))
    np.testing.assert_allclose(one.grid.affine, stored.grid.affine, atol=1e-9)
    assert_same_volume(one.reordered(volume.grid.directions).slice(1), volume.slice(1))


@pytest.mark.parametrize("degrees", [-30, 44, 55])
def test_slices_along_a_steep_disc_are_axial_and_stay_whole(degrees):
    steps = Rotation.from_euler("x", degrees, degrees=True).as_matrix() @ Plane.AXIAL.directions * (4, 1, 1)
    volume = Volume(np.arange(60).reshape(3, 4, 5), Grid.from_steps((3, 4, 5), steps))
    assert Plane.with_normal(volume.grid.normal) == Plane.AXIAL
    np.testing.assert_array_equal(volume.viewed(Plane.AXIAL).voxels, volume.voxels)


@pytest.mark.parametrize("seed", range(10))
def test_a_window_pastes_back_where_it_was_cut(seed):
    rng = np.random.default_rng(seed)
    spacing, centre = rng.uniform(0.3, 1.2, 2), rng.uniform(80, 120, 2)
    spot = centre + rng.uniform(-8, 8, 2)
    offsets = (np.moveaxis(np.indices((200, 200)), 0, -1) - spot) * spacing
    image = np.exp(-(offsets**2).sum(-1) / 18).astype(np.float32)
    window = Window(centre, spacing, (64, 96), 1.0)
    pasted = window.paste(window.resample(image), image.shape)
    np.testing.assert_allclose((np.indices(image.shape) * pasted).sum((1, 2)) / pasted.sum(), spot, atol=0.05)
