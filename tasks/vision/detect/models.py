"""From `--model` to a detector."""

import threading
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import sha256

from ....infra import storage
from ....infra.devices import UnusableGpu, choose_gpu, nvidia_cards
from ....infra.extras import require_extra
from ....infra.this_worker import THIS_WORKER
from ....schemas.errors import InputError
from ....schemas.settings import Device
from ..networks.weights_file import (
    OWN_CHECK,
    SHIPPED,
    extra_bytes,
    graph_paths,
    own_graphs,
    read_spec,
    shipped_graphs,
)
from .cells import CellDetector
from .detector import Detector

_LOADING = threading.Lock()


def model_digest(url: str | None) -> str:
    """Hash a model's files, refusing one that is no model before any worker is started."""
    data = storage.read_bytes(url or str(SHIPPED))
    if url and not is_onnx(url):
        read_spec(data, url)
    paths = graph_paths()
    data += b"".join(
        path.read_bytes()
        for path in ((paths.surface, paths.glance, paths.clarity, paths.lines) if url else paths)
    )
    return sha256(data).hexdigest()[:16]


@dataclass(frozen=True)
class LoadedModel:
    detector: Detector
    device: str = "cpu"  # or "cuda:0" and the card's name
    note: str = ""  # why a card that is there is not used


def load_detector(url: str | None, digest: str) -> Detector:
    return load_model(url, digest).detector


def load_model(url: str | None, digest: str, device: Device = "auto") -> LoadedModel:
    """Load a model, once a process. The digest keeps a worker from using a replaced file."""
    with _LOADING:
        return _load(url, digest, device)


def is_onnx(url: str) -> bool:
    return url.lower().endswith(".onnx")


@lru_cache(maxsize=2)
def _load(url: str | None, digest: str, device: Device) -> LoadedModel:
    """Load a model on the best engine. Imports wait, so the CPU's default never loads torch."""
    name, note = url or str(SHIPPED), ""
    data = storage.read_bytes(name)
    if is_onnx(name):
        from .onnx_models import onnx_detector

        if device == "cuda":
            raise InputError(f"{name} is an ONNX model, and those run only on the CPU.")
        return LoadedModel(onnx_detector(data, name))
    if device == "cuda" or (device == "auto" and nvidia_cards()):
        try:
            return _with_own_check(_on_gpu(data, name), data)
        except UnusableGpu as why:
            if device == "cuda":
                raise InputError(f"The device cuda cannot be used. {why}") from None
            note = f"An NVIDIA card is not used. {why}"
    try:
        return _with_own_check(LoadedModel(_on_cpu(data, url), note=note), data)
    except RuntimeError as error:
        raise InputError(f"{name} cannot be loaded: {error}") from error


def _with_own_check(model: LoadedModel, data: bytes) -> LoadedModel:
    if not (check := extra_bytes(data, OWN_CHECK)):
        return model
    return replace(model, detector=replace(model.detector, line_check=check))  # pyright: ignore[reportArgumentType]


def _on_cpu(data: bytes, url: str | None) -> Detector:
    from .cascade import scouted_detector
    from .cpu import CpuGraph

    if graphs := own_graphs(data) if url else shipped_graphs():
        return scouted_detector(graphs)
    require_extra("torch", f"The model {url}")
    import torch

    from ..networks.checkpoint import load_network, onnx_bytes
    from ..networks.cracknet import CrackNet
    from .torch_models import torch_detector

    network, spec, _ = load_network(data, str(url))
    if isinstance(network, CrackNet) and spec.scale == 1:
        return CellDetector(CpuGraph(onnx_bytes(network)).sparse_logits)
    return torch_detector(network, spec, torch.device("cpu"))


def _on_gpu(data: bytes, url: str) -> LoadedModel:
    device = choose_gpu(THIS_WORKER.number)
    from .cuda import gpu_detector

    return LoadedModel(*gpu_detector(data, url, device))
