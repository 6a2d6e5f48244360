"""The recipes of the text-guided segmenter: the labeller, the long run, learning the findings, and a site's own."""

import copy
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from torch import nn

from spinemri.anatomy import FINDINGS
from spinemri.datasets.scores import UNKNOWN, known_findings
from spinemri.datasets.sources import credits
from spinemri.networks.architectures import build_network
from spinemri.networks.prompts import PROMPTS
from spinemri.networks.runner import SHIPPED_MODELS, Model, torch_forward
from spinemri.training.calibration import Case, calibrated_findings, finding_cases, pfirrmann_agreement
from spinemri.training.cyclegan import SOURCE, synthesised
from spinemri.training.export import export_model
from spinemri.training.labelling import training_slices
from spinemri.training.loop import Schedule, fit
from spinemri.training.losses import sagittal_loss
from spinemri.training.pretrained import embed_prompts, inherit_channels
from spinemri.training.recipe import Job
from spinemri.training.sagittal_data import WINDOWS, LabelledSlice, SagittalBatches, Windows
from spinemri.training.validation import validate

SHIPPED = "shipped"
MIN_PATIENTS_IN_FOLD = 4
STAGE_KEYS = ("name", "start", "steps", "batch_size")  # What a card tells of each earlier stage.


@dataclass(frozen=True)
class SegmenterRecipe:
    architecture: dict[str, Any]
    donor: str | None  # The timm checkpoint that the encoder starts from, where nothing else gives it weights.
    shares: dict[str, float]
    schedule: Schedule
    stages: tuple[str, ...] = ()
    start: str | None = None  # A stage, or SHIPPED, whose whole network is trained on.
    # With none, findings are not learned. Each fold is one more run, which scores the patients that it did not see.
    folds: int = 0
    frozen_encoder: bool = False
    worn: float = 0.0  # The share of windows with worn discs.
    windows: Windows = field(default_factory=lambda: WINDOWS)

    def make(self, job: Job) -> bool:
        schedule, scans = job.schedule(self.schedule), job.scans_of(self.shares)
        network, card = self.network(job)
        slices = self.slices(job)
        cases = self.cross_validated(network, slices, job)
        if not self.fit(network, slices, job, job.checkpoint(), () if self.folds else {scan.patient for scan in scans}):
            return False
        shares = {scan.dataset: self.shares[scan.dataset] for scan in scans}
        recipe = {"name": job.name, **card["recipe"], **asdict(schedule), "folds": self.folds, "shares": shares}
        recipe |= {"worn": self.worn} if self.worn else {}
        earlier = [model.card for name in self.stages if (model := job.earlier(name))]
        recipe["stages"] = [{key: stage["recipe"][key] for key in STAGE_KEYS} for stage in earlier]
        card |= {"recipe": recipe, **credits(scans, [card, *earlier])}

        forward = torch_forward(copy.deepcopy(network), job.device)
        cases += finding_cases(job.validation, forward) if self.folds else []
        card["findings"] = calibrated_findings(cases, card.get("findings", {}))
        card["pfirrmann"] = pfirrmann_agreement(job.validation, forward) or card.get("pfirrmann")
        export_model(network, card, job.folder)
        validate(job.folder, job.validation, job.device)
        return True

    def network(self, job: Job) -> tuple[nn.Module, dict[str, Any]]:
        """The one to start from, and what its card takes over."""
        if self.start:
            start = Model(SHIPPED_MODELS / job.folder.name) if self.start == SHIPPED else job.required(self.start)
            kept = ("architecture", "text_encoder", "data", "findings", "pfirrmann")
            card = {key: start.card[key] for key in kept if key in start.card}
            return start.torch_network(), card | {"recipe": {"start": self.start, "start_sha256": start.checksum}}
        architecture, prompts, text_encoder = dict(self.architecture), None, None
        if text := self._stage(job, "text"):
            prompts = torch.from_numpy(text.arrays["prompts"])
            text_encoder = f"{text.card['recipe']['start']}, adapted to reports"
        elif architecture["text_width"]:
            prompts, text_encoder = embed_prompts(PROMPTS, job.text_encoder), job.text_encoder
        architecture["text_width"] = 0 if prompts is None else prompts.shape[1]
        network: Any = build_network(architecture)
        if prompts is not None:
            network.prompt_embeddings.copy_(prompts)
        if encoder := self._stage(job, "encoder"):
            network.encoder.load_state_dict({name: torch.from_numpy(array) for name, array in encoder.arrays.items()})
        elif self.donor:
            inherit_channels(network.encoder, self.donor)
        recipe = {"start": "encoder" if encoder else self.donor or "random weights"}
        return network, {"architecture": architecture, "text_encoder": text_encoder, "recipe": recipe}

    def slices(self, job: Job) -> list[LabelledSlice]:
        scans = job.scans_of(self.shares)
        if self.start == SHIPPED:  # Where a site has no labels, the network is held to what it said before.
            return training_slices(scans, Model(SHIPPED_MODELS / "sagittal", job.device), with_scores=True)
        slices = training_slices(scans, self._stage(job, "labeller"))
        if not (translator := self._stage(job, "cyclegan")):
            return slices
        paired = {scan.mask_path for scan in scans if scan.contrast != SOURCE}  # These have another sequence already.
        return [
            replace(item, synthetic=synthesised(item.image, item.spacing, translator))
            if item.scan.mask_path and item.levels.any() and item.scan.mask_path not in paired
            else item
            for item in slices
        ]

    def fit(
        self, network: Any, slices: Sequence[LabelledSlice], job: Job, checkpoint: Path, unseen: Collection[str]
    ) -> bool:
        """Without the findings of the `unseen` patients."""

        def hidden(item: LabelledSlice) -> LabelledSlice:
            scores = item.scores.copy()
            scores[:, : len(FINDINGS)] = UNKNOWN
            return replace(item, scores=scores)

        network.encoder.requires_grad_(not self.frozen_encoder)
        shown = [hidden(item) if item.scan.patient in unseen else item for item in slices]
        batches = SagittalBatches(shown, self.shares, self.windows, self.worn)
        return fit(network, batches, sagittal_loss, job.schedule(self.schedule), checkpoint)

    def cross_validated(self, network: nn.Module, slices: Sequence[LabelledSlice], job: Job) -> list[Case]:
        scans = [scan for scan in job.scans_of(self.shares) if known_findings(scan)]
        patients, cases = sorted({scan.patient for scan in scans}), []
        for fold in range(self.folds if len(patients) >= MIN_PATIENTS_IN_FOLD * self.folds else 0):
            own, unseen = copy.deepcopy(network), patients[fold :: self.folds]
            self.fit(own, slices, job, job.checkpoint(f".{fold + 1}"), unseen)
            cases += finding_cases([scan for scan in scans if scan.patient in unseen], torch_forward(own, job.device))
        return cases

    def _stage(self, job: Job, name: str) -> Model | None:
        return job.earlier(name) if {name, f"{name}-paper"} & set(self.stages) else None
