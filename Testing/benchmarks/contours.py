"""Contour evolution against geodesic active contours and Chan-Vese, by BF-score and time:

python Testing/benchmarks/contours.py DATA
"""

import sys
import time
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage import segmentation

sys.path.insert(0, str(Path(__file__).parents[1]))

from spinemri.anatomy import AAP, DISC, POSTERIOR_ELEMENT, SAC
from spinemri.canal.evolution import evolve_contours, on_pixels
from spinemri.canal.regions import segment_regions
from spinemri.datasets.manifest import read_manifest
from spinemri.evaluation.axial import labelled_slices
from spinemri.networks.runner import Models

from support.edge_phantom import edge_image, edge_regions

REGIONS, ITERATIONS = (DISC, POSTERIOR_ELEMENT), 4


def level_set(move):
    """One run for each region, on the same crop that contour evolution gets."""

    def method(labels, image):
        box = ndimage.find_objects(ndimage.binary_dilation(labels.voxels[0], iterations=6).astype(int))[0]
        pixels, result = image.voxels[0][box] / image.voxels[0][box].max(), labels.voxels[0].copy()
        for region in REGIONS:
            inside = move(pixels, labels.voxels[0][box] == region) > 0
            result[box][result[box] == region] = AAP
            result[box][inside] = region
        return result

    return method


METHODS = {
    "None": lambda labels, image: labels.voxels[0],
    "Contour evolution": lambda labels, image: on_pixels(evolve_contours(labels, image), labels.grid).voxels[0],
    "Geodesic active contours": level_set(
        lambda pixels, start: segmentation.morphological_geodesic_active_contour(
            segmentation.inverse_gaussian_gradient(pixels, sigma=1), ITERATIONS, start
        )
    ),
    "Chan-Vese": level_set(lambda pixels, start: segmentation.morphological_chan_vese(pixels, ITERATIONS, start)),
}


def bf_score(found, truth, tolerance):
    """On the boundaries that face the canal. `tolerance` is in pixels."""
    scores = []
    for region in REGIONS:
        near = ndimage.binary_dilation(np.isin(truth, (SAC, AAP)), iterations=4)
        one, other = ((part == region) & ndimage.binary_dilation(part != region) & near for part in (found, truth))
        if one.any() and other.any():
            shares = [
                np.mean(ndimage.distance_transform_edt(~b)[a] <= tolerance) for a, b in ((one, other), (other, one))
            ]
            scores.append(2 * np.prod(shares) / max(sum(shares), 1e-9))
    return np.mean(scores)


def main(data):
    drawn = [(image, edge_regions(image.grid, 1.0, seed)) for seed in range(20) for image in [edge_image(seed)]]
    model = Models()["axial"]
    real = [
        (image, mask, segment_regions(image, True, model))
        for _, image, mask in labelled_slices(read_manifest(data, "test"))
    ]
    print(f"| Method | {len(drawn)} phantoms, exact | {len(real)} real slices, within a pixel | ms a slice |")
    print("|---|---|---|---|")
    for name, method in METHODS.items():
        known = [bf_score(method(labels, image), edge_regions(image.grid).voxels[0], 0) for image, labels in drawn]
        start = time.perf_counter()
        pairs = [(method(found.labels, image), method(mask, image)) for image, mask, found in real if found]
        milliseconds = 500 * (time.perf_counter() - start) / len(pairs)
        agreement = np.mean([bf_score(*pair, 1) for pair in pairs])
        print(f"| {name} | {np.mean(known):.2f} | {agreement:.2f} | {milliseconds:.0f} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
