"""Chainage and offset along the canal."""

import re
from collections import deque

import numpy as np
import pandas as pd
import shapely
from pyproj import CRS
from scipy.spatial import KDTree
from shapely.geometry.base import BaseGeometry

from ...schemas.arrays import Array
from ...schemas.errors import InputError
from ..geometry.grid import SiteGrid
from ..tables.positions import GEOD
from .vectors import parts_of, read_vectors

_MAX_OFFSET_M = 5000
_TOUCHING_M, _JOINED_M, _MAX_GAP_M = 2.0, 20.0, 2000.0


class Centerline:
    def __init__(self, lonlat: Array, grid: SiteGrid) -> None:
        # Lengths are geodesic, since the site grid is true to scale only near the flight.
        lengths_m = np.array(GEOD.line_lengths(*lonlat.T.tolist()))
        real = lengths_m > 0
        self.start_m, self._length_m = (np.cumsum(lengths_m) - lengths_m)[real], lengths_m[real]
        points_xy = grid.to_xy(lonlat)
        self.ends_xy = np.stack([points_xy[:-1], points_xy[1:]], axis=1)[real]
        self._tree = shapely.STRtree(shapely.linestrings(self.ends_xy))  # pyright: ignore[reportArgumentType]

    def measure(self, point_xy: Array) -> tuple[float, float]:
        """Chainage and offset, right positive. Beyond an end, the end segment goes on straight."""
        segment = self._nearest(point_xy)
        start, end = self.ends_xy[segment]
        step, to_point = end - start, point_xy[:2] - start
        low, high = (
            -np.inf if segment == 0 else 0,
            np.inf if segment == len(self.ends_xy) - 1 else 1,
        )
        share = np.clip(to_point @ step / (step @ step), low, high)
        side = step[1] * to_point[0] - step[0] * to_point[1]
        offset_m = np.copysign(np.linalg.norm(to_point - share * step), side)
        return float(self.start_m[segment] + share * self._length_m[segment]), float(offset_m)

    def tangent_xy(self, point_xy: Array) -> Array:
        """The unit direction of rising chainage at the nearest point."""
        start, end = self.ends_xy[self._nearest(point_xy)]
        return (end - start) / np.linalg.norm(end - start)

    def _nearest(self, point_xy: Array) -> int:
        return int(self._tree.nearest(shapely.Point(point_xy[:2])))  # pyright: ignore[reportArgumentType]


def read_centerline(url: str, grid: SiteGrid, flown: BaseGeometry, crs: CRS | None) -> Centerline:
    """The line that passes the flight, with its pieces joined in the direction of the first."""
    pieces, names = _distinct_pieces(read_vectors(url, crs))
    if not pieces:
        raise InputError(f"The centreline {url} holds no line.")
    lines = shapely.transform(np.array(pieces, object), grid.to_xy)
    with np.errstate(invalid="ignore"):  # the far side of the Earth has no place on the grid
        away_m = np.nan_to_num(shapely.distance(lines, flown.centroid), nan=np.inf)
    if not flown.distance(lines[away_m.argmin()]) < _MAX_OFFSET_M:
        raise InputError(f"The centreline {url} passes nowhere near this flight.")
    placed = np.flatnonzero(np.isfinite(shapely.length(lines)))
    pieces, names, lines = [pieces[n] for n in placed], names[placed], lines[placed]
    chain = _chain(lines, names, int(away_m[placed].argmin()))
    if not dict(chain)[min(piece for piece, _ in chain)]:
        chain = [(piece, not forward) for piece, forward in reversed(chain)]
    lonlat = np.concatenate(
        [shapely.get_coordinates(pieces[n])[:: 1 if forward else -1] for n, forward in chain]
    )

    ours, others = grid.to_xy(lonlat), np.delete(lines, [piece for piece, _ in chain])
    for tips, beside in (
        (shapely.get_parts(shapely.boundary(others)), shapely.LineString(ours)),
        (np.asarray(shapely.points(ours[[0, -1]])), shapely.GeometryCollection(list(others))),
    ):
        shapely.prepare(beside)
        if len(forks := tips[shapely.dwithin(beside, tips, _TOUCHING_M)]):
            lon, lat = grid.to_lonlat(shapely.get_coordinates(forks))[0]
            raise InputError(
                f"The centreline {url} branches near {lat:.5f}, {lon:.5f}. Keep one canal in it."
            )
    if shapely.intersects(others, flown).any():
        raise InputError(
            f"The centreline {url} has two lines by this flight. Keep one canal in it."
        )
    return Centerline(lonlat, grid)


def _distinct_pieces(features: pd.DataFrame) -> tuple[list[BaseGeometry], Array]:
    """Each line once, and the name of the canal that it belongs to, where the file gives one."""
    column = next((c for c in features if re.search("name|名", str(c), re.IGNORECASE)), None)
    names = features[column].fillna("").astype(str) if column else [""] * len(features)
    found: dict[bytes, tuple[BaseGeometry, str]] = {}
    for shape, name in zip(features["geometry"], names, strict=True):
        for line in [shape] if shape.geom_type == "LineString" else parts_of(shape, 1):
            if line.length > 0:
                found.setdefault(line.normalize().wkb, (shapely.remove_repeated_points(line), name))
    return [line for line, _ in found.values()], np.array([name for _, name in found.values()])


def _chain(lines: Array, names: Array, first: int) -> list[tuple[int, bool]]:
    """The pieces that carry on from `first` both ways, in order, and whether each runs forward."""
    # Tip 2n is the start of piece n, and tip 2n + 1 its end.
    tips_xy, inner_xy = (
        shapely.get_coordinates(shapely.get_point(lines[:, None], places))
        for places in ([0, -1], [1, -2])
    )
    outward = (tips_xy - inner_xy) / np.linalg.norm(tips_xy - inner_xy, axis=1, keepdims=True)
    tree, free = KDTree(tips_xy), np.ones(len(tips_xy), bool)

    def next_tip(tip: int) -> int | None:
        near = np.array(tree.query_ball_point(tips_xy[tip], _JOINED_M), int)
        if not len(near := near[free[near]]):
            # A tunnel or a siphon may be left out, but then the line carries straight on.
            steps = tips_xy - tips_xy[tip]
            gaps_m = np.linalg.norm(steps, axis=1)
            ahead = (steps @ outward[tip] > 0) & (np.sum(steps * outward, axis=1) < 0)
            same_canal = (gaps_m < _MAX_GAP_M) | (names.repeat(2) == names[tip // 2])
            near = np.flatnonzero(free & ahead & same_canal)
        gaps_m = np.linalg.norm(tips_xy[near] - tips_xy[tip], axis=1)
        return int(near[gaps_m.argmin()]) if len(near) else None

    chain = deque([(first, True)])
    free[[2 * first, 2 * first + 1]] = False
    for tip, onward in ((2 * first + 1, True), (2 * first, False)):
        while (entry := next_tip(tip)) is not None:
            tip = entry ^ 1
            free[[entry, tip]] = False
            (chain.append if onward else chain.appendleft)((entry // 2, (entry % 2 == 0) == onward))
    return list(chain)
