"""The shipped network as a detector, whichever engine runs it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from ....schemas.arrays import Array
from ....schemas.photo_results import Window
from ..networks.weights_file import CELL_PX, shipped_line_check
from .detector import FLOOR, Box
from .tiles import Tile, Tiling

FLOOR_LOGIT = math.log(FLOOR / (1 - FLOOR))
_ANY_SHAPE = Tiling((1536, 1536), halo_px=32, step_px=64)

# From N tiles of H x W x 3 pixels: flat indices into N x H/4 x W/4 x 16, in order, and the logits
# there, of the few that exceed FLOOR_LOGIT.
Engine = Callable[[Sequence[Array]], tuple[Array, Array]]


def marked_pixels(engine: Engine, tiles: Sequence[Tile]) -> Iterator[tuple[Array, Array, Array]]:
    """For each tile of one shape: rows and columns in the photo, and probabilities up to 255."""
    index, logits = engine([tile.pixels for tile in tiles])
    tall, wide, _ = tiles[0].pixels.shape
    ends = np.searchsorted(index, np.arange(len(tiles) + 1) * tall * wide)
    for tile, start, stop in zip(tiles, ends[:-1], ends[1:], strict=True):
        shape = (len(tiles), tall // CELL_PX, wide // CELL_PX, CELL_PX, CELL_PX)
        _, cell_row, cell_column, row, column = np.unravel_index(index[start:stop], shape)
        values = np.rint(255 / (1 + np.exp(-logits[start:stop]))).astype(np.uint8)
        yield tile.in_core(cell_row * CELL_PX + row, cell_column * CELL_PX + column, values)


@dataclass(frozen=True)
class CellDetector:
    """Runs the network on every pixel."""

    engine: Engine
    tiling: Tiling = _ANY_SHAPE
    line_check: bytes = field(default_factory=shipped_line_check, repr=False)

    def mark(self, rgb: Array, window: Window, probability: Array) -> list[Box]:
        tiles = list(self.tiling.cut(rgb, window))
        for rows, columns, values in marked_pixels(self.engine, tiles):
            probability[rows, columns] = values
        return []
