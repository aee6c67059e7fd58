"""Training the glance network, and the surface network's head. Their backbone is slow and fixed,
so it sees each example once, and its features are kept on disk."""

import logging
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...schemas.coverage import MATERIALS
from ..learn.train.trainer import Trainer, choose_device
from ..vision.detect.cpu import CpuGraph
from ..vision.networks.checkpoint import onnx_bytes
from ..vision.networks.surfacenet import Backbone
from ..vision.networks.weights_file import SURFACE_CELL_PX
from ..vision.pyramid import shrunk
from ..vision.surface.cells import cell_statistics
from .materials import SIDE_PX
from .photos import Photos
from .small_weights import byte_weights
from .supply import Budget
from .surface import surface_example

_CHUNK = 50
_ANSWERS = len(MATERIALS) + 1


def keep_examples(photos: Photos, folder: Path, budget: Budget, shrink: int) -> None:
    """Draw a file of examples at each step, with the backbone's features of a shrunk copy."""
    shape, rng = (1, SIDE_PX // shrink, SIDE_PX // shrink, 3), np.random.default_rng(budget.seed)
    backbone = CpuGraph(byte_weights(onnx_bytes(Backbone(), shape)), shape)
    folder.mkdir(exist_ok=True)
    for number, _ in enumerate(budget.progress()):
        planes = np.stack([surface_example(rng, photos) for _ in range(min(_CHUNK, budget.pool))])
        pictures = np.ascontiguousarray(planes[..., :3])
        features = [backbone.run(shrunk(p, shrink)[None])[0].astype(np.float16) for p in pictures]
        batch = torch.from_numpy(planes).permute(0, 3, 1, 2)
        shares = batch[:, 3:4] == torch.arange(len(MATERIALS))[:, None, None]
        truth = functional.avg_pool2d(torch.cat([shares, batch[:, 4:] / 255], 1), SURFACE_CELL_PX)
        cells = torch.cat([torch.from_numpy(np.array([*map(cell_statistics, pictures)])), truth], 1)
        part = folder / f"{budget.seed}-{number:04}.part"
        with part.open("wb") as file:
            np.savez(file, features=features, cells=cells.half().numpy())
        part.rename(part.with_suffix(".npz"))


def fit_head(head: nn.Module, folder: Path, budget: Budget, rate: float) -> None:
    """Train `head` in place on the kept examples."""
    chunks = [np.load(path) for path in sorted(folder.glob("*.npz"))]
    features, cells = (
        [torch.from_numpy(one) for chunk in chunks for one in chunk[name]]
        for name in ("features", "cells")
    )
    trainer = Trainer(head, choose_device(None), budget.steps, rate)
    for spent in budget.progress():
        chosen = torch.randint(len(cells), (budget.batch,)).tolist()
        flips, turned = [axis for axis in (2, 3) if torch.rand(()) < 0.5], int(torch.randint(2, ()))
        own, truth = (
            torch.stack([kept[n] for n in chosen]).to(trainer.device).flip(flips)
            .transpose(2, 2 + turned).float().contiguous(memory_format=torch.channels_last)
            for kept in (features, cells)
        )  # fmt: skip
        with trainer.autocast():
            logits = head(own, truth[:, :-_ANSWERS])
        trainer.learn(loss := _loss(logits.float(), truth[:, -_ANSWERS:-1], truth[:, -1]), spent)
        if trainer.step % 500 == 0:
            logging.info("Step %d on %d examples: loss %.3f", trainer.step, len(cells), loss.item())
    head.cpu().eval()


def _loss(logits: Tensor, shares: Tensor, veil: Tensor) -> Tensor:
    log_odds = logits[:, :-1].log_softmax(dim=1)
    # Lining or not matters more than which other material it is.
    right = (shares * log_odds).sum(1) * 0.5 + shares[:, 0] * log_odds[:, 0]
    right = right + shares[:, 1:].sum(1) * log_odds[:, 1:].logsumexp(1)
    glare = functional.binary_cross_entropy_with_logits(logits[:, -1], veil)
    return -(right * (1 - 0.9 * veil)).mean() + 3 * glare
