"""ONNX graphs on the CPU, through OpenVINO, which uses bfloat16 where the processor has it."""

import sys
import threading
from typing import Any

import numpy as np

from ...schemas.arrays import Array
from .cells import FLOOR_LOGIT

# OpenVINO's converter, which we never use, reports to its maker as soon as it is imported.
sys.modules.setdefault("openvino.tools.ovc", None)  # pyright: ignore[reportArgumentType]
import openvino  # noqa: E402


class CpuGraph:
    def __init__(self, onnx: bytes) -> None:
        core = openvino.Core()
        # One thread: Dask already runs a worker on each core. Each new tile shape leaves
        # kernels in a cache, which is kept short to bound memory.
        config = {
            "INFERENCE_NUM_THREADS": 1,
            "ENABLE_CPU_PINNING": False,
            "CPU_RUNTIME_CACHE_CAPACITY": 1500,
        }
        self.compiled = core.compile_model(core.read_model(onnx), "CPU", config)
        self._local = threading.local()

    def run(self, values: Array) -> Any:
        """The first output, valid until this thread's next call."""
        if not hasattr(self._local, "request"):
            self._local.request = self.compiled.create_infer_request()
        return self._local.request.infer([values], share_inputs=True, share_outputs=True)[0]

    def sparse_logits(self, pixels: Array) -> tuple[Array, Array]:
        logits = self.run(pixels).ravel()
        index = np.flatnonzero(logits > FLOOR_LOGIT)
        return index, logits[index]
