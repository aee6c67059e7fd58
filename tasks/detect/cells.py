"""The shipped network as a detector, whichever engine runs it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...schemas.arrays import Array
from ...schemas.looks import Window
from ..models.weights_file import CELL_PX
from .detector import FLOOR, Box
from .tiles import Tiling

FLOOR_LOGIT = math.log(FLOOR / (1 - FLOOR))
_TILING = Tiling((1536, 1536), halo_px=32, step_px=64)

# From N x H x W x 3 pixels: flat indices into N x H/4 x W/4 x 16, and the logits there,
# of the few that exceed FLOOR_LOGIT.
Engine = Callable[[Array], tuple[Array, Array]]


@dataclass(frozen=True)
class CellDetector:
    engine: Engine
    batch_tiles: int

    def mark(self, rgb: Array, window: Window, probability: Array) -> list[Box]:
        tiles = list(_TILING.cut(rgb, window))
        for start in range(0, len(tiles), self.batch_tiles):
            batch = tiles[start : start + self.batch_tiles]
            pixels = np.stack([tile.pixels for tile in batch])
            index, logits = self.engine(pixels)
            count, tall, wide, _ = pixels.shape
            shape = (count, tall // CELL_PX, wide // CELL_PX, CELL_PX, CELL_PX)
            which, cell_row, cell_column, row, column = np.unravel_index(index, shape)
            rows, columns = cell_row * CELL_PX + row, cell_column * CELL_PX + column
            values = np.rint(255 / (1 + np.exp(-logits))).astype(np.uint8)
            for number, tile in enumerate(batch):
                own = which == number
                tile.write(rows[own], columns[own], values[own], probability)
        return []
