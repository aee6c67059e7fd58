"""CrackNet on disk: safetensors that carry their settings, and the ONNX graph made from them."""

import json
import warnings
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from .network import CrackNet


def save_network(network: CrackNet, path: Path, training: dict[str, object]) -> None:
    """Write `path`, and beside it the .onnx file that runs on a CPU without importing torch."""
    settings = {"architecture": "cracknet", "widths": network.widths, "training": training}
    tensors = {name: value.contiguous() for name, value in network.state_dict().items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    save_file(tensors, path, {"settings": json.dumps(settings)})
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            load_network(path).frozen(),
            (torch.zeros(1, 64, 64, 3, dtype=torch.uint8),),
            path.with_suffix(".onnx"),
            input_names=["pixels"],
            output_names=["logits"],
            dynamic_axes={"pixels": {0: "tiles", 1: "rows", 2: "columns"}},
            dynamo=False,  # the newer exporter writes source paths into the file
        )


def load_network(path: Path) -> CrackNet:
    with safe_open(path, "pt") as file:
        settings = json.loads(file.metadata()["settings"])
    network = CrackNet(tuple(settings["widths"]))
    network.load_state_dict(load_file(path))
    return network
