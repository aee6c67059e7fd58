"""Cutting a window of any size into tiles that leave no seams."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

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


def cut_tiles(
    rgb: Array, window: Window, max_px: int, halo_px: int, step_px: int
) -> Iterator[Tile]:
    """Tiles of one shape, a multiple of `step_px`, each with real context around its core."""
    height, width = rgb.shape[:2]
    rows = _spans(window.top, window.bottom, height, max_px, halo_px, step_px)
    columns = _spans(window.left, window.right, width, max_px, halo_px, step_px)
    for (top, tall, core_top, core_bottom), (left, wide, core_left, core_right) in product(
        rows, columns
    ):
        pixels = rgb[top : top + tall, left : left + wide]
        if pixels.shape[:2] != (tall, wide):
            missing = ((0, tall - pixels.shape[0]), (0, wide - pixels.shape[1]), (0, 0))
            pixels = np.pad(pixels, missing, "edge")
        yield Tile(pixels, left, top, Window(core_left, core_top, core_right, core_bottom))


def _spans(
    start: int, stop: int, limit: int, max_px: int, halo_px: int, step_px: int
) -> list[tuple[int, int, int, int]]:
    """Along one axis: each tile's start and size, and its core's start and stop."""
    count = -(-(stop - start) // (max_px - 2 * halo_px))
    edges = np.linspace(start, stop, count + 1).round().astype(int).tolist()
    needed_px = min(limit, -(-(stop - start) // count) + 2 * halo_px)
    size = -(-needed_px // step_px) * step_px
    return [
        (max(0, min((a + b - size) // 2, limit - size)), size, a, b)
        for a, b in zip(edges, edges[1:], strict=False)
    ]
