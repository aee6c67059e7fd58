"""The shipped surface and clarity networks, on a CPU."""

from functools import cache, lru_cache

import cv2
import numpy as np

from ...schemas.arrays import Array
from ...schemas.coverage import MATERIALS
from ...schemas.looks import Window
from ..detect.cpu import CpuGraph
from ..detect.tiles import Tiling
from ..models.weights_file import CLARITY_PATCH_PX, SURFACE_CELL_PX, graph_paths

_STEP_PX = 2 * SURFACE_CELL_PX
_TILING = Tiling((42 * _STEP_PX,) * 2, _STEP_PX, _STEP_PX)  # attention costs area squared
_OUTPUTS = len(MATERIALS) + 1
_BATCH = 64


@lru_cache(maxsize=2)
def _surface_graph(rows: int, columns: int) -> CpuGraph:
    return CpuGraph(graph_paths().surface.read_bytes(), (1, rows, columns, 3))


@cache
def _clarity_graph() -> CpuGraph:
    shape = (_BATCH, CLARITY_PATCH_PX, CLARITY_PATCH_PX)
    return CpuGraph(graph_paths().clarity.read_bytes(), shape)


def material_shares(rgb: Array) -> Array:
    """For each cell of a shrunk photo: each material's probability, then the veil of glare."""
    rows, columns = rgb.shape[:2]
    rgb = cv2.copyMakeBorder(rgb, 0, -rows % _STEP_PX, 0, -columns % _STEP_PX, cv2.BORDER_REFLECT)
    shares = np.empty((*np.floor_divide(rgb.shape[:2], SURFACE_CELL_PX), _OUTPUTS), np.float32)
    for tile in _TILING.cut(rgb, Window(0, 0, *rgb.shape[1::-1])):
        found = _surface_graph(*tile.pixels.shape[:2]).run(tile.pixels[None])[0]
        left, top, right, bottom = np.floor_divide(tile.core, SURFACE_CELL_PX)
        x, y = (
            max(0, round(n / SURFACE_CELL_PX))
            for n in np.subtract(tile.core[:2], (tile.left, tile.top))
        )
        part = shares[top:bottom, left:right]
        y, x = np.minimum((y, x), np.subtract(found.shape[:2], part.shape[:2]))
        part[:] = found[y : y + part.shape[0], x : x + part.shape[1]]
    return shares[: -(-rows // SURFACE_CELL_PX), : -(-columns // SURFACE_CELL_PX)]


def patch_clarity(rgb: Array, spacing_px: float) -> Array:
    """On an even grid over a photo: the blur's sigma, and the thinnest crack that would nearly
    always be found, both in pixels."""
    side, green = CLARITY_PATCH_PX, rgb[..., 1]
    if min(green.shape) < side:
        green = np.pad(green, [(0, max(0, side - size)) for size in green.shape], "symmetric")
    corners = []
    for size in green.shape:
        count = max(1, round(size / max(spacing_px, side)))
        middles = (np.arange(count) + 0.5) * size / count
        corners.append((middles - side / 2).astype(int).clip(0, size - side))
    views = np.lib.stride_tricks.sliding_window_view(green, (side, side))
    patches = views[np.ix_(*corners)].reshape(-1, side, side)
    batches = np.resize(patches, (-(-len(patches) // _BATCH), _BATCH, side, side))
    logs = np.concatenate([_clarity_graph().run(batch)[:, ::2].copy() for batch in batches])
    return np.exp(logs[: len(patches)]).reshape(len(corners[0]), len(corners[1]), 2)
