"""The squares that history is worked out in, and the files that hold their rows.

A tile is a hundredth of a degree on a side. A large store has one file for each block of 16 by 16
tiles, so that a new flight rewrites only the files of its own ground.
"""

import re
from collections.abc import Collection, Iterable

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from ....schemas.arrays import Array
from ...geometry.earth import box_shape, padded

ELSEWHERE = 0  # stands for the ground outside every tile that has been flown
MARGIN_M = 150.0  # enough cracks round a tile to measure how far two flights are apart
_WORLD = np.array([-180.0, -90, 180, 90])
_TILE_DEG, _SIDE, _BLOCK_ROWS = 0.01, 16, 10_000
_ORIGIN = np.array([-180.165, -90.005])  # so that round coordinates are not on a border
ONE_FILE_SIGHTINGS = 50_000


def tiles_at(lonlat: Array) -> Array:
    return _numbers(*_places(lonlat).T)


def tiles_over(boxes: Array) -> Array:
    """List the tiles that any of the boxes reaches into."""
    corners = np.unique(np.c_[_places(boxes[:, :2]), _places(boxes[:, 2:])], axis=0)
    grids = (_numbers(*np.mgrid[w : e + 1, s : n + 1]).ravel() for w, s, e, n in corners)
    return np.unique(np.concatenate([np.empty(0, int), *grids]))


def tile_window(tile: int) -> Array:
    """Give the box of all that bears on a tile."""
    return _WORLD if tile == ELSEWHERE else padded(_box(tile), MARGIN_M)


def tile_shape(tile: int, tiles: Collection[int]) -> BaseGeometry:
    """Give a tile's ground, where `tiles` are all that there are."""
    if tile != ELSEWHERE:
        return box_shape(_box(tile))
    flown = [box_shape(_box(other)) for other in tiles if other != ELSEWHERE]
    return box_shape(_WORLD) - shapely.union_all(flown)


def _box(tile: int) -> Array:
    block, within = divmod(tile, _SIDE**2)
    place = _SIDE * np.array(divmod(block, _BLOCK_ROWS)) + divmod(within, _SIDE)
    return np.r_[_ORIGIN + _TILE_DEG * place, _ORIGIN + _TILE_DEG * (place + 1)]


def _places(lonlat: Array) -> Array:
    return np.floor((lonlat - _ORIGIN) / _TILE_DEG).astype(int)


def _numbers(column: Array, row: Array) -> Array:
    """Number tiles so that those of one block come together."""
    block = column // _SIDE * _BLOCK_ROWS + row // _SIDE
    return (block * _SIDE + column % _SIDE) * _SIDE + row % _SIDE


class TileLayout:
    """Names the file that holds each tile's rows."""

    def __init__(self, sightings: int) -> None:
        self.is_split = sightings > ONE_FILE_SIGHTINGS

    def block(self, tile: int) -> int | None:
        """Give the tile's block, or None in a store that has one file a layer."""
        return int(tile) // _SIDE**2 if self.is_split else None

    def blocks(self, tiles: Iterable[int]) -> list[int | None]:
        return list(dict.fromkeys(map(self.block, tiles)))


def block_of_file(name: str) -> int | None:
    """Read a block's number from its file's name. Any other file has none."""
    found = re.fullmatch(r"(?:.*/)?(\d+)\.parquet", name)
    return int(found[1]) if found else None
