"""The one training loop. Accelerate places it on the CPU, a GPU or several."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from torch import nn

log = logging.getLogger(__name__)

Batch = dict[str, np.ndarray]
# From the network's output, the batch as tensors and the share of training done, to named loss terms.
Loss = Callable[[torch.Tensor, dict[str, torch.Tensor], float], dict[str, torch.Tensor]]
CHECKPOINT_EVERY = 100


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.02
    warmup: float = 0.03
    seed: int = 0
    optimizer: str = "adamw"  # Or "sgd", with momentum.
    mixed_precision: str = "no"

    def rate_at(self, step: int) -> float:
        progress = (step + 1) / self.steps
        return self.learning_rate * min(progress / self.warmup, 0.5 * (1 + math.cos(math.pi * step / self.steps)))


def fit(
    network: nn.Module,
    draw_batch: Callable[[np.random.Generator, int], Batch],
    loss: Loss,
    schedule: Schedule,
    checkpoint: Path,
) -> bool:
    """Trains `network` in place, carrying on from `checkpoint` if it exists. True in the process that is to save it."""
    accelerator = Accelerator(mixed_precision=schedule.mixed_precision)
    torch.set_flush_denormal(True)
    network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    groups = [
        {"params": [p for p in network.parameters() if p.ndim > 1], "weight_decay": schedule.weight_decay},
        {"params": [p for p in network.parameters() if p.ndim <= 1], "weight_decay": 0.0},
    ]
    model, optimizer = accelerator.prepare(
        network,
        torch.optim.SGD(groups, momentum=0.9)
        if schedule.optimizer == "sgd"
        else torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True),
    )
    first_step = 0
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        network.load_state_dict(state["network"])
        optimizer.load_state_dict(state["optimizer"])
        first_step = state["step"]

    recent: list[dict[str, float]] = []
    for step in range(first_step, schedule.steps):
        # Seeded by the step, so that a resumed run sees the batches of an unbroken one.
        rng = np.random.default_rng([schedule.seed, step, accelerator.process_index])
        arrays = draw_batch(rng, schedule.batch_size)
        batch = {name: torch.from_numpy(array).to(accelerator.device) for name, array in arrays.items()}
        for group in optimizer.param_groups:
            group["lr"] = schedule.rate_at(step)
        terms = loss(model(batch["image"]), batch, step / schedule.steps)
        optimizer.zero_grad()
        accelerator.backward(sum(terms.values()))
        accelerator.clip_grad_norm_(model.parameters(), 2.0)
        optimizer.step()
        recent.append({name: term.item() for name, term in terms.items()})

        done = step + 1
        if accelerator.is_main_process and (done % CHECKPOINT_EVERY == 0 or done == schedule.steps):
            means = ", ".join(f"{name} {np.mean([row[name] for row in recent]):.4f}" for name in terms)
            log.info("step %d of %d: %s", done, schedule.steps, means)
            recent.clear()
            partial = checkpoint.with_suffix(".partial")
            torch.save({"network": network.state_dict(), "optimizer": optimizer.state_dict(), "step": done}, partial)
            partial.replace(checkpoint)
    accelerator.unwrap_model(model, keep_fp32_wrapper=False).cpu().eval()
    return accelerator.is_main_process
