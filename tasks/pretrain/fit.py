"""Training on an endless supply of drawn examples."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...schemas.arrays import Array
from ..models.base import dice_loss
from ..models.cracknet import CrackNet
from ..models.weights_file import CELL_PX
from ..train.trainer import Trainer, choose_device
from .compose import CRACK_BIT, JOINT_BIT, UNSURE_BIT
from .scene import SCENE_PX

_CROP_PX = 192
_BATCH = 10
_POOL = 3000


class _Pool:
    """Recent examples. Drawing costs as much as learning, so each is shown a few times,
    and more often the worse the network did on it."""

    def __init__(self, rng: np.random.Generator, draw: Callable[[], Array]) -> None:
        self.rng, self.draw, self.drawn = rng, draw, 0
        self.examples = np.zeros((_POOL, SCENE_PX, SCENE_PX, 4), np.uint8)
        self.losses = np.zeros(_POOL)
        self.refresh(10 * _BATCH)

    def refresh(self, count: int) -> None:
        for _ in range(count):
            slot = self.drawn % _POOL
            self.examples[slot], self.losses[slot] = self.draw(), max(self.losses.max(), 1e-3)
            self.drawn += 1

    def batch(self) -> tuple[Array, Tensor]:
        losses = self.losses[: min(self.drawn, _POOL)]
        # Capped, because the very worst examples are mostly wrongly labelled.
        odds = np.minimum(losses, np.quantile(losses, 0.85)) + 0.3 * np.median(losses)
        slots = self.rng.choice(len(losses), _BATCH, replace=False, p=odds / odds.sum())
        crops = []
        for slot in slots:
            top, left = self.rng.integers(SCENE_PX - _CROP_PX + 1, size=2)
            crop = self.examples[slot].view(np.uint32)[top : top + _CROP_PX, left : left + _CROP_PX]
            crops.append(np.rot90(crop[:: self.rng.choice([-1, 1])], int(self.rng.integers(4))))
        return slots, torch.from_numpy(np.ascontiguousarray(np.stack(crops)).view(np.uint8))


def _loss(network: CrackNet, batch: Tensor, gain: Tensor) -> tuple[Tensor, Tensor]:
    """The batch's loss, and each example's own part of it."""
    rgb = (batch[..., :3] * gain).clamp(max=255).permute(0, 3, 1, 2)
    bits = batch[:, None, ..., 3]
    cells = functional.pixel_unshuffle(bits, CELL_PX)
    crack, counted = ((cells & CRACK_BIT) > 0).float(), ((cells & UNSURE_BIT) == 0).float()
    joint = functional.max_pool2d(((bits & JOINT_BIT) > 0).float(), 2 * CELL_PX)
    crack_logits, joint_logits = network.cell_logits(rgb)
    entropy = functional.binary_cross_entropy_with_logits
    each = entropy(crack_logits.float(), crack, counted, reduction="none").mean((1, 2, 3))
    dice = dice_loss(crack_logits.float().sigmoid() * counted, crack)
    return 8 * each.mean() + dice + 0.5 * entropy(joint_logits.float(), joint), each.detach()


def fit(
    network: CrackNet,
    draw: Callable[[], Array],
    rng: np.random.Generator,
    steps: int,
    learning_rate: float,
    on_step: Callable[[float], None],
) -> None:
    """Train `network` in place on the examples that `draw` makes."""
    trainer = Trainer(network, choose_device(None), steps, learning_rate)
    pool = _Pool(rng, draw)
    for _ in range(steps):
        slots, batch = pool.batch()
        exposure, tint = (
            rng.normal(0, 0.15, (_BATCH, 1, 1, 1)),
            rng.normal(0, 0.04, (_BATCH, 1, 1, 3)),
        )
        gain = torch.from_numpy(np.exp(exposure + tint)).float()
        with trainer.autocast():
            loss, each = _loss(network, batch.to(trainer.device), gain.to(trainer.device))
        trainer.learn(loss)
        pool.losses[slots] = each.cpu().numpy()
        pool.refresh(2)
        on_step(loss.item())
    network.cpu().eval()
