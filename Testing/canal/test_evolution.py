import numpy as np
import pytest

from spinemri.anatomy import AAP, DISC, POSTERIOR_ELEMENT, SAC
from spinemri.canal.evolution import evolve_contours, on_pixels
from spinemri.geometry import Volume

from support.edge_phantom import edge_image, edge_regions

EDGE_LENGTH_MM = 44


def error_mm(labels, region):
    """The mean distance between a boundary and the true one."""
    wrong = (labels.voxels == region) != (edge_regions(labels.grid).voxels == region)
    rows = np.abs(labels.grid.to_patient(np.argwhere(wrong))[:, 1]) < 18  # Only the side that faces the canal.
    return rows.sum() * labels.grid.spacing[1:].prod() / EDGE_LENGTH_MM


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("region", [DISC, POSTERIOR_ELEMENT])
def test_a_perturbed_outline_returns_to_the_known_edge(seed, region):
    image = edge_image(seed)
    perturbed = edge_regions(image.grid, wobble_mm=1.0, seed=seed)
    assert error_mm(perturbed, region) > 0.45
    assert error_mm(evolve_contours(perturbed, image), region) < 0.2


def test_only_the_chosen_boundaries_move():
    image = edge_image()
    perturbed = edge_regions(image.grid, wobble_mm=1.0)
    evolved = on_pixels(evolve_contours(perturbed, image, [(DISC, AAP)]), image.grid)
    changed = {region: np.sum((evolved.voxels == region) != (perturbed.voxels == region)) for region in range(4)}
    assert changed[DISC] > 30
    assert max(changed[POSTERIOR_ELEMENT], changed[SAC]) < 6


def test_an_image_without_edges_pulls_nothing():
    labels = edge_regions(edge_image().grid)
    evolved = evolve_contours(labels, Volume(np.ones(labels.grid.shape, np.float32), labels.grid))
    assert error_mm(evolved, DISC) < 0.2
