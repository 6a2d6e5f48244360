import json
import shutil

import cv2
import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="needs the train extra")

from spinemri import api
from spinemri.anatomy import SPINE_LABELS
from spinemri.cli import main
from spinemri.datasets.manifest import read_manifest
from spinemri.datasets.sagittal_labels import Tissue, partial_labels
from spinemri.networks.prompts import EDGE_CHANNELS, LEVEL_CHANNELS
from spinemri.networks.runner import SHIPPED_MODELS, Model
from spinemri.training.axial_data import AxialWindows
from spinemri.training.labelling import training_slices
from spinemri.training.loop import Schedule, fit
from spinemri.training.losses import sagittal_loss
from spinemri.training.sagittal_data import SagittalBatches


def test_an_interrupted_run_ends_like_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr("spinemri.training.loop.CHECKPOINT_SECONDS", 0)
    schedule = Schedule(steps=140, batch_size=4, learning_rate=0.1, weight_decay=0)

    def run(checkpoint, stop_after=1.0):
        def loss(output, batch, progress):
            if progress > stop_after:
                raise KeyboardInterrupt
            return {"error": ((output - 3 * batch["image"]) ** 2).mean()}

        torch.manual_seed(0)
        network = torch.nn.Conv2d(1, 1, 1)
        fit(
            network,
            lambda rng, size: {"image": rng.standard_normal((size, 1, 2, 2), np.float32)},
            loss,
            schedule,
            checkpoint,
        )
        return network.weight.item()

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "broken", stop_after=0.9)
    assert (tmp_path / "broken").exists()
    assert run(tmp_path / "broken") == run(tmp_path / "whole") == pytest.approx(3, abs=0.05)


def test_train_writes_a_model_folder_that_runs(small_data, tmp_path):
    command = ["train", "axial", str(small_data), "-o", str(tmp_path / "models"), "--steps", "2"]
    shutil.copytree(SHIPPED_MODELS / "axial", tmp_path / "models/axial-base")
    assert main(command) == 0
    assert Model(tmp_path / "models/axial")(np.ones((1, 3, 64, 96))).shape == (1, 5, 64, 96)
    card = json.loads((tmp_path / "models/axial/card.json").read_text())
    assert (card["recipe"]["steps"], card["data"]["sudirman-axial"]["patients"]) == (2, 1)
    assert b"site-packages" not in (tmp_path / "models/axial/graph.onnx").read_bytes()
    assert main(command) == 2


@pytest.mark.parametrize("recipe", ["sac", "saliency", "lower-discs", "upper-disc"])
def test_each_small_recipe_makes_a_model_that_analyze_takes(small_data, tmp_path, recipe):
    for name, shipped in (("labeller", "sagittal"), ("saliency", "saliency"))[: 1 + (recipe == "upper-disc")]:
        shutil.copytree(SHIPPED_MODELS / shipped, tmp_path / "models" / name)
    assert main(["train", recipe, str(small_data), "-o", str(tmp_path / "models"), "--steps", "4"]) == 0
    result = api.demo(models=(models := api.Models(tmp_path / "models")))
    assert models[recipe].checksum != api.Models()[recipe].checksum
    assert result.tables["canal"].rows[-1]["sac_area_mm2"] > 100


def test_the_published_layout_gives_the_same_masks(small_data, tmp_path):
    given = next(scan for scan in read_manifest(small_data, "train") if scan.plane == "axial")
    grey = np.where(given.mask().voxels[0] == 0, 250, 50 * given.mask().voxels[0]).astype(np.uint8)
    for name, pixels in {
        "05_Final_Ground_Truth_Data/Label_Images/L1_0001_D4.png": grey,
        "04_Intermediary_Ground_Truth_Data/T1_Output/T1_0001_D4.png": given.image().voxels[0],
        "04_Intermediary_Ground_Truth_Data/T2_Output/T2_0001_D4.png": given.image().voxels[0],
    }.items():
        (path := tmp_path / "published" / name).parent.mkdir(parents=True)
        cv2.imwrite(path, pixels)
    scans = [scan for split in ("train", "validation") for scan in read_manifest(tmp_path / "published", split)]
    assert [scan.contrast for scan in scans] == ["T1", "T2"]
    np.testing.assert_array_equal(scans[0].mask().voxels, given.mask().voxels)
    assert AxialWindows(scans).batch(np.random.default_rng(0), 4)["image"].shape[:2] == (4, 3)


def test_an_unlabelled_vertebra_is_unknown_until_the_labeller_fills_it(small_data, demo_result, models):
    scans = read_manifest(small_data, "train")
    t12 = demo_result.segmentations["spine"].labels.voxels == SPINE_LABELS["T12"]
    given, completed = partial_labels(scans[0]), training_slices(scans[:1], models["sagittal"])[0]
    assert np.all(given.possible[t12] & (Tissue.BODY | Tissue.OTHER) == Tissue.BODY | Tissue.OTHER)
    assert np.mean(completed.levels[t12[0]] == SPINE_LABELS["T12"]) > 0.6
    np.testing.assert_array_equal(completed.levels[given.levels[0] > 0], given.levels[given.levels > 0])


def test_unknown_pixels_give_no_gradient(small_data):
    batches = SagittalBatches(training_slices(read_manifest(small_data, "train"), None), {"sudirman-sagittal": 1})
    batch = {name: torch.from_numpy(array) for name, array in batches(np.random.default_rng(0), 2).items()}
    logits = torch.zeros(2, EDGE_CHANNELS.stop, *batch["levels"].shape[1:], requires_grad=True)
    sum(sagittal_loss(logits, batch, 0.7).values()).backward()
    unknown = torch.nn.functional.max_pool2d(batch["tissue_known"].float(), 4, 2, 1) == 0
    assert unknown.any()
    assert not logits.grad[:, :3][unknown].any()
    assert logits.grad[:, :3][~unknown].all()
    assert not logits.grad[:, LEVEL_CHANNELS].sum(1)[batch["levels_known"] == 0].any()


def test_evaluate_prints_figures_with_their_counts(small_data, capsys):
    assert main(["evaluate", str(small_data)]) == 0
    rows = {cells[1]: cells[2:] for line in capsys.readouterr().out.splitlines() if len(cells := line.split("|")) > 2}
    dice, _, patients, cases, _ = rows[" Body Dice by name, `sudirman-sagittal` "]
    assert (float(dice), int(patients), int(cases)) == (pytest.approx(1, abs=0.02), 1, 6)
    assert float(rows[" Dice, Thecal sac "][0]) > 0.95
