"""Each stage of the text-guided method for a few steps, with no download."""

import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="needs the train extra")

from spinemri import api
from spinemri.cli import main
from spinemri.datasets.manifest import read_manifest
from spinemri.datasets.reports import REPORTS
from spinemri.demo import demo_files
from spinemri.networks.prompts import PROMPTS
from spinemri.networks.runner import SHIPPED_MODELS, Model
from spinemri.training import segmenter_recipe
from spinemri.training.calibration import Case, calibrated_findings
from spinemri.training.cyclegan import CycleGan, synthesised
from spinemri.training.labelling import training_slices
from spinemri.training.masked_pretraining import MaskedBatches
from spinemri.training.recipe import Job
from spinemri.training.sagittal_recipes import BASE, FINDINGS
from spinemri.training.text_adaptation import NOT_MASKED, SentencePairs, sentences

SHORT = ["--steps", "2", "--batch-size", "2"]


@pytest.fixture
def bert(tmp_path, small_data):
    """A tiny one with random weights. The data folder gets reports for it."""
    from transformers import BertConfig, BertForPreTraining, BertTokenizer

    report = "mild disc bulge at l4. the canal is narrow. no root is compressed"
    (small_data / REPORTS).write_text(f"patient,split,report\ntrain-1,train,{report}\ntest-1,test,never read. at all")
    words = {word for text in (report, *PROMPTS) for word in text.lower().replace("-", " ").replace(".", "").split()}
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(words)]
    (folder := tmp_path / "bert").mkdir()
    (folder / "vocab.txt").write_text("\n".join(vocabulary))
    BertTokenizer.from_pretrained(folder).save_pretrained(folder)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    BertForPreTraining(BertConfig(vocab_size=len(vocabulary), **sizes)).save_pretrained(folder)
    return folder


def test_sentence_pairs_hide_words_and_tell_true_successors(small_data, bert):
    from transformers import AutoTokenizer

    tokenizer, reports = AutoTokenizer.from_pretrained(bert), sentences(small_data, "train")
    batch = SentencePairs(reports, tokenizer)(np.random.default_rng(0), 200)
    hidden = batch["words"] != NOT_MASKED
    assert set(batch["input_ids"][hidden]) == {tokenizer.mask_token_id}
    assert hidden.sum() / (batch["attention_mask"].sum() - 3 * 200) == pytest.approx(0.4, abs=0.04)
    texts = tokenizer.batch_decode(np.where(hidden, batch["words"], batch["input_ids"]), skip_special_tokens=True)
    assert {text for text, unrelated in zip(texts, batch["unrelated"], strict=True) if not unrelated} == {
        " ".join(reports[0][:2]),
        " ".join(reports[0][1:]),
    }


def test_the_segmenter_starts_from_the_adapted_text_and_the_pretrained_encoder(small_data, bert, tmp_path, monkeypatch):
    monkeypatch.setattr("spinemri.training.masked_pretraining.inherit_channels", lambda *_: None)
    shutil.copytree(SHIPPED_MODELS / "sagittal", (models := tmp_path / "models") / "labeller")
    for stage in ("text", "encoder"):
        assert main(["train", stage, str(small_data), "-o", str(models), *SHORT, "--text-encoder", str(bert)]) == 0
    network, card = replace(BASE, stages=("text", "encoder")).network(Job("sagittal-base", small_data, models, [], []))
    assert card["text_encoder"].endswith("bert, adapted to reports")
    np.testing.assert_array_equal(network.prompt_embeddings, Model(models / "text").arrays["prompts"])
    for name, weights in Model(models / "encoder").arrays.items():
        np.testing.assert_array_equal(network.encoder.state_dict()[name], weights)


def test_pretraining_hides_60_percent_of_each_slice():
    batches = MaskedBatches(lambda rng, size: {"image": np.ones((size, 1, 160, 128))})
    hidden = batches(np.random.default_rng(0), 2)["hidden"]
    assert hidden.mean((1, 2, 3)).tolist() == [0.6, 0.6]
    assert (hidden[0] != hidden[1]).any()


def test_generators_and_critics_each_learn_from_their_own_term():
    network = CycleGan(4, 1, ["T1"])
    for name, term in network(torch.rand(1, 2, 32, 32)).items():
        network.zero_grad()
        term.backward(retain_graph=True)
        moved = {key.split(".")[0] for key, p in network.named_parameters() if p.grad is not None and p.grad.any()}
        assert moved == ({"critics"} if name == "critics" else {"translator", "returns"})


def test_a_synthetic_slice_is_moved_back_on_its_source(sagittal):
    image = sagittal.voxels[0] / np.float32(sagittal.voxels.max())
    (fake,) = synthesised(image, sagittal.grid.spacing[1:], lambda batch: np.roll(batch**2, (2, -1), (2, 3)))
    assert np.abs(cv2.phaseCorrelate(image**2, fake)[0]).max() < 0.5


def test_cyclegan_needs_two_sequences_and_then_feeds_the_segmenter(small_data, tmp_path):
    command = ["train", "cyclegan", str(small_data), "-o", str(tmp_path / "models"), *SHORT]
    assert main(command) == 2
    manifest = (small_data / "manifest.csv").read_text()
    second = manifest.splitlines()[1].replace("train-1", "train-2").replace("T2", "T1").replace("-mask", "-t1")
    shutil.copy(small_data / "sagittal-mask.png", small_data / "sagittal-t1.png")
    (small_data / "manifest.csv").write_text(f"{manifest}\n{second}")
    assert main(command) == 0
    job = Job("sagittal-base", small_data, tmp_path / "models", read_manifest(small_data, "train"), [])
    slices = replace(BASE, stages=("cyclegan",)).slices(job)
    assert [len(item.synthetic) for item in slices if item.levels.any()] == [1, 0]


def test_no_fold_learns_the_findings_of_the_patients_that_it_scores(small_data, tmp_path, monkeypatch):
    scan = read_manifest(small_data, "train")[0]
    scans = [replace(scan, patient=str(number), decisions=(("L4-L5", "bulge", True),)) for number in range(16)]
    taught, scored = [], []
    monkeypatch.setattr(
        segmenter_recipe,
        "fit",
        lambda _, batches, *rest: taught.append({s.scan.patient for s in batches.slices if (s.scores == 1).any()}),
    )
    monkeypatch.setattr(segmenter_recipe, "finding_cases", lambda own, _: scored.append({s.patient for s in own}) or [])
    job = Job("sagittal", small_data, tmp_path, scans, [])
    FINDINGS.cross_validated(torch.nn.ModuleDict({"encoder": torch.nn.Identity()}), training_slices(scans, None), job)
    everyone = {scan.patient for scan in scans}
    assert [everyone - patients for patients in taught] == scored
    assert sorted(patient for patients in scored for patient in patients) == sorted(everyone)


def test_calibration_recovers_the_odds_and_keeps_the_old_fit_without_cases():
    rng = np.random.default_rng(0)
    scores = rng.normal(1, 2, 2000)
    truth = rng.random(2000) < 1 / (1 + np.exp(1 - 0.5 * scores))
    cases = [Case(str(i % 20), "schmorl", {"schmorl": scores[i]}, truth[i]) for i in range(2000)]
    fits = calibrated_findings(cases, {"bulge": {"auc": 0.75}})
    assert (fits["schmorl"]["weights"]["schmorl"], fits["schmorl"]["intercept"]) == pytest.approx((0.5, -1), abs=0.1)
    assert 0.7 < fits["schmorl"]["auc"] < 0.8
    assert (fits["bulge"], fits["extrusion"]["auc"]) == ({"auc": 0.75, "inherited": True}, None)


def test_a_site_fine_tunes_the_shipped_model_on_its_result_folders(tmp_path, demo_folder, demo_result):
    shutil.copytree(demo_folder, tmp_path / "data/Jane Doe/result")
    shutil.copy(demo_files()[0], tmp_path / "data/Jane Doe")
    assert main(["train", "sagittal-site", str(tmp_path / "data"), "-o", str(tmp_path / "models"), *SHORT]) == 0
    result = api.segment(demo_files()[0], models=(models := api.Models(tmp_path / "models")))
    assert models["sagittal"].checksum != api.Models()["sagittal"].checksum
    tuned, shipped = (item.segmentations["spine"].labels.voxels for item in (result, demo_result))
    assert np.mean(tuned[shipped > 0] == shipped[shipped > 0]) > 0.9
    text = (tmp_path / "models/sagittal/card.json").read_text()
    assert {"site", "tianchi"} <= json.loads(text)["data"].keys()
    assert "Doe" not in text
    assert {path.name for path in (tmp_path / "models").iterdir()} == {"sagittal", "second-reader"}
    assert models.second_reader.checksum != api.Models().second_reader.checksum
