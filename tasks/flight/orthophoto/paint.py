"""Paints a section's tiles of the orthophoto, by draping its photos over the terrain."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import lru_cache
from itertools import product

import cv2
import numpy as np
import shapely

from ....schemas.arrays import Array
from ....schemas.ortho import OrthoTile, default_gsd_mm
from ...geometry.face import Face
from ...geometry.orientation import Orientation
from .brightness import Brightness, fit_brightness
from .sheet import Sheet
from .tiles import TILE_PX, pack_tile
from .views import View

_MESH_PX = 8  # points are projected this far apart, and the rest interpolated
_NODES = TILE_PX // _MESH_PX + 2  # with one more all round
_MESH = (np.indices((_NODES, _NODES))[::-1].reshape(2, -1).T - 0.5) * _MESH_PX
_SHARPNESS = 3  # the higher, the narrower the band in which two photos are mixed
_NEGLIGIBLE = 0.03  # of the best view's weight
_CACHED_PX = 1e8


def paint_tiles(views: Sequence[View], orientation: Orientation) -> list[OrthoTile]:
    """Paint all that the views show of their section's cell."""
    block, terrain = orientation.block, orientation.terrain
    grid, face, cell = block.grid, block.section.face, block.section.cell
    sheet = Sheet.of(grid, face, block.settings.orthophoto)
    landed = [(view, xyz) for view in views if len(xyz := view.ground_xyz(terrain))]
    if not landed:
        return []
    views, grounds = [view for view, _ in landed], [xyz for _, xyz in landed]
    # An orthomosaic's windows match already.
    is_even = all(view.shown for view in views)
    brightness = Brightness.even(len(views)) if is_even else fit_brightness(views, grounds, terrain)
    shrinks = [_shrink(view, xyz, sheet, face) for view, xyz in landed]
    largest_px = max(np.prod(v.box[1] / shrink) for v, shrink in zip(views, shrinks, strict=True))

    @lru_cache(maxsize=int(np.clip(_CACHED_PX / largest_px, 4, 32)))
    def picture(number: int) -> tuple[Array, int]:
        return views[number].rgba(shrinks[number])

    cell = cell and cell.buffer(_MESH_PX * sheet.pixel_m, join_style="mitre")

    def paint(place: tuple[int, int], numbers: list[int]) -> OrthoTile | None:
        nodes_xyz = sheet.to_xyz(_MESH + np.multiply(place, TILE_PX), grid, face, terrain)
        pixels = [views[n].camera.to_pixels(nodes_xyz) for n in numbers]
        weights = np.array(
            [_weights(views[n], own, nodes_xyz) for n, own in zip(numbers, pixels, strict=True)]
        )
        weights *= weights > _NEGLIGIBLE * weights.max(axis=0)
        weights /= weights.sum(axis=0) + 1e-300
        if cell:
            weights *= shapely.contains_xy(copy(cell), *nodes_xyz[:, :2].T)  # GEOS indexes it
        canvas = np.zeros((_NODES * _MESH_PX, _NODES * _MESH_PX, 4), np.float32)
        for number, own_px, weight in zip(numbers, pixels, weights, strict=True):
            if weight.any():
                gains = brightness.gains(number, views[number].camera, nodes_xyz)
                factors = np.column_stack([*[gains * weight] * 3, weight])
                _add(canvas, *picture(number), own_px, factors)
        canvas = canvas[_MESH_PX:-_MESH_PX, _MESH_PX:-_MESH_PX]
        return pack_tile(*place, canvas) if canvas[..., 3].any() else None

    jobs = _views_by_tile([sheet.to_pixels(xyz, grid, face) for xyz in grounds])
    with ThreadPoolExecutor(2) as pool:  # on a short flight, the other cores are idle by now
        return [tile for tile in pool.map(lambda job: paint(*job), jobs) if tile]


def _shrink(view: View, ground_xyz: Array, sheet: Sheet, face: Face) -> int:
    """Choose how much smaller than the photo to paint from. The default reads no photo again."""
    range_m = np.median(np.linalg.norm(ground_xyz - view.camera.centre_xyz, axis=1))
    shrink = max(1, int(sheet.pixel_m * view.camera.lens.fx_px / range_m))
    is_finer = sheet.pixel_m < default_gsd_mm(face.is_wall) / 1000
    return shrink if is_finer else max(shrink, view.preview.shrink)


def _views_by_tile(grounds_px: list[Array]) -> Iterator[tuple[tuple[int, int], list[int]]]:
    """List the views that may reach each tile. Tiles with the same nearest view come together,
    so that few pictures are needed at a time."""
    reaching: dict[tuple[int, int], list[int]] = defaultdict(list)
    for number, ground_px in enumerate(grounds_px):
        hull = shapely.MultiPoint(ground_px / TILE_PX).convex_hull
        left, top, right, bottom = np.floor(hull.bounds).astype(int).tolist()
        places = np.array(list(product(range(left, right + 1), range(top, bottom + 1))))
        for column, row in places[shapely.intersects(hull, shapely.box(*places.T, *places.T + 1))]:
            reaching[int(column), int(row)].append(number)
    middles = np.array([ground_px.mean(axis=0) for ground_px in grounds_px]) / TILE_PX - 0.5

    def nearest(item: tuple[tuple[int, int], list[int]]) -> int:
        return item[1][np.hypot(*(middles[item[1]] - item[0]).T).argmin()]

    return iter(sorted(reaching.items(), key=nearest))


def _weights(view: View, pixels: Array, nodes_xyz: Array) -> Array:
    """Weigh a view at each node: most in its middle and from near, and next to nothing beyond
    its edge, where the picture's own alpha ends it."""
    low, high = view.box
    shares = (pixels - low) / (high - low)
    middling = np.prod(np.maximum(np.minimum(shares, 1 - shares), 1e-4), axis=1)
    range_m2 = np.square(nodes_xyz - view.camera.centre_xyz).sum(axis=1)
    weights = (middling * view.camera.lens.fx_px**2 / range_m2) ** _SHARPNESS
    near = np.abs(shares - 0.5).max(axis=1) < 0.53
    return np.where(near & view.looks_down_at(nodes_xyz), weights, 0)


def _add(canvas: Array, rgba: Array, shrink: int, pixels: Array, factors: Array) -> None:
    """Add a picture to the canvas, given where each node lies in it, and each node's factors."""
    factors = factors.reshape(_NODES, _NODES, 4).astype(np.float32)
    lookup = np.nan_to_num((pixels + 0.5) / shrink - 0.5, nan=-1e4).astype(np.float32)
    rows, columns = np.nonzero(factors[..., 3])
    part = [(max(0, own.min() - 1), own.max() + 2) for own in (rows, columns)]
    nodes = tuple(slice(*ends) for ends in part)

    def dense(mesh: Array) -> Array:
        return cv2.resize(mesh[nodes], None, fx=_MESH_PX, fy=_MESH_PX)

    laid = cv2.remap(rgba, dense(lookup.reshape(_NODES, _NODES, 2)), None, cv2.INTER_LINEAR)  # pyright: ignore[reportArgumentType, reportCallIssue]
    target = canvas[tuple(slice(_MESH_PX * start, _MESH_PX * stop) for start, stop in part)]
    cv2.accumulateProduct(laid.astype(np.float32), dense(factors), target)
