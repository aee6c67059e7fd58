"""Networks as safetensors that carry their own settings. Nothing is ever unpickled."""

import copy
import io
import warnings

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from ....schemas.errors import InputError
from ....schemas.models import ModelSpec
from .base import Network
from .build import build_network
from .cracknet import PackedNet
from .weights_file import EXTRA, read_spec


def network_bytes(
    network: Network, spec: ModelSpec, extra: dict[str, Tensor] | None = None
) -> bytes:
    """Serialise a network with its settings, and any `extra` tensors."""
    tensors = network.state_dict() | {EXTRA + name: value for name, value in (extra or {}).items()}
    plain = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
    return save(plain, {"settings": spec.model_dump_json()})


def load_network(data: bytes, url: str) -> tuple[Network, ModelSpec, dict[str, Tensor]]:
    """Load a network, its settings, and whatever else was saved with it."""
    spec = read_spec(data, url)
    network = build_network(spec)
    try:
        tensors = load(data)
        network.load_state_dict({k: v for k, v in tensors.items() if not k.startswith(EXTRA)})
    except (SafetensorError, RuntimeError) as error:
        raise InputError(
            f"{url} is damaged, or its weights are not a {spec.architecture}'s."
        ) from error
    extra = {k.removeprefix(EXTRA): v for k, v in tensors.items() if k.startswith(EXTRA)}
    return network, spec, extra


def onnx_bytes(network: nn.Module, shape: tuple[int, ...] = (1, 64, 64, 3)) -> bytes:
    """Export a network as an ONNX graph, for any number and size of uint8 pictures."""
    return onnx_bytes_for(network, {"pixels": torch.zeros(shape, dtype=torch.uint8)}, (0, 1, 2))


def onnx_bytes_for(network: nn.Module, inputs: dict[str, Tensor], free: tuple[int, ...]) -> bytes:
    """Export a network for inputs like these, but of any size along the axes `free`."""
    network = copy.deepcopy(network).eval()
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.frozen() if isinstance(network, PackedNet) else network,
            tuple(inputs.values()),
            file,  # pyright: ignore[reportArgumentType]
            input_names=list(inputs),
            output_names=["logits"],
            dynamic_axes={name: {n: f"{name}_{n}" for n in free} for name in inputs},
            dynamo=False,  # the newer exporter takes seconds, and writes source paths into the file
        )
    return file.getvalue()
