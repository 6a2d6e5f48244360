"""The `text` stage: adapts a BERT to the reports by masked words and next sentences, then embeds the prompts."""

import re
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import nn

from spinemri.datasets.manifest import read_rows, split_of
from spinemri.datasets.reports import REPORTS
from spinemri.datasets.sources import credits_for
from spinemri.errors import InputError
from spinemri.networks.prompts import PROMPTS
from spinemri.training.export import export_arrays
from spinemri.training.loop import Batch, Schedule, fit
from spinemri.training.pretrained import downloading, embed_prompts
from spinemri.training.recipe import Job, NoDataError

MASKED_SHARE, TOKENS = 0.4, 64
NOT_MASKED = -100  # What cross-entropy ignores.
INPUTS = ("input_ids", "attention_mask", "token_type_ids")
VALIDATION_PAIRS = 256


def sentences(data: Path, split: str) -> list[list[str]]:
    """Of each report."""
    rows = read_rows(data / REPORTS) if (data / REPORTS).exists() else []
    reports = (re.split(r"\n|\.(?!\d)|//+", row["report"]) for row in rows if split_of(row) == split)
    return [parts for report in reports if (parts := [part.strip() for part in report if len(part.split()) > 1])]


class SentencePairs:
    """Half follow each other in one report."""

    def __init__(self, reports: list[list[str]], tokenizer: Any) -> None:
        self.tokenizer, self.sentences = tokenizer, [sentence for report in reports for sentence in report]
        self.pairs = [pair for report in reports for pair in pairwise(report)]

    def __call__(self, rng: Generator, size: int) -> Batch:
        first, following = zip(*(self.pairs[index] for index in rng.integers(len(self.pairs), size=size)), strict=True)
        unrelated, others = rng.integers(2, size=size), rng.choice(self.sentences, size)
        second = np.where(unrelated, others, following).tolist()
        form = {"padding": "max_length", "truncation": True, "max_length": TOKENS, "return_token_type_ids": True}
        tokens = {name: np.array(values) for name, values in self.tokenizer(list(first), second, **form).items()}
        words = tokens["input_ids"]
        masked = (rng.random(words.shape) < MASKED_SHARE) & ~np.isin(words, self.tokenizer.all_special_ids)
        tokens["input_ids"] = np.where(masked, self.tokenizer.mask_token_id, words)
        return tokens | {"words": np.where(masked, words, NOT_MASKED), "unrelated": unrelated}


def _loss(output: Any, batch: dict[str, torch.Tensor], progress: float) -> dict[str, torch.Tensor]:
    return {
        "words": nn.functional.cross_entropy(output.prediction_logits.flatten(0, 1), batch["words"].flatten()),
        "next sentence": nn.functional.cross_entropy(output.seq_relationship_logits, batch["unrelated"]),
    }


def _accuracy(network: nn.Module, pairs: SentencePairs, device: str) -> dict[str, float]:
    if not pairs.pairs:
        return {}
    batch = pairs(np.random.default_rng(0), VALIDATION_PAIRS)
    with torch.no_grad():
        output = network.eval().to(device)(*(torch.from_numpy(batch[name]).to(device) for name in INPUTS))
    network.cpu()
    words, unrelated = (
        logits.argmax(-1).cpu().numpy() for logits in (output.prediction_logits, output.seq_relationship_logits)
    )
    return {
        "masked words": round(np.mean((words == batch["words"])[batch["words"] != NOT_MASKED]).item(), 3),
        "next sentence": round(np.mean(unrelated == batch["unrelated"]).item(), 3),
    }


@dataclass(frozen=True)
class TextRecipe:
    schedule: Schedule
    stages: tuple[str, ...] = ()

    def make(self, job: Job) -> bool:
        from transformers import AutoModelForPreTraining, AutoTokenizer

        schedule, reports = job.schedule(self.schedule), sentences(job.data, "train")
        if not any(len(report) > 1 for report in reports):
            raise NoDataError(f"the data folder holds no training reports in {REPORTS}")
        with downloading(job.text_encoder):
            tokenizer = AutoTokenizer.from_pretrained(job.text_encoder)
            network = AutoModelForPreTraining.from_pretrained(job.text_encoder).float()
        if not any("seq_relationship" in name for name, _ in network.named_modules()):
            raise InputError("the text encoder must be a BERT, with a head for the next sentence")
        held_out = SentencePairs(sentences(job.data, "validation"), tokenizer)
        before = _accuracy(network, held_out, job.device)
        if not fit(network, SentencePairs(reports, tokenizer), _loss, schedule, job.checkpoint(), INPUTS):
            return False
        card = {
            "architecture": {"kind": "prompt-embeddings"},
            "recipe": {"name": job.name, "start": job.text_encoder, **asdict(schedule)},
            **credits_for({"sudirman-reports": len(reports)}),
            "validation": {"before": before, "after": _accuracy(network, held_out, job.device)},
        }
        export_arrays(
            {"prompts": embed_prompts(PROMPTS, job.text_encoder, network.base_model).numpy()}, card, job.folder
        )
        return True
