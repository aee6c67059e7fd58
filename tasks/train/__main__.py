"""Train the shipped model: `python -m canalscan.tasks.train DATA OUT.safetensors`."""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from rich.progress import Progress

from ..detect.checkpoint import save_network
from ..detect.network import CrackNet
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
    save_network(network, options.out, {"steps": options.steps, "seed": options.seed})


if __name__ == "__main__":
    main()
