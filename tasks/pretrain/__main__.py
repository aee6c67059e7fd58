"""Make the shipped weights, a stage at a time. docs/model-card.md gives the recipe."""

import argparse
import logging
import os
from functools import partial
from pathlib import Path
from typing import TypeVar

import cv2
import torch
from safetensors.torch import load_file, save_file

from ...schemas.models import ModelSpec
from ..vision.networks.checkpoint import load_network, network_bytes, onnx_bytes
from ..vision.networks.claritynet import ClarityNet
from ..vision.networks.cracknet import CrackNet
from ..vision.networks.glancenet import GlanceNet
from ..vision.networks.linenet import LineNet
from ..vision.networks.scout import Scout
from ..vision.networks.weights_file import GLANCE_SHRINK, SHIPPED
from .compose import compose_example
from .fit import crack_loss, fit, scout_loss
from .photos import load_photos
from .supply import Budget

_Network = TypeVar("_Network", bound=torch.nn.Module)
_RATES = {"cracknet": 3e-3, "scout": 5e-3, "strips": 0, "lines": 4e-3, "clarity": 3e-3}
_RATES |= {"features": 0, "surface": 4e-3, "glances": 0, "glance": 4e-3}


def train(stage: str, work: Path, budget: Budget, rate: float) -> None:
    """Train one network on WORK/pack into WORK/STAGE.safetensors, or go on training that."""
    out = work / f"{stage}.safetensors"
    torch.manual_seed(budget.seed)
    if stage not in ("cracknet", "scout"):
        return _train_helper(stage, work, budget, rate)
    cracks = partial(compose_example, photos=load_photos(work / "pack"))
    if stage == "scout":
        scout = _resumed(Scout(), out)
        fit(scout, partial(scout_loss, scout, _cracknet(work)), cracks, budget, rate)
        return _save(scout, out)
    network = _cracknet(work) if out.exists() else CrackNet()
    steps = fit(network, partial(crack_loss, network), cracks, budget, rate)
    training = {"steps": steps, "batch": budget.batch, "seed": budget.seed}
    spec = ModelSpec(architecture="cracknet", training=dict(training))
    out.write_bytes(network_bytes(network, spec))


def _train_helper(stage: str, work: Path, budget: Budget, rate: float) -> None:
    # These need timm or OpenVINO, which a host that trains only the crack networks may lack.
    from ..vision.detect.cells import CellDetector
    from ..vision.detect.cpu import CpuGraph
    from ..vision.networks.surfacenet import SurfaceHead
    from .clarity import clarity_example, clarity_loss
    from .line_fit import fit_lines, keep_lines
    from .surface_fit import fit_head, keep_examples

    out, photos = work / f"{stage}.safetensors", partial(load_photos, work / "pack")

    def detector() -> CellDetector:
        return CellDetector(CpuGraph(onnx_bytes(_cracknet(work))).sparse_logits)

    if stage == "strips":
        return keep_lines(photos(), detector(), work / "strips", budget)
    if shrink := {"features": 1, "glances": GLANCE_SHRINK}.get(stage):
        return keep_examples(photos(), work / stage, budget, shrink)
    if stage == "lines":
        fit_lines(network := _resumed(LineNet(), out), work / "strips", budget, rate)
    elif stage == "surface":
        fit_head(network := _resumed(SurfaceHead(), out), work / "features", budget, rate)
    elif stage == "glance":
        fit_head(network := _resumed(GlanceNet(), out), work / "glances", budget, rate)
    else:
        network = _resumed(ClarityNet(), out)
        draw = partial(clarity_example, photos=photos(), detector=detector())
        fit(network, partial(clarity_loss, network), draw, budget, rate)
    _save(network, out)


def _resumed(network: _Network, path: Path) -> _Network:
    if path.exists():
        network.load_state_dict(load_file(path))
    return network


def _save(network: torch.nn.Module, path: Path) -> None:
    save_file({name: value.contiguous() for name, value in network.state_dict().items()}, path)


def _cracknet(work: Path) -> CrackNet:
    path = work / SHIPPED.name
    network = load_network(path.read_bytes(), str(path))[0]
    assert isinstance(network, CrackNet)
    return network.eval()


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="folder for the pack and the trained networks")
    stages = parser.add_subparsers(dest="stage", required=True)
    pack = stages.add_parser("pack", help="gather the training photos")
    pack.add_argument("data", type=Path, help="folder that holds cracks/open")
    pack.add_argument("sets", type=Path, help="folder that holds the larger sets")
    for name, rate in _RATES.items():
        stage = stages.add_parser(name, help="train this network")
        stage.add_argument("--minutes", type=float, default=10)
        stage.add_argument("--steps", type=int, default=10**7)
        stage.add_argument("--batch", type=int, default=96)
        stage.add_argument("--pool", type=int, default=20_000)
        stage.add_argument("--drawers", type=int, default=(os.cpu_count() or 1) - 1)
        stage.add_argument("--rate", type=float, default=rate)
        stage.add_argument("--seed", type=int, default=0)
    export = stages.add_parser("export", help="write the files that are shipped")
    export.add_argument("out", type=Path)
    given = parser.parse_args(arguments)

    logging.basicConfig(level=logging.INFO, format="%(message)s")
    cv2.setNumThreads(1)
    torch.backends.cudnn.benchmark = True
    if given.stage in _RATES:
        sizes = (given.batch, given.pool, given.drawers, given.seed)
        return train(
            given.stage, given.work, Budget(given.steps, given.minutes, *sizes), given.rate
        )
    # A training host need not have OpenVINO, which these two use.
    from ..vision.detect.cascade import shipped_detector
    from .fast_files import write_shipped_files
    from .pack import write_pack

    if given.stage == "pack":
        return write_pack(given.data, given.sets, given.work / "pack", shipped_detector())
    write_shipped_files(given.work, given.out)


if __name__ == "__main__":
    main()
