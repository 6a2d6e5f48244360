"""Model folders, and running their networks: ONNX Runtime on a CPU, torch on a GPU."""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from threading import Lock, Thread
from typing import TYPE_CHECKING, Any

import numpy as np

from spinemri.errors import InputError, needs_extra
from spinemri.threads import in_threads, thread_limit

if TYPE_CHECKING:
    import torch

SHIPPED_MODELS = Path(__file__).with_name("models")
CARD, GRAPH, WEIGHTS = "card.json", "graph.onnx", "weights.safetensors"
ARRAYS = "arrays.npz"  # In place of a graph and weights, for a model that is no network.
MODEL_NAMES = ("sagittal", "second-reader", "axial", "sac", "saliency", "lower-discs", "upper-disc")
MODEL_FORMAT = 1

Forward = Callable[[np.ndarray], np.ndarray]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Model:
    """A folder with a card, a graph and the weights, which both the graph and torch read."""

    def __init__(self, folder: Path, device: str = "cpu") -> None:
        self.folder, self.device = folder, device
        self._lock = Lock()
        self._forward: Forward | None = None
        try:
            self.card: dict[str, Any] = json.loads((folder / CARD).read_text(encoding="utf-8"))
            if self.card["format"] > MODEL_FORMAT:
                raise InputError(f"the {folder.name} model needs a newer version of SpineMRI")
            files = (ARRAYS,) if ARRAYS in self.card["sha256"] else (WEIGHTS, GRAPH)
            self.checksum: str = self.card["sha256"][files[0]]
            intact = all(checksum(folder / name) == self.card["sha256"][name] for name in files)
        except (OSError, ValueError, KeyError, TypeError):
            intact = False
        if not intact:
            raise InputError(f"the {folder.name} model is damaged or incomplete: install or copy it again")

    def __call__(self, slices: np.ndarray) -> np.ndarray:
        """Logits (n, channels, h, w) for standardised slices (n, contrasts, h, w)."""
        return self.forward(np.ascontiguousarray(slices, np.float32))

    @cached_property
    def arrays(self) -> dict[str, np.ndarray]:
        with np.load(self.folder / ARRAYS, allow_pickle=False) as stored:
            return {
                name: array.astype(np.float32) if array.dtype.kind == "f" else array for name, array in stored.items()
            }

    def torch_network(self) -> "torch.nn.Module":
        with needs_extra("gpu"):
            from safetensors.torch import load_file

            from spinemri.networks.architectures import build_network

        network = build_network(self.card["architecture"])
        network.load_state_dict(load_file(self.folder / WEIGHTS))
        return network.eval()

    @property
    def forward(self) -> Forward:
        """Built once, by whichever thread needs it first."""
        with self._lock:
            if not self._forward:
                on_cpu = self.device == "cpu"
                self._forward = self._onnx_forward() if on_cpu else torch_forward(self.torch_network(), self.device)
            return self._forward

    def _onnx_forward(self) -> Forward:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = thread_limit()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        session = onnxruntime.InferenceSession(self.folder / GRAPH, options, providers=["CPUExecutionProvider"])
        # Single slices stay in the cache and keep memory flat. One on each core fills the gaps between the layers.
        return lambda batch: np.stack(in_threads(lambda item: session.run(None, {"slices": item[None]})[0][0], batch))


def torch_forward(network: "torch.nn.Module", device: str) -> Forward:
    import torch

    if device.startswith("cuda") and not torch.cuda.is_available():
        raise InputError("torch finds no CUDA device")
    network.eval().to(device).requires_grad_(False)

    def forward(batch: np.ndarray) -> np.ndarray:
        # By default cuDNN rounds to 10 bits, which would move outlines against the CPU's.
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            return network(torch.from_numpy(batch).to(device)).cpu().numpy()

    return forward


class Models:
    """The models by name: those in `folder`, where it has them, or else the shipped ones."""

    def __init__(self, folder: os.PathLike[str] | str | None = None, device: str = "cpu") -> None:
        self.folder, self.device = Path(folder or SHIPPED_MODELS), device
        self.loaded: dict[str, Model] = {}  # Those that have been asked for.
        self._opened, self._lock = dict[str, Model](), Lock()
        if not any(map(self.in_folder, MODEL_NAMES)):
            raise InputError(f"the models folder holds none of the folders {', '.join(MODEL_NAMES)}")

    def __getitem__(self, name: str) -> Model:
        return self.loaded.setdefault(name, self._open(name))

    def in_folder(self, name: str) -> bool:
        return (self.folder / name).is_dir()

    @property
    def second_reader(self) -> Model | None:
        """The shipped one would dilute what a user's own sagittal model has learned, so it does not join that."""
        return self["second-reader"] if self.in_folder("second-reader") or not self.in_folder("sagittal") else None

    def warm(self, *names: str) -> None:
        """Builds these networks now, so that a study does not wait for them. Their faults show when they are used."""
        for name in names:
            with suppress(InputError):
                model = self._open(name)
                _ = model.arrays if ARRAYS in model.card["sha256"] else model.forward

    def warm_meanwhile(self, *names: str) -> None:
        """ONNX Runtime builds a network without Python's lock, so another core can do it during imports."""
        if self.device == "cpu":
            Thread(target=self.warm, args=names).start()

    def _open(self, name: str) -> Model:
        with self._lock:
            if name not in self._opened:
                folder = self.folder if self.in_folder(name) else SHIPPED_MODELS
                self._opened[name] = Model(folder / name, self.device)
            return self._opened[name]
