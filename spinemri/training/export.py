"""A trained model to a model folder."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper
from safetensors.torch import save
from torch import nn

from spinemri.networks.runner import ARRAYS, CARD, GRAPH, MODEL_FORMAT, WEIGHTS, checksum

OPSET = 20


def export_model(network: nn.Module, card: Mapping[str, Any], folder: Path) -> None:
    """Writes the weights once, in half precision, and a graph that points into that file."""
    folder.mkdir(parents=True, exist_ok=True)
    network.eval().to(memory_format=torch.contiguous_format)
    state = network.state_dict()
    (folder / WEIGHTS).write_bytes(save({name: t.half() if t.is_floating_point() else t for name, t in state.items()}))
    graph = _traced(network, card["architecture"].get("channels", 1))
    _point_at_weights(graph.graph, folder / WEIGHTS)
    (folder / GRAPH).write_bytes(graph.SerializeToString())
    sums = {name: checksum(folder / name) for name in (GRAPH, WEIGHTS)}
    write_card({"format": MODEL_FORMAT, **card, "sha256": sums}, folder)


def export_arrays(arrays: Mapping[str, np.ndarray], card: Mapping[str, Any], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(folder / ARRAYS, allow_pickle=False, **arrays)
    write_card({"format": MODEL_FORMAT, **card, "sha256": {ARRAYS: checksum(folder / ARRAYS)}}, folder)


def write_card(card: Mapping[str, Any], folder: Path) -> None:
    (folder / CARD).write_text(json.dumps(card, indent=2) + "\n", encoding="utf-8")


def _traced(network: nn.Module, channels: int) -> onnx.ModelProto:
    import onnxscript.optimizer

    sides = {2: 32 * torch.export.Dim("height", min=2), 3: 32 * torch.export.Dim("width", min=2)}
    program = torch.onnx.export(
        network,
        (torch.zeros(1, channels, 192, 128),),
        input_names=["slices"],
        dynamic_shapes=[sides],
        opset_version=OPSET,
        optimize=False,  # It would fold the weights into new tensors, which torch could not share.
        verbose=False,
    )
    assert program is not None
    onnxscript.optimizer.fold_constants(program.model, input_size_limit=8)
    onnxscript.optimizer.remove_unused_nodes(program.model)
    model = program.model_proto
    # The exporter's notes hold source paths of the machine that ran it.
    for part in (model.graph, *model.graph.node, *model.graph.input, *model.graph.output, *model.graph.initializer):
        part.ClearField("metadata_props")
    model.graph.ClearField("value_info")
    return model


def _point_at_weights(graph: onnx.GraphProto, weights: Path) -> None:
    with weights.open("rb") as file:
        header_size = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(header_size))
    casts = []
    for tensor in graph.initializer:
        if (entry := header.get(tensor.name)) and entry["dtype"] == "F16":
            start, end = entry["data_offsets"]
            casts.append(helper.make_node("Cast", [f"{tensor.name}.half"], [tensor.name], to=TensorProto.FLOAT))
            stored = TensorProto(
                name=f"{tensor.name}.half",
                dims=tensor.dims,
                data_type=TensorProto.FLOAT16,
                data_location=TensorProto.EXTERNAL,
            )
            for key, value in {
                "location": weights.name,
                "offset": 8 + header_size + start,
                "length": end - start,
            }.items():
                stored.external_data.add(key=key, value=str(value))
            tensor.CopyFrom(stored)
    nodes = [*casts, *graph.node]
    graph.ClearField("node")
    graph.node.extend(nodes)
