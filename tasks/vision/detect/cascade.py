"""The shipped model on a CPU: a scout looks at everything, and the network only where it points."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from math import ceil, prod

import numpy as np

from ....schemas.arrays import Array
from ....schemas.photo_results import Window
from ..networks.weights_file import SCOUT_CELL_PX, CpuGraphs, shipped_graphs, shipped_line_check
from .cells import Engine, marked_pixels
from .cpu import CpuGraph, gains_from_int8
from .detector import Box
from .tiles import Tiling, tile_around

SCOUT_SHAPE = (512, 512)
_SCOUT_TILING = Tiling(SCOUT_SHAPE, halo_px=0, step_px=None)
SUSPECT_LOGIT = 0.0  # a lone hairline 0.3 px wide gives 4 or more; docs/model-card.md has the rest
# With half this context, five times as much of a line is lost, mostly where it nears a joint.
_BLOCK_PX, _HALO_PX = 128, 96
_CALL_PIXELS = 30_000  # as many as the network gets through in the time that a call wastes
_MOST_BLOCKS = 8  # along a tile's side
# A line this likely is followed into every block this near, so the scout need only touch a crack.
_FOLLOWED, _FOLLOW_PX = round(0.45 * 255), 48

_Span = tuple[int, int, int, int]  # top, left, rows and columns, in blocks


@dataclass(frozen=True)
class ScoutedDetector:
    scout: Engine  # its logits are one to a square
    engine: Engine
    line_check: bytes = field(default_factory=shipped_line_check, repr=False)

    def mark(self, rgb: Array, window: Window, probability: Array) -> list[Box]:
        size = (window.bottom - window.top, window.right - window.left)
        wanted, done = np.zeros((2, *(ceil(side / _BLOCK_PX) for side in size)), bool)
        _want(wanted, window, *self._suspects(rgb, window), SCOUT_CELL_PX // 2 - 4)
        while spans := cheapest_tiles(wanted & ~done, rgb.shape[:2]):
            for top, left, tall, wide in spans:
                corner = (window.left + left * _BLOCK_PX, window.top + top * _BLOCK_PX)
                far = np.minimum(np.add(corner, (wide * _BLOCK_PX, tall * _BLOCK_PX)), window[2:])
                tile = tile_around(
                    rgb, Window(*corner, *far.tolist()), _shape(tall, wide, rgb.shape)
                )
                ((rows, columns, values),) = marked_pixels(self.engine, [tile])
                new = ~done[_blocks(window, rows, columns)]
                probability[rows[new], columns[new]] = values[new]
                done[top : top + tall, left : left + wide] = True
                likely = values >= _FOLLOWED
                _want(wanted, window, rows[likely], columns[likely], _FOLLOW_PX)
        return []

    def _suspects(self, rgb: Array, window: Window) -> tuple[Array, Array]:
        """The rows and columns of the middles of the squares that may hold a crack."""
        found = []
        for tile in _SCOUT_TILING.cut(rgb, window):
            index, _ = self.scout([tile.pixels])
            if len(index):
                squares = np.array(np.divmod(index, SCOUT_SHAPE[1] // SCOUT_CELL_PX)).T
                found.append(squares * SCOUT_CELL_PX + SCOUT_CELL_PX // 2 + (tile.top, tile.left))
        middles = np.concatenate(found) if found else np.empty((0, 2), int)
        low, high = (window.top, window.left), (window.bottom, window.right)
        near = (middles + SCOUT_CELL_PX > low) & (middles - SCOUT_CELL_PX < high)
        rows, columns = middles[near.all(axis=1)].T
        return rows, columns


def shipped_detector() -> ScoutedDetector:
    return scouted_detector(shipped_graphs())


def scouted_detector(graphs: CpuGraphs) -> ScoutedDetector:
    onnx = graphs.int8 if gains_from_int8() else graphs.floats
    # A graph of one shape is quicker by a quarter, but slow to compile. Most tiles are the
    # smallest, or the largest where concrete is suspect all over.
    smallest, largest = ((1, _side_px(n), _side_px(n), 3) for n in (1, _MOST_BLOCKS))
    graph = cache(partial(CpuGraph, onnx))
    for shape in (None, smallest):
        graph(shape)

    def engine(tiles: Sequence[Array]) -> tuple[Array, Array]:
        shape = (1, *tiles[0].shape)
        return graph(shape if shape in (smallest, largest) else None).sparse_logits(tiles)

    scout = CpuGraph(graphs.scout, (1, *SCOUT_SHAPE, 3), SUSPECT_LOGIT)
    return ScoutedDetector(scout.sparse_logits, engine)


def _blocks(window: Window, rows: Array, columns: Array) -> tuple[Array, Array]:
    return (rows - window.top) // _BLOCK_PX, (columns - window.left) // _BLOCK_PX


def _want(wanted: Array, window: Window, rows: Array, columns: Array, reach_px: int) -> None:
    """Ask for each block within reach of these pixels."""
    if len(rows):
        shifts = np.array([[-reach_px], [reach_px]])
        rows, columns = _blocks(window, rows + shifts, columns + shifts)
        rows, columns = rows.clip(0, wanted.shape[0] - 1), columns.clip(0, wanted.shape[1] - 1)
        wanted[rows[:, None], columns] = True


def _side_px(blocks: int) -> int:
    return blocks * _BLOCK_PX + 2 * _HALO_PX


def _shape(tall: int, wide: int, photo: tuple[int, ...]) -> tuple[int, int]:
    rows, columns = (ceil(side / 32) * 32 for side in photo[:2])
    return min(_side_px(tall), rows), min(_side_px(wide), columns)


def cheapest_tiles(wanted: Array, photo: tuple[int, ...]) -> list[_Span]:
    """Tiles that cover the wanted blocks with the fewest pixels, context included.

    They come from halving a large square, so there are only seven shapes to build kernels for.
    """

    def cover(top: int, left: int, tall: int, wide: int) -> tuple[int, list[_Span]]:
        if not wanted[top : top + tall, left : left + wide].any():
            return 0, []
        whole = prod(_shape(tall, wide, photo)) + _CALL_PIXELS, [(top, left, tall, wide)]
        if wide == 1:
            return whole
        down, right = (0, wide // 2) if wide > tall else (tall // 2, 0)
        half = (tall - down, wide - right)
        first, second = cover(top, left, *half), cover(top + down, left + right, *half)
        return min(whole, (first[0] + second[0], first[1] + second[1]))

    corners = np.unique(np.argwhere(wanted) // _MOST_BLOCKS, axis=0) * _MOST_BLOCKS
    covers = (cover(top, left, _MOST_BLOCKS, _MOST_BLOCKS) for top, left in corners.tolist())
    return [span for _, spans in covers for span in spans]
