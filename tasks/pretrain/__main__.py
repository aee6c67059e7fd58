"""Train the shipped model: `python -m canalscan.tasks.pretrain DATA OUT.safetensors`."""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from rich.progress import Progress

from ...schemas.models import ModelSpec
from ..models.checkpoint import network_bytes, onnx_bytes
from ..models.cracknet import CrackNet
from .compose import compose_example
from .fit import fit
from .photos import load_photos


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder holding cracks/open and flights/brighton")
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=40_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    cv2.setNumThreads(1)
    torch.manual_seed(options.seed)
    rng = np.random.default_rng(options.seed)
    photos, network = load_photos(options.data), CrackNet()
    with Progress() as progress:
        bar = progress.add_task("Training", total=options.steps)
        fit(
            network,
            lambda: compose_example(rng, photos),
            rng,
            options.steps,
            lambda loss: progress.update(bar, advance=1, description=f"Loss {loss:.3f}"),
        )
    spec = ModelSpec(
        architecture="cracknet", training={"steps": options.steps, "seed": options.seed}
    )
    options.out.write_bytes(network_bytes(network, spec))
    options.out.with_suffix(".onnx").write_bytes(onnx_bytes(network))


if __name__ == "__main__":
    main()
