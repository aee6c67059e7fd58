"""ONNX graphs on the CPU, through OpenVINO, which uses bfloat16 where the processor has it."""

import sys
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

import cv2
import numpy as np

from ....schemas.arrays import Array
from .cells import FLOOR_LOGIT

# OpenVINO's converter, which we never use, reports to its maker as soon as it is imported.
sys.modules.setdefault("openvino.tools.ovc", None)  # pyright: ignore[reportArgumentType]
import openvino  # noqa: E402

_core = cache(openvino.Core)


def gains_from_int8() -> bool:
    """Whether this processor multiplies bytes quickly and without overflow, as VNNI does."""
    features = range(32)  # OpenCV's numbers for those of x86
    present = map(cv2.getHardwareFeatureName, filter(cv2.checkHardwareSupport, features))
    return not {"AVX512VNNI", "AVX_VNNI"}.isdisjoint(present)


def read_graph(onnx: bytes) -> openvino.Model:
    """Parse an ONNX file. Raises RuntimeError if it is none."""
    return _core().read_model(onnx)


class CpuGraph:
    """An ONNX graph, compiled for one core."""

    def __init__(
        self,
        onnx: bytes,
        shape: Sequence[int] | None = None,
        floor: float = FLOOR_LOGIT,
        also_input_of: str = "",
    ) -> None:
        """Compile it. With its input's `shape` fixed, an int8 graph need not copy the pixels.

        With `also_input_of`, what enters the first layer of that type is a second output.
        """
        model = read_graph(onnx)
        if also_input_of:
            layers = (op for op in model.get_ordered_ops() if op.get_type_name() == also_input_of)
            model.add_outputs(next(layers).input_value(0))
        if shape:
            model.reshape(list(shape))
        # One thread: Dask already runs a worker on each core. Each new tile shape leaves
        # kernels in a cache, which is kept short to bound memory.
        config = {
            "INFERENCE_NUM_THREADS": 1,
            "ENABLE_CPU_PINNING": False,
            "CPU_RUNTIME_CACHE_CAPACITY": 1500,
        }
        self.compiled = _core().compile_model(model, "CPU", config)
        self._dtype = self.compiled.input(0).element_type.to_dtype()
        self._local, self._floor = threading.local(), floor

    def run(self, *inputs: Array) -> Any:
        """Run the graph. The first output is returned, valid until this thread's next call."""
        if not hasattr(self._local, "request"):
            self._local.request = self.compiled.create_infer_request()
        request = self._local.request
        arrays = [np.require(values, self._dtype, ["C", "W"]) for values in inputs]
        request.infer(
            [openvino.Tensor(own, shared_memory=True) for own in arrays], share_outputs=True
        )
        return request.get_output_tensor(0).data

    def run_all(self, values: Array) -> list[Any]:
        """Run the graph, and return every output."""
        self.run(values)
        return [tensor.data for tensor in self._local.request.output_tensors]

    def sparse_logits(self, tiles: Sequence[Array]) -> tuple[Array, Array]:
        """Return the flat indices and values of the logits above the floor.

        Tiles are run one at a time, which keeps their layers in the cache.
        """
        indices, values = [], []
        for number, pixels in enumerate(tiles):
            logits = self.run(pixels[None]).ravel()
            index = np.flatnonzero(logits > self._floor)
            indices.append(index + number * logits.size)
            values.append(logits[index])
        return np.concatenate(indices), np.concatenate(values)
