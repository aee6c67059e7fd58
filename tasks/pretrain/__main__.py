"""Train the shipped model: `python -m canalscan.tasks.pretrain DATA OUT.safetensors`."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from rich.progress import Progress

from ...schemas.models import ModelSpec
from ..models.checkpoint import load_network, network_bytes
from ..models.cracknet import CrackNet
from .compose import compose_example
from .fast_files import write_fast_files
from .fit import CRACKNET, fit
from .photos import Photos, load_photos

# Share of the steps, learning rate, and whether hard negatives are added.
PHASES = ((5 / 7, 3e-3, False), (2 / 7, 1.5e-3, True))


def train_phase(
    network: CrackNet,
    photos: Photos,
    phase: int,
    all_steps: int,
    seed: int,
    on_step: Callable[[float], None],
) -> None:
    share, rate, hard = PHASES[phase]
    rng, steps = np.random.default_rng(seed + phase), max(1, round(share * all_steps))
    fit(network, CRACKNET, lambda: compose_example(rng, photos, hard), rng, steps, rate, on_step)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder holding cracks/open and flights/brighton")
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=56_000, help="0 keeps the weights in OUT")
    parser.add_argument("--scout-steps", type=int, default=8000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)

    cv2.setNumThreads(1)
    torch.manual_seed(options.seed)
    photos, network = load_photos(options.data), CrackNet()
    with Progress() as progress:
        bar = progress.add_task("Training", total=options.steps + options.scout_steps)

        def on_step(loss: float) -> None:
            progress.update(bar, advance=1, description=f"Loss {loss:.3f}")

        if options.steps:
            for phase in range(len(PHASES)):
                train_phase(network, photos, phase, options.steps, options.seed, on_step)
            training = {"steps": options.steps, "seed": options.seed}
            spec = ModelSpec(architecture="cracknet", training=dict(training))
            options.out.write_bytes(network_bytes(network, spec))
        saved = load_network(options.out.read_bytes(), str(options.out))[0]
        network.load_state_dict(saved.state_dict())
        rng = np.random.default_rng(options.seed + len(PHASES))
        draw = partial(compose_example, rng, photos, hard=True)
        write_fast_files(network, options.out, draw, options.scout_steps, options.seed, on_step)


if __name__ == "__main__":
    main()
