import numpy as np
from scipy.spatial.transform import Rotation

from spinemri.canal.slice_choice import axial_slices, every_position, partner_of, slice_through
from spinemri.geometry import SUPERIOR, Grid, Plane, Volume
from spinemri.sagittal.disc_planes import DiscPlane
from spinemri.study.series import Contrast, Series, Stack


def stack(z, degrees=0, count=3):
    """Slices 4 mm apart, the middle one through (0, 0, z)."""
    steps = Rotation.from_euler("x", degrees, degrees=True).as_matrix() @ Plane.AXIAL.directions * (4, 1, 1)
    grid = Grid.from_steps((count, 101, 101), steps, np.array([0, 0, z]) - steps @ (count // 2, 50, 50))
    return Stack.from_volume(Volume(np.zeros(grid.shape), grid))


def series(number, contrast, *stacks):
    return Series(number, list(stacks), Plane.AXIAL, contrast)


def disc(z, y=0):
    return DiscPlane("L4-L5", np.array([0, y - 15, z]), SUPERIOR, np.array([0, y, z]))


def test_the_nearest_slice_is_chosen_and_a_far_one_never():
    slices = axial_slices([series(1, Contrast.T2, stack(0), stack(35))])
    assert slice_through(disc(32), slices).centre[2] == 31
    assert slice_through(disc(17), slices) is None
    assert slice_through(disc(0, y=200), slices) is None


def test_t2_is_preferred_unless_it_is_badly_tilted():
    aligned = series(2, Contrast.PD, stack(0))
    for degrees, contrast in ((5, Contrast.T2), (25, Contrast.PD)):
        slices = axial_slices([aligned, series(1, Contrast.T2, stack(0, degrees))])
        assert slice_through(disc(0), slices).series.contrast == contrast


def test_t1_and_t2_pair_by_position_whatever_their_order():
    t2, t1 = series(1, Contrast.T2, stack(0, 10), stack(35)), series(2, Contrast.T1, stack(35), stack(70), stack(0, 10))
    slices = axial_slices([t1, t2])
    for z in (0, 39):
        chosen = slice_through(disc(z), slices)
        assert (chosen.series, partner_of(chosen, slices).series) == (t2, t1)
        np.testing.assert_allclose(partner_of(chosen, slices).centre, chosen.centre)
    assert partner_of(slice_through(disc(70), slices), slices) is None


def test_a_damaged_slice_gives_way_to_its_neighbour():
    damaged = stack(0)
    damaged.decode = lambda index: None if index == 1 else np.zeros((101, 101))
    assert slice_through(disc(1), axial_slices([series(1, Contrast.T2, damaged)])).centre[2] == 4


def test_without_levels_each_position_is_measured_once_from_head_to_foot():
    all_series = [series(1, Contrast.T1, stack(0), stack(35, count=1)), series(2, Contrast.T2, stack(0))]
    chosen = every_position(axial_slices(all_series))
    assert [(item.centre[2], item.series.number) for item in chosen] == [(35, 1), (4, 2), (0, 2), (-4, 2)]
