"""A pool of training examples that other processes keep fresh, and a budget to spend on it."""

import mmap
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from typing import Self

import numpy as np
import torch
from torch import Tensor

from ...schemas.arrays import Array

Draw = Callable[[np.random.Generator], Array]


@dataclass(frozen=True)
class Budget:
    """Training ends at whichever limit comes first."""

    steps: int
    minutes: float
    batch: int
    pool: int  # examples kept
    drawers: int  # processes; with none, the trainer draws a few examples itself at each step
    seed: int = 0

    def progress(self) -> Iterator[float]:
        """For each step, the share of the budget that is spent."""
        started = time.monotonic()
        for step in range(self.steps):
            if (spent := (time.monotonic() - started) / 60 / self.minutes) >= 1:
                return
            yield max(spent, step / self.steps)


def _shared(shape: tuple[int, ...], dtype: type) -> Array:
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.frombuffer(mmap.mmap(-1, size), dtype).reshape(shape)


class Supply:
    """Drawing costs more than learning, so each example is shown several times, and more often
    the worse the network did on it."""

    def __init__(self, draw: Draw, budget: Budget) -> None:
        self._draw, self._budget = draw, budget
        self._rng = np.random.default_rng([budget.seed, budget.drawers])
        self._examples = _shared((budget.pool, *draw(self._rng).shape), np.uint8)
        self._losses = _shared((budget.pool,), np.float32)  # 0: empty; infinite: not yet shown
        self._counts = _shared((budget.drawers + 1,), np.int64)
        self._drawers = [
            get_context("fork").Process(target=self._keep_drawing, args=(n,), daemon=True)
            for n in range(budget.drawers)
        ]

    def __enter__(self) -> Self:
        for drawer in self._drawers:
            drawer.start()
        while self.drawn < min(2 * self._budget.batch, self._budget.pool):
            self._wait_or_draw(1)
        return self

    def __exit__(self, *_: object) -> None:
        for drawer in self._drawers:
            drawer.kill()
            drawer.join()

    @property
    def drawn(self) -> int:
        return int(self._counts.sum())

    def batches(self, device: torch.device) -> Iterator[tuple[Array, Tensor]]:
        """Slots and their examples, N x planes x H x W, all turned and flipped alike."""
        with ThreadPoolExecutor(1) as ahead:
            coming = ahead.submit(self._gather, device)
            while True:
                slots, batch = coming.result()
                if not self._drawers:
                    self._wait_or_draw(max(1, self._budget.batch // 5))
                flips = [axis for axis in (1, 2) if self._rng.random() < 0.5]
                batch = batch.flip(flips).transpose(1, 1 + int(self._rng.integers(2)))
                coming = ahead.submit(self._gather, device)
                yield slots, batch.contiguous().permute(0, 3, 1, 2)

    def note(self, slots: Array, losses: Tensor) -> None:
        self._losses[slots] = losses.detach().float().cpu().numpy() + 1e-6

    def _gather(self, device: torch.device) -> tuple[Array, Tensor]:
        losses = self._losses.astype(float)
        known = losses[(losses > 0) & np.isfinite(losses)][::7]
        # Capped, because the very worst examples are mostly wrongly labelled.
        usual, cap = np.quantile(known, (0.5, 0.85)) if len(known) else (1, 1)
        odds = np.cumsum((np.minimum(losses, cap) + 0.5 * usual) * (losses > 0))
        slots = np.searchsorted(odds, self._rng.random(self._budget.batch) * odds[-1], "right")
        return slots, torch.from_numpy(self._examples.take(slots, axis=0)).to(device)

    def _wait_or_draw(self, count: int) -> None:
        if not all(drawer.is_alive() for drawer in self._drawers):
            raise RuntimeError("A process that draws examples has failed.")
        for _ in range(count):
            time.sleep(0.05) if self._drawers else self._add(0, self._rng)

    def _keep_drawing(self, number: int) -> None:
        rng = np.random.default_rng([self._budget.seed, number])
        while True:
            self._add(number, rng)

    def _add(self, number: int, rng: np.random.Generator) -> None:
        slot = (self._counts[number] * max(1, len(self._drawers)) + number) % len(self._losses)
        self._examples[slot], self._losses[slot] = self._draw(rng), np.inf
        self._counts[number] += 1


def relit(rgb: Tensor) -> Tensor:
    """N x 3 x H x W, each picture with another exposure and tint."""
    noise = torch.randn(len(rgb), 4, 1, 1, device=rgb.device)
    return (rgb * torch.exp(0.13 * noise[:, :1] + 0.03 * noise[:, 1:])).clamp_(max=255)
