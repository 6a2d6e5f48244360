import cv2
import numpy as np
import pytest

from spinemri.canal.bias import bias_corrected
from spinemri.canal.composite import composite
from spinemri.canal.registration import register


@pytest.fixture
def pixels(axials):
    return cv2.resize(axials[1].voxels[0].astype(np.float32), (160, 160), interpolation=cv2.INTER_AREA)


def test_bias_correction_takes_out_most_of_a_coils_fall_off(pixels):
    biased = pixels * np.linspace(0.6, 1.6, len(pixels), dtype=np.float32)[:, None]
    tissue = pixels > 0.2 * pixels.max()
    spreads = [
        np.log(one[tissue] / other[tissue]).std()
        for one, other in ((biased, pixels), (bias_corrected(biased), bias_corrected(pixels)))
    ]
    assert spreads[1] < 0.6 * spreads[0]


@pytest.mark.parametrize("seed", range(3))
def test_registration_finds_a_movement_between_contrasts(pixels, seed):
    rng = np.random.default_rng(seed)
    movement = cv2.getRotationMatrix2D((79.5, 79.5), rng.uniform(-2, 2), 1)
    movement[:, 2] += rng.uniform(-2, 2, 2)
    other_contrast = np.abs(pixels - 0.3 * pixels.max())
    found = register(pixels, cv2.warpAffine(other_contrast, movement, (160, 160)), np.zeros(2))
    np.testing.assert_allclose(found @ (80, 90, 1), movement @ (80, 90, 1), atol=0.4)


def test_the_unregistered_region_holds_t1_alone(pixels):
    registered = np.arange(len(pixels))[:, None] > 40
    channels = composite(pixels, 2 * pixels, registered)
    np.testing.assert_array_equal(channels[:, :40], composite(pixels, None)[:, :40])
    np.testing.assert_array_equal(channels[2, 41:], pixels[41:])
