"""The canal paper's recipe: decode every photo, crop its centre, and run YOLOv5x at 640 px.

It gets every advantage that is still that recipe: one process a core, the fastest decoder, no
square padding, folded batch norms, channels last, and no geolocation or output. Its weights are
untrained, which does not change its time.
"""

import os
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import cv2
import torch

from canalscan.tasks.detect.decode import decode_rgb
from canalscan.tasks.models.yolo import YOLOv5


@cache
def _network() -> torch.nn.Module:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    network = YOLOv5("x", 1).eval().to(memory_format=torch.channels_last)
    example = torch.zeros(1, 448, 640, 3).permute(0, 3, 1, 2)
    with warnings.catch_warnings(action="ignore"):
        return torch.jit.freeze(torch.jit.trace(network, example, strict=False, check_trace=False))


def _detect(path: Path) -> None:
    crop = decode_rgb(path.read_bytes())[1400:2600, 2100:3900]
    pixels = cv2.copyMakeBorder(cv2.resize(crop, (640, 427)), 10, 11, 0, 0, cv2.BORDER_CONSTANT)
    network = _network()
    with torch.inference_mode():
        network(torch.from_numpy(pixels)[None].permute(0, 3, 1, 2).float())


def photos_per_second(paths: list[Path]) -> float:
    cores = os.cpu_count() or 1
    with ProcessPoolExecutor(cores, get_context("spawn")) as pool:
        list(pool.map(_detect, paths[:1] * 4 * cores))
        started = time.perf_counter()
        list(pool.map(_detect, paths))
        return len(paths) / (time.perf_counter() - started)
