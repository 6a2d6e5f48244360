import numpy as np
import pytest

from spinemri.anatomy import CANAL, SPINE_LABELS
from spinemri.canal.without_axial import recut, sagittal_sac_ap
from spinemri.demo.cord_phantom import tube_coordinates
from spinemri.geometry import Plane, Volume
from spinemri.sagittal.disc_planes import DiscPlane
from spinemri.study.series import Series, Stack


def tube(degrees):
    """Of radius 7 mm, with a disc square to it."""
    grid, (along, back, left) = tube_coordinates(degrees, spacing=(0.5, 0.5, 1), size_mm=(80, 90, 60))
    point = grid.to_patient(np.unravel_index((along**2 + (back + 9) ** 2 + left**2).argmin(), grid.shape))
    normal = np.linalg.solve(grid.steps.T, [np.diff(along, axis=axis).mean() for axis in range(3)])
    return Volume((np.hypot(back, left) < 7).astype(np.uint8), grid), DiscPlane("L4-L5", point, normal, point)


@pytest.mark.parametrize("degrees", [0, 15, -30])
def test_a_volume_is_recut_in_the_plane_of_the_disc(degrees):
    volume, disc = tube(degrees)
    image = recut(Series(1, [Stack.from_volume(volume)], Plane.SAGITTAL), volume, disc).image()
    assert image.voxels.sum() * image.grid.spacing[1:].prod() == pytest.approx(np.pi * 49, rel=0.02)


@pytest.mark.parametrize("degrees", [0, 15, -30])
def test_the_sacs_depth_on_sagittal_slices(degrees):
    volume, disc = tube(degrees)
    spine = Volume(volume.voxels * SPINE_LABELS[CANAL], volume.grid).viewed(Plane.SAGITTAL)
    assert sagittal_sac_ap(spine, disc) == pytest.approx(14, abs=0.4)
