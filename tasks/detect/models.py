"""From `--model` to a detector."""

import threading
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

from ...infra import storage
from ...infra.devices import cuda_devices
from .cells import CellDetector
from .detector import Detector

SHIPPED = Path(__file__).parent / "weights" / "cracknet.safetensors"
_LOADING = threading.Lock()


def model_digest(url: str | None) -> str:
    return sha256(storage.read_bytes(url or str(SHIPPED))).hexdigest()[:16]


def load_detector(url: str | None, digest: str, gpu: int = 0) -> Detector:
    """Loaded once a process. The digest keeps a long-lived worker from using a replaced file."""
    with _LOADING:
        return _load(url or str(SHIPPED), digest, gpu)


@lru_cache(maxsize=2)
def _load(url: str, digest: str, gpu: int) -> Detector:
    if count := cuda_devices():
        import torch

        from .checkpoint import load_network
        from .cuda import TorchEngine

        engine = TorchEngine(load_network(Path(url)), torch.device("cuda", gpu % count))
        return CellDetector(engine.sparse_logits, batch_tiles=8)
    from .cpu import CpuGraph

    graph = CpuGraph(storage.read_bytes(url.removesuffix(".safetensors") + ".onnx"))
    return CellDetector(graph.sparse_logits, batch_tiles=1)
