"""Data folders made of the demo study, model-labelled."""

import shutil

import numpy as np
import pytest
import SimpleITK as sitk

from spinemri.anatomy import CANAL, DISCS, LEVELS, SPINE_LABELS
from spinemri.datasets.layouts import read_scans
from spinemri.datasets.sagittal_labels import Tissue, partial_labels
from spinemri.datasets.scores import UNKNOWN, known_scores
from spinemri.demo import demo_files
from spinemri.errors import InputError
from spinemri.geometry import Volume
from spinemri.networks.prompts import SCORES
from spinemri.study.volume_file import itk_image


@pytest.fixture
def spine(demo_result):
    return demo_result.segmentations["spine"]


def score(scan, level, name):
    return known_scores(scan, partial_labels(scan).levels)[LEVELS.index(level), SCORES.index(name)]


def test_spider_is_read_as_it_is_published(tmp_path, spine):
    levels = spine.on_image().voxels.astype(np.int16)
    from_below = (SPINE_LABELS["S1"] + 1 - levels) // 2
    mask = np.select(
        [levels == SPINE_LABELS[CANAL], levels == 0, levels % 2 == 0], [100, 0, 200 + from_below], from_below
    )
    for folder, voxels in (("images", spine.image.voxels), ("masks", mask.astype(np.int16))):
        (tmp_path / folder).mkdir()
        sitk.WriteImage(itk_image(Volume(voxels, spine.image.grid)), tmp_path / folder / "7_t2_SPACE.mha")
    (tmp_path / "radiological_gradings.csv").write_text(
        "Patient,IVD label,Modic,UP endplate,LOW endplate,Spondylolisthesis,Disc herniation,Disc narrowing,"
        "Disc bulging,Pfirrman grade\n7,2,0,0,1,0,0,0,1,4\n8,1,0,0,0,0,0,0,0,1\n"
    )
    (scan,) = read_scans(tmp_path)
    for level in ("L2", "L3-L4", "L5", "L5-S1"):
        assert np.mean(partial_labels(scan).levels[levels == SPINE_LABELS[level]] == SPINE_LABELS[level]) > 0.9
    assert [score(scan, "L4-L5", name) for name in ("pfirrmann", "endplate defect", "herniation")] == [0.75, 1, 0]
    assert score(scan, "L5-S1", "pfirrmann") == UNKNOWN


def test_a_corrected_folder_gives_its_names_and_decisions(tmp_path, demo_folder, spine):
    folder = shutil.copytree(demo_folder, tmp_path / "results/one")
    labels = sitk.ReadImage(folder / "spine.seg.nrrd")
    for key in labels.GetMetaDataKeys():  # Names count, whatever their values.
        labels.SetMetaData(key, {"S1": "S2", "L1": "T12", "T12": "L1"}.get(text := labels.GetMetaData(key), text))
    sitk.WriteImage(labels, folder / "spine.seg.nrrd")
    (folder / "findings.csv").write_text("level,finding,decision\nL4-L5,bulge,confirmed\nL4,degeneration,dismissed\n")
    with pytest.raises(InputError, match="--images"):
        read_scans(tmp_path / "results")

    (scan,) = read_scans(tmp_path / "results", images=demo_files()[0].parent)
    np.testing.assert_array_equal(scan.image().voxels, spine.image.voxels)
    given, before = partial_labels(scan), spine.on_image().voxels
    assert set(given.levels[before == SPINE_LABELS["L1"]]) == {SPINE_LABELS["T12"]}
    assert not given.levels[before == SPINE_LABELS["S1"]].any()
    assert set(given.possible[before == SPINE_LABELS[CANAL]]) == {Tissue.CANAL}
    assert set(given.possible[before == SPINE_LABELS[DISCS[-2]]]) == {Tissue.DISC}
    assert (score(scan, "L4-L5", "bulge"), score(scan, "L4", "degeneration")) == (1, 0)
    assert score(scan, "L3-L4", "bulge") == UNKNOWN


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        (None, "no manifest.csv"),
        ("dataset,patient\nsite,1", "no column split"),
        ("dataset,patient,split,plane,contrast,image,mask,pixel_mm\nsite,1,train,sideways,T2,a.nii,b.nii,", "line 2"),
    ],
)
def test_an_unusable_data_folder_is_refused_with_its_cause(tmp_path, manifest, cause):
    if manifest:
        (tmp_path / "manifest.csv").write_text(manifest)
    with pytest.raises(InputError, match=cause):
        read_scans(tmp_path)
