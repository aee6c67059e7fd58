"""Chainage and offset along the canal."""

import numpy as np
import shapely
from pyproj import CRS, Geod
from shapely.geometry.base import BaseGeometry

from ...schemas.arrays import Array
from ...schemas.errors import InputError
from ..geometry.grid import SiteGrid
from .vectors import parts_of, read_vectors

_GEOD = Geod(ellps="WGS84")
_MAX_OFFSET_M = 5000


class Centerline:
    def __init__(self, lonlat: Array, grid: SiteGrid) -> None:
        # Lengths are geodesic, since the site grid is true to scale only near the flight.
        lengths_m = np.array(_GEOD.line_lengths(*lonlat.T.tolist()))
        real = lengths_m > 0
        self._start_m, self._length_m = (np.cumsum(lengths_m) - lengths_m)[real], lengths_m[real]
        points_xy = grid.to_xy(lonlat)
        self._ends_xy = np.stack([points_xy[:-1], points_xy[1:]], axis=1)[real]
        self._tree = shapely.STRtree(shapely.linestrings(self._ends_xy))  # pyright: ignore[reportArgumentType]

    def measure(self, point_xy: Array) -> tuple[float, float]:
        """Chainage and offset, right positive. Beyond an end, the end segment goes on straight."""
        segment = self._nearest(point_xy)
        start, end = self._ends_xy[segment]
        step, to_point = end - start, point_xy[:2] - start
        low, high = (
            -np.inf if segment == 0 else 0,
            np.inf if segment == len(self._ends_xy) - 1 else 1,
        )
        share = np.clip(to_point @ step / (step @ step), low, high)
        side = step[1] * to_point[0] - step[0] * to_point[1]
        offset_m = np.copysign(np.linalg.norm(to_point - share * step), side)
        return float(self._start_m[segment] + share * self._length_m[segment]), float(offset_m)

    def tangent_xy(self, point_xy: Array) -> Array:
        """The unit direction of rising chainage at the nearest point."""
        start, end = self._ends_xy[self._nearest(point_xy)]
        return (end - start) / np.linalg.norm(end - start)

    def _nearest(self, point_xy: Array) -> int:
        return int(self._tree.nearest(shapely.Point(point_xy[:2])))  # pyright: ignore[reportArgumentType]


def read_centerline(url: str, grid: SiteGrid, flown: BaseGeometry, crs: CRS | None) -> Centerline:
    """Pieces are joined end to end, in the direction of the file's first."""
    pieces = [line for line in parts_of(read_vectors(url, crs)["geometry"], 1) if line.length > 0]
    if not pieces:
        raise InputError(f"The centreline {url} holds no line.")
    chain = shapely.get_coordinates(pieces[0])
    left = [shapely.get_coordinates(piece) for piece in pieces[1:]]
    while left:
        ends = np.array([piece[[0, -1]] for piece in left])
        apart = np.linalg.norm(ends[:, :, None] - chain[[0, -1]], axis=-1)
        index, piece_end, chain_end = np.unravel_index(apart.argmin(), apart.shape)
        piece = left.pop(index)
        if apart.min() > shapely.LineString(chain).distance(shapely.LineString(piece)) * 1.5 + 1e-5:
            lon, lat = piece[-piece_end]
            raise InputError(
                f"The centreline {url} branches near {lat:.5f}, {lon:.5f}. Keep one canal in it."
            )
        piece = piece[::-1] if piece_end == chain_end else piece
        chain = np.r_[chain, piece] if chain_end else np.r_[piece, chain]
    if not flown.distance(shapely.LineString(grid.to_xy(chain))) < _MAX_OFFSET_M:
        raise InputError(f"The centreline {url} passes nowhere near this flight.")
    return Centerline(chain, grid)
