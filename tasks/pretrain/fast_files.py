"""The files that are shipped, made from the trained networks."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from ..vision.networks.checkpoint import load_network, network_bytes, onnx_bytes, onnx_bytes_for
from ..vision.networks.claritynet import ClarityNet
from ..vision.networks.cracknet import CrackNet
from ..vision.networks.glancenet import GlanceNet
from ..vision.networks.linenet import LineNet
from ..vision.networks.scout import Scout
from ..vision.networks.surfacenet import SurfaceHead, SurfaceNet
from ..vision.networks.weights_file import (
    BACKBONE_WIDTH,
    CLARITY_PATCH_PX,
    SHIPPED,
    STRIP_FIGURES,
    STRIP_SAMPLES,
    GraphPaths,
    graph_paths,
)
from .compose import compose_example
from .photos import load_photos
from .quantise import write_int8
from .small_weights import byte_weights, half_weights

_CALIBRATION_EXAMPLES = 128


def write_shipped_files(work: Path, out: Path) -> None:
    """Write the crack network's weights, and every graph that a CPU runs, into the folder `out`."""
    network, spec, _ = load_network((work / SHIPPED.name).read_bytes(), SHIPPED.name)
    assert isinstance(network, CrackNet)
    others = Scout(), SurfaceHead(), GlanceNet(), ClarityNet(), LineNet()
    scout, head, glance, clarity, lines = others
    for other, name in zip(others, GraphPaths._fields[2:], strict=True):
        other.eval().load_state_dict(load_file(work / f"{name}.safetensors"))
    rng, photos = np.random.default_rng(0), load_photos(work / "pack")
    examples = np.stack([compose_example(rng, photos) for _ in range(_CALIBRATION_EXAMPLES)])
    pictures, paths = np.ascontiguousarray(examples[..., :3]), graph_paths(out / SHIPPED.name)

    (out / SHIPPED.name).write_bytes(network_bytes(network.half(), spec))
    paths.floats.write_bytes(half_weights(onnx_bytes(network.float())))
    write_int8(network, pictures, paths.int8)
    write_int8(scout, pictures, paths.scout, seven_bits=True)
    paths.surface.write_bytes(byte_weights(onnx_bytes(SurfaceNet(head), (1, 56, 56, 3))))
    paths.glance.write_bytes(glance_bytes(glance))
    paths.clarity.write_bytes(onnx_bytes(clarity, (1, CLARITY_PATCH_PX, CLARITY_PATCH_PX)))
    paths.lines.write_bytes(onnx_bytes(lines, (1, 64, STRIP_FIGURES + 3 * STRIP_SAMPLES)))


def glance_bytes(network: GlanceNet) -> bytes:
    inputs = {"features": torch.zeros(1, BACKBONE_WIDTH, 2, 2), "cells": torch.ones(1, 5, 12, 12)}
    return half_weights(onnx_bytes_for(network, inputs, (2, 3)))
