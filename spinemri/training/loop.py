"""The one training loop. Accelerate places it on the CPU, a GPU or several."""

import logging
import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from torch import nn
from torch.utils.data import DataLoader, Dataset

log = logging.getLogger(__name__)

Batch = dict[str, np.ndarray]
Batches = Callable[[np.random.Generator, int], Batch]
# From the network's output, the batch as tensors and the share of training done, to named loss terms.
Loss = Callable[[Any, dict[str, torch.Tensor], float], dict[str, torch.Tensor]]
CHECKPOINT_SECONDS = 30.0


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch_size: int  # For each process.
    learning_rate: float
    weight_decay: float = 0.02
    warmup: float = 0.03
    seed: int = 0
    optimizer: str = "adamw"  # Or "sgd", with momentum.
    betas: tuple[float, float] = (0.9, 0.99)
    mixed_precision: str = "no"

    def rate_at(self, step: int) -> float:
        progress = (step + 1) / self.steps
        return self.learning_rate * min(progress / self.warmup, 0.5 * (1 + math.cos(math.pi * step / self.steps)))


def stacked(samples: Sequence[Batch]) -> Batch:
    return {name: np.stack([item[name] for item in samples]) for name in samples[0]}


@dataclass
class _Steps(Dataset[Batch]):
    """Each batch is seeded by its step, so that a resumed run sees the batches of an unbroken one."""

    draw: Batches
    schedule: Schedule
    process: int

    def __getitem__(self, step: int) -> Batch:
        return self.draw(np.random.default_rng([self.schedule.seed, step, self.process]), self.schedule.batch_size)


def fit(
    network: nn.Module,
    draw_batch: Batches,
    loss: Loss,
    schedule: Schedule,
    checkpoint: Path,
    inputs: Sequence[str] = ("image",),
) -> bool:
    """Trains `network` in place, carrying on from `checkpoint` if it exists. True in the process that is to save it."""
    sharing = DistributedDataParallelKwargs(find_unused_parameters=True)
    accelerator = Accelerator(mixed_precision=schedule.mixed_precision, kwargs_handlers=[sharing])
    torch.set_flush_denormal(True)
    network.to(accelerator.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    model, optimizer = accelerator.prepare(network, _optimizer(trained, schedule))
    first_step = 0
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        network.load_state_dict(state["network"])
        optimizer.load_state_dict(state["optimizer"])
        first_step = state["step"]

    steps, saved = range(first_step, schedule.steps), time.monotonic()
    recent: list[torch.Tensor] = []
    for step, tensors in zip(steps, _loader(draw_batch, schedule, steps, accelerator), strict=True):
        batch = {name: tensor.to(accelerator.device, non_blocking=True) for name, tensor in tensors.items()}
        for group in optimizer.param_groups:
            group["lr"] = schedule.rate_at(step)
        terms = loss(model(*(batch[name] for name in inputs)), batch, step / schedule.steps)
        values = torch.stack(list(terms.values()))
        optimizer.zero_grad()
        accelerator.backward(values.sum())
        accelerator.clip_grad_norm_(trained, 2.0)
        optimizer.step()
        if not accelerator.is_main_process:
            continue
        recent.append(values.detach())
        if time.monotonic() - saved >= CHECKPOINT_SECONDS or step == steps[-1]:
            means = zip(terms, torch.stack(recent).mean(0).tolist(), strict=True)
            log.info("step %d of %d: %s", step + 1, schedule.steps, ", ".join(f"{n} {mean:.4f}" for n, mean in means))
            partial = checkpoint.with_suffix(".partial")
            torch.save(
                {"network": network.state_dict(), "optimizer": optimizer.state_dict(), "step": step + 1}, partial
            )
            partial.replace(checkpoint)
            recent, saved = [], time.monotonic()
    accelerator.unwrap_model(model, keep_fp32_wrapper=False).cpu().eval()
    return accelerator.is_main_process


def _optimizer(parameters: list[nn.Parameter], schedule: Schedule) -> torch.optim.Optimizer:
    groups = [
        {"params": [p for p in parameters if p.ndim > 1], "weight_decay": schedule.weight_decay},
        {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
    ]
    if schedule.optimizer == "sgd":
        return torch.optim.SGD(groups, momentum=0.9)
    return torch.optim.AdamW(groups, betas=schedule.betas, fused=True)


def _loader(draw: Batches, schedule: Schedule, steps: range, accelerator: Accelerator) -> DataLoader[Any]:
    """A GPU is fed by the spare cores."""
    on_gpu = accelerator.device.type == "cuda"
    spare = max((os.cpu_count() or 1) // accelerator.num_processes - 2, 0) if on_gpu else 0
    if workers := int(os.environ.get("SPINEMRI_WORKERS", min(spare, 14))):
        cv2.setNumThreads(0)  # Its threads do not survive a fork.
    batches = _Steps(draw, schedule, accelerator.process_index)
    return DataLoader(batches, batch_size=None, sampler=steps, num_workers=workers, pin_memory=on_gpu)
