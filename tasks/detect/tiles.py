"""Cutting a window of any size into tiles that leave no seams."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product
from math import ceil

import cv2
import numpy as np

from ...schemas.arrays import Array
from ...schemas.looks import Window


@dataclass(frozen=True)
class Tile:
    pixels: Array
    left: int
    top: int
    core: Window  # the part of the photo that this tile answers for

    def write(self, rows: Array, columns: Array, values: Array, target: Array) -> None:
        """Copy values at tile coordinates into a photo-sized map, the core's only."""
        rows, columns, core = rows + self.top, columns + self.left, self.core
        inside = (rows >= core.top) & (rows < core.bottom)
        inside &= (columns >= core.left) & (columns < core.right)
        target[rows[inside], columns[inside]] = values[inside]


@dataclass(frozen=True)
class Tiling:
    """Sizes are as the network sees them, after `scale`."""

    max_shape: tuple[int, int]  # rows, columns
    halo_px: int
    step_px: int | None  # sides are a multiple of it; None: always `max_shape`
    scale: float = 1.0

    def cut(self, rgb: Array, window: Window) -> Iterator[Tile]:
        """Tiles of one shape, each with real context around its core."""
        rows = self._spans(window.top, window.bottom, rgb.shape[0], self.max_shape[0])
        columns = self._spans(window.left, window.right, rgb.shape[1], self.max_shape[1])
        for (top, tall, upper, lower), (left, wide, first, last) in product(rows, columns):
            pixels = rgb[top : top + tall, left : left + wide]
            if pixels.shape[:2] != (tall, wide):
                # A mirror would turn anything slanting into a V that looks like a crack.
                missing = ((0, tall - pixels.shape[0]), (0, wide - pixels.shape[1]), (0, 0))
                pixels = np.pad(pixels, missing, "edge")
            yield Tile(pixels, left, top, Window(first, upper, last, lower))

    def shrunk(self, tile: Tile) -> Array:
        size = [round(side * self.scale) for side in tile.pixels.shape[1::-1]]
        if self.step_px:
            size = [round(side / self.step_px) * self.step_px for side in size]
        return cv2.resize(tile.pixels, size, interpolation=cv2.INTER_AREA)

    def _spans(self, start: int, stop: int, limit: int, max_px: int) -> list[tuple[int, ...]]:
        """Along one axis: each tile's start and size, and its core's start and stop."""
        length, step = (stop - start) * self.scale, self.step_px or max_px
        count = 1 if limit * self.scale <= max_px else ceil(length / (max_px - 2 * self.halo_px))
        needed = min(limit * self.scale, ceil(length / count) + 2 * self.halo_px)
        size = round(ceil(needed / step) * step / self.scale)
        edges = np.linspace(start, stop, count + 1).round().astype(int).tolist()
        return [
            (max(0, min((a + b - size) // 2, limit - size)), size, a, b) for a, b in pairwise(edges)
        ]
