"""What the CPU runs, made from a trained network: its graphs, and a scout that learns from it."""

from collections.abc import Callable
from itertools import chain
from pathlib import Path

import numpy as np
import torch

from ...schemas.arrays import Array
from ..detect.cells import CellDetector
from ..detect.cpu import CpuGraph
from ..detect.detector import Detector
from ..detect.whole import detect_picture
from ..models.checkpoint import onnx_bytes
from ..models.cracknet import CrackNet
from ..models.scout import Scout
from ..models.weights_file import graph_paths
from .compose import CRACK_BIT, UNSURE_BIT
from .fit import SCOUT, fit
from .quantise import int8_onnx
from .scene import grow

_CALIBRATION_EXAMPLES = 128
_SCOUT_RATE = 6e-3


def write_fast_files(
    network: CrackNet,
    weights: Path,
    draw: Callable[[], Array],
    scout_steps: int,
    seed: int,
    on_step: Callable[[float], None],
) -> None:
    first = [draw() for _ in range(min(_CALIBRATION_EXAMPLES, scout_steps))]
    pictures = np.ascontiguousarray(np.stack(first)[..., :3])
    paths, graph = graph_paths(weights), onnx_bytes(network)
    paths.floats.write_bytes(graph)
    paths.int8.write_bytes(int8_onnx(network, pictures))

    teacher = CellDetector(CpuGraph(graph).sparse_logits)
    examples = chain(first, (draw() for _ in range(SCOUT.drawn_first)))
    torch.manual_seed(seed)
    scout, rng = Scout(), np.random.default_rng(seed)
    fit(
        scout,
        SCOUT,
        lambda: _as_seen(next(examples), teacher),
        rng,
        scout_steps,
        _SCOUT_RATE,
        on_step,
    )
    paths.scout.write_bytes(int8_onnx(scout, pictures, weight_limit=63))


def _as_seen(example: Array, teacher: Detector) -> Array:
    """Only cracks that the network finds count as cracks. Those that even it cannot see would
    teach the scout to suspect plain concrete."""
    found = grow(detect_picture(np.ascontiguousarray(example[..., :3]), teacher).mask, 3)
    example = example.copy()
    bits = example[..., 3]
    disputed = (bits & CRACK_BIT > 0) != found
    bits[disputed] = bits[disputed] & ~np.uint8(CRACK_BIT) | UNSURE_BIT
    return example
