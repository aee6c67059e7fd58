"""A photo's materials: at a glance first, and then more closely wherever that is unsure."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product

import cv2
import numpy as np

from ....schemas.arrays import Array
from ..networks.weights_file import SURFACE_CELL_PX
from ..pyramid import Pyramid, quick_shrink
from .networks import glance_shares, material_shares
from .own_surface import OwnSurface

_FAR_MM, LEAST_SIDE_PX = 56.0, 400  # a pixel, and the long side, of the far view
_NEAR_ENOUGH_MM, _LEAST_SHRINK = 40.0, 6
_UNSURE_GLANCE, _UNSURE = (0.2, 0.9), (0.15, 0.93)  # probabilities of concrete
_VEILED = 0.2
_BROAD_CELLS, _RIM_CELLS = 7, 3
_TILE_CELLS, _CONTEXT_CELLS = 72, 4
_NEAR_SHARE = 0.7  # of the answer; the far view adds context


def view_shrinks(shape: tuple[int, ...], gsd_mm: float) -> tuple[int, ...]:
    """Give how many times a photo is shrunk for the far view, and for any near one."""
    wanted = round(min(_FAR_MM / max(gsd_mm, 0.01), max(shape) / LEAST_SIDE_PX))
    shrink = quick_shrink(shape, wanted)
    if shrink < _LEAST_SHRINK or wanted * gsd_mm < _NEAR_ENOUGH_MM:
        return (shrink,)
    return shrink, shrink // 2


def map_materials(
    photo: Pyramid, gsd_mm: float, taught: OwnSurface | None = None
) -> tuple[int, Array]:
    """Return how many times the photo was shrunk, and the material shares of that copy's cells."""
    shrink, *nearer = view_shrinks(photo.rgb.shape, gsd_mm)
    shares = glance_shares(far := photo.shrunk(shrink))
    doubted = _unsure(shares, _UNSURE_GLANCE) & ~_beside_other_ground(shares)
    doubted |= (shares[..., -1] > _VEILED) | bool(taught)
    looked = _look_closely(far, shares, doubted, 1, taught)
    if not nearer or not (unsure := _unsure(shares, _UNSURE) & looked).any():
        return shrink, shares
    near = photo.shrunk(nearer[0])
    size = [-(-side // SURFACE_CELL_PX) for side in near.shape[1::-1]]
    shares = _resized(shares, size)
    unsure = cv2.resize(unsure.view(np.uint8), size, interpolation=cv2.INTER_NEAREST)
    _look_closely(near, shares, unsure, _NEAR_SHARE, taught)
    return nearer[0], shares


def _unsure(shares: Array, limits: tuple[float, float]) -> Array:
    """Mark the patches of doubt, which may be something on the lining. A thin line is an edge."""
    doubted = (shares[..., 0] > limits[0]) & (shares[..., 0] < limits[1])
    return cv2.erode(doubted.view(np.uint8), np.ones((2, 2)), borderValue=0)


def _beside_other_ground(shares: Array) -> Array:
    """Mark the rim of each broad stretch of other ground, where a glance is always unsure."""
    other = (shares[..., 0] < _UNSURE_GLANCE[0]).view(np.uint8)
    broad = cv2.erode(other, np.ones((_BROAD_CELLS,) * 2))
    return cv2.dilate(broad, np.ones((_BROAD_CELLS + 2 * _RIM_CELLS,) * 2)) > 0


def _resized(shares: Array, size: Sequence[int]) -> Array:
    return np.dstack([cv2.resize(plane, size) for plane in np.moveaxis(shares, -1, 0)])


def _look_closely(
    view: Array, shares: Array, wanted: Array, say: float, taught: OwnSurface | None
) -> Array:
    """Run the surface network on the wanted tiles of `view`, and move `shares` toward its
    answer by the share `say`. Returns the cells that were looked at."""
    looked = np.zeros(wanted.shape, bool)
    for top, bottom, left, right in _tiles(wanted):
        y, x = max(0, top - _CONTEXT_CELLS), max(0, left - _CONTEXT_CELLS)
        far_y, far_x = (SURFACE_CELL_PX * (n + _CONTEXT_CELLS) for n in (bottom, right))
        tile = view[y * SURFACE_CELL_PX : far_y, x * SURFACE_CELL_PX : far_x]
        found, own = material_shares(tile, taught and taught.shares), shares[top:bottom, left:right]
        own += (found[top - y : bottom - y, left - x : right - x] - own) * say
        looked[top:bottom, left:right] = True
    return looked


def _tiles(wanted: Array) -> Iterator[tuple[int, int, int, int]]:
    """Cut a map into tiles, since attention costs area squared, and give those with a wanted
    cell. Trimming them to those cells would outline small things less well."""
    edges = (np.linspace(0, side, -(-side // _TILE_CELLS) + 1, dtype=int) for side in wanted.shape)
    for (top, bottom), (left, right) in product(*map(pairwise, edges)):
        if wanted[top:bottom, left:right].any():
            yield top, bottom, left, right
