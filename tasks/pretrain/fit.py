"""Training on a supply of drawn examples."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...schemas.arrays import Array
from ..models.base import dice_loss
from ..models.cracknet import PackedNet
from ..models.weights_file import CELL_PX, SCOUT_CELL_PX
from ..train.trainer import Trainer, choose_device
from .compose import CRACK_BIT, JOINT_BIT, UNSURE_BIT
from .scene import SCENE_PX

_CROP_PX = 192
_entropy = functional.binary_cross_entropy_with_logits


class Recipe(NamedTuple):
    # From a network's two outputs and the label bits: the loss, and each example's part of it.
    loss: Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]
    batch: int
    pool: int  # examples kept
    drawn_first: int
    drawn_a_step: int


def _pixel_loss(crack_logits: Tensor, joint_logits: Tensor, bits: Tensor) -> tuple[Tensor, Tensor]:
    cells = functional.pixel_unshuffle(bits, CELL_PX)
    crack, counted = ((cells & CRACK_BIT) > 0).float(), ((cells & UNSURE_BIT) == 0).float()
    joint = functional.max_pool2d(((bits & JOINT_BIT) > 0).float(), 2 * CELL_PX)
    each = _entropy(crack_logits, crack, counted, reduction="none").mean((1, 2, 3))
    dice = dice_loss(crack_logits.sigmoid() * counted, crack)
    return 8 * each.mean() + dice + 0.5 * _entropy(joint_logits, joint), each.detach()


def _square_loss(logits: Tensor, line_logits: Tensor, bits: Tensor) -> tuple[Tensor, Tensor]:
    """A square counts as cracked if a line runs well into it, and as sound if none touches it."""
    count, _, tall, wide = line_logits.shape
    rows = bits.reshape(count, tall, -1, bits.shape[-1]).numpy(force=True)
    cells = np.bitwise_or.reduce(np.bitwise_or.reduce(rows, 2).reshape(count, tall, wide, -1), 3)
    planes = cells[:, None] & np.array([CRACK_BIT, JOINT_BIT, UNSURE_BIT])[:, None, None]
    lines = torch.from_numpy(planes > 0).to(logits)
    side = SCOUT_CELL_PX * tall // bits.shape[-2]
    crack, _, unsure = functional.avg_pool2d(lines, side, divisor_override=1).split(1, dim=1)
    weights = 2.0 * (crack >= 3) + (crack + unsure == 0)
    each = _entropy(logits, (crack > 0).float(), weights, reduction="none").mean((1, 2, 3))
    return each.mean() + _entropy(line_logits, lines[:, :2]), each.detach()


CRACKNET = Recipe(_pixel_loss, batch=10, pool=3000, drawn_first=100, drawn_a_step=2)
SCOUT = Recipe(_square_loss, batch=16, pool=7000, drawn_first=7000, drawn_a_step=0)


class _Pool:
    """Recent examples. Drawing costs as much as learning, so each is shown several times,
    and more often the worse the network did on it."""

    def __init__(self, rng: np.random.Generator, draw: Callable[[], Array], size: int) -> None:
        self.rng, self.draw, self.drawn = rng, draw, 0
        self.examples = np.zeros((size, SCENE_PX, SCENE_PX, 4), np.uint8)
        self.losses = np.zeros(size)

    def refresh(self, count: int) -> None:
        for _ in range(count):
            slot = self.drawn % len(self.losses)
            self.examples[slot], self.losses[slot] = self.draw(), max(self.losses.max(), 1e-3)
            self.drawn += 1

    def batch(self, count: int) -> tuple[Array, Tensor]:
        losses = self.losses[: self.drawn]
        # Capped, because the very worst examples are mostly wrongly labelled.
        odds = np.minimum(losses, np.quantile(losses, 0.85)) + 0.3 * np.median(losses)
        slots = self.rng.choice(len(losses), count, replace=False, p=odds / odds.sum())
        crops = []
        for slot in slots:
            top, left = self.rng.integers(SCENE_PX - _CROP_PX + 1, size=2)
            crop = self.examples[slot].view(np.uint32)[top : top + _CROP_PX, left : left + _CROP_PX]
            crops.append(np.rot90(crop[:: self.rng.choice([-1, 1])], int(self.rng.integers(4))))
        return slots, torch.from_numpy(np.ascontiguousarray(np.stack(crops)).view(np.uint8))


def _relit(rng: np.random.Generator, batch: Tensor) -> Tensor:
    """N x 3 x H x W, each with another exposure and tint."""
    count, _, wide, _ = batch.shape
    gain = np.exp(rng.normal(0, 0.15, (count, 1, 1, 1)) + rng.normal(0, 0.04, (count, 1, 1, 3)))
    row = torch.from_numpy(gain).float().repeat(1, 1, wide, 1).to(batch.device)
    return batch[..., :3].float().mul_(row).clamp_(max=255).permute(0, 3, 1, 2)


def fit(
    network: PackedNet,
    recipe: Recipe,
    draw: Callable[[], Array],
    rng: np.random.Generator,
    steps: int,
    learning_rate: float,
    on_step: Callable[[float], None],
) -> None:
    """Train `network` in place on the examples that `draw` makes."""
    trainer = Trainer(network, choose_device(None), steps, learning_rate)
    pool = _Pool(rng, draw, recipe.pool)
    pool.refresh(min(recipe.drawn_first, steps * recipe.batch))
    for _ in range(steps):
        slots, batch = pool.batch(recipe.batch)
        batch = batch.to(trainer.device)
        with trainer.autocast():
            first, second = network.cell_logits(_relit(rng, batch))
        loss, each = recipe.loss(first.float(), second.float(), batch[:, None, ..., 3].contiguous())
        trainer.learn(loss)
        pool.losses[slots] = each.cpu().numpy()
        pool.refresh(recipe.drawn_a_step)
        on_step(loss.item())
    network.cpu().eval()
