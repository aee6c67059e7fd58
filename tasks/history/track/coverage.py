"""Where one flight looked, what it found there, and how thin a crack it would have seen."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import shapely
from shapely.geometry.base import BaseGeometry

from ....schemas.arrays import Array
from ...geometry.earth import (
    WALL_LIFT_M,
    earth_centred_m,
    ground_lonlat,
    is_on_wall,
    metres_per_degree,
)
from ...geometry.shapes import polygons_only
from .lines import shapes_of

COVERAGE_COLUMNS = ("geometry", "bbox", "status", "cause", "patch_id", "min_width_mm", "face_wkt")
_OFF_FACE_M = 0.5
_SEAM_M = 0.02
_HAIR = 1e-9  # a tenth of a millimetre, in degrees
_WALL_HALF_WIDTH_DEG = 3e-6  # a wall needs some width to show on a map

Joined = tuple[str | None, BaseGeometry]  # a cause, and all the ground that has it


def read_coverage(rows: pa.Table, within: BaseGeometry) -> "FlightCoverage":
    """Read rows of one flight's `coverage`. Ground is cut to `within`; a wall is kept whole."""
    if rows["face_wkt"].null_count < len(rows):
        return WallCoverage(rows)
    shapes = _valid(shapes_of(rows["geometry"]))
    shapely.prepare(within)
    cut = ~shapely.contains(within, shapes)
    shapes[cut] = [polygons_only(part) for part in shapely.intersection(shapes[cut], within)]
    return GroundCoverage(rows, shapes)


class FlightCoverage(ABC):
    """One flight's coverage, as shapes in the plane in which it is compared with other flights'."""

    def __init__(self, rows: pa.Table, shapes: Array) -> None:
        self._shapes = shapes
        self._status, self._cause, self._patch_id = (
            rows[name].to_numpy() for name in ("status", "cause", "patch_id")
        )
        stated_mm = np.nan_to_num(rows["min_width_mm"].to_numpy())
        self._limits_mm = stated_mm * (self._status == "inspected")

    @cached_property
    def area(self) -> BaseGeometry:
        """All that the flight was to inspect, whatever came of it."""
        return self.inspected if (self._status == "inspected").all() else _welded(self._shapes)

    @cached_property
    def inspected(self) -> BaseGeometry:
        return _welded(self._shapes[self._status == "inspected"])

    @cached_property
    def obscured(self) -> BaseGeometry:
        return _welded(self._shapes[self._status == "obscured"])

    @cached_property
    def not_lining(self) -> BaseGeometry:
        return _welded(self._shapes[self._status == "not_lining"])

    @cached_property
    def patches(self) -> dict[str, Joined]:
        """Each patch by its id. Its cause is its largest row's, unless any is an opening."""
        patches = {}
        for name in dict.fromkeys(filter(None, self._patch_id)):
            rows = np.flatnonzero(self._patch_id == name)
            main = max(rows, key=lambda n: (self._cause[n] == "opening", self._shapes[n].area))
            patches[name] = self._cause[main], _welded(self._shapes[rows])
        return patches

    def by_cause(self, status: str) -> Iterator[Joined]:
        own = self._status == status
        for cause in dict.fromkeys(self._cause[own]):
            yield cause, _welded(self._shapes[own & (self._cause == cause)])

    def limits_within(self, shape: BaseGeometry) -> Array:
        """List the thinnest cracks that would show within a shape, as rows of a width and m2."""
        near = self._tree.query(shape, "intersects")
        near = near[self._limits_mm[near] > 0]
        pieces = self._shapes[near]
        shapely.prepare(shape)
        cut = ~shapely.contains_properly(shape, pieces)
        pieces[cut] = shapely.intersection(pieces[cut], shape)
        return np.column_stack([self._limits_mm[near], shapely.area(pieces) * self.unit_m2(shape)])

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree(self._shapes)

    @abstractmethod
    def unit_m2(self, shape: BaseGeometry) -> float:
        """Give the square metres in a unit of a shape's area."""

    @abstractmethod
    def inspects(self, points_m: Array, widths_mm: Array) -> Array:
        """Say whether the flight would have seen a crack of each width at each point."""

    @abstractmethod
    def includes(self, points_m: Array) -> Array:
        """Say whether the flight was to inspect each point, whatever came of it."""

    @abstractmethod
    def to_lonlat(self, points: Array) -> Array: ...

    @abstractmethod
    def on_map(self, shape: BaseGeometry) -> BaseGeometry: ...


class GroundCoverage(FlightCoverage):
    """Shapes are in longitude and latitude."""

    def unit_m2(self, shape: BaseGeometry) -> float:
        return float(metres_per_degree(sum(shape.bounds[1::2]) / 2).prod())

    def inspects(self, points_m: Array, widths_mm: Array) -> Array:
        held, limits_mm = self._holds(self.inspected, points_m), np.zeros(len(points_m))
        if self._limits_mm.any():
            points = shapely.points(ground_lonlat(points_m[held]))
            point, piece = self._tree.query(points, "intersects")
            np.maximum.at(limits_mm, np.flatnonzero(held)[point], self._limits_mm[piece])
        return held & (np.nan_to_num(widths_mm) >= limits_mm)

    def includes(self, points_m: Array) -> Array:
        return self._holds(self.area, points_m)

    def to_lonlat(self, points: Array) -> Array:
        return points

    def on_map(self, shape: BaseGeometry) -> BaseGeometry:
        return shape

    @staticmethod
    def _holds(shape: BaseGeometry, points_m: Array) -> Array:
        shapely.prepare(shape)
        return ~is_on_wall(points_m) & shapely.contains_xy(shape, *ground_lonlat(points_m).T)


class WallCoverage(FlightCoverage):
    """Shapes are in the wall's elevation, as station and height."""

    def __init__(self, rows: pa.Table) -> None:
        self._plans = shapes_of(rows["geometry"])
        self._faces = np.asarray(shapely.from_wkt(rows["face_wkt"].to_numpy()))
        super().__init__(rows, _valid(self._faces))

    def unit_m2(self, shape: BaseGeometry) -> float:
        return 1.0

    def inspects(self, points_m: Array, widths_mm: Array) -> Array:
        piece = self._pieces_at(points_m, np.flatnonzero(self._status == "inspected"))
        return (piece >= 0) & (widths_mm >= self._limits_mm[piece])

    def includes(self, points_m: Array) -> Array:
        return self._pieces_at(points_m, np.arange(len(self._shapes))) >= 0

    def to_lonlat(self, points: Array) -> Array:
        """Place each point by its nearest piece, which is taken as flat."""
        nearest, lonlat = self._tree.nearest(shapely.points(points)), np.empty_like(points)
        for piece in np.unique(nearest):
            face_m, plan = (shapely.get_coordinates(s[piece]) for s in (self._faces, self._plans))
            own = nearest == piece
            lonlat[own] = plan.mean(axis=0)
            if len(face_m) == len(plan):  # the same corners, in both frames
                middle_m = face_m.mean(axis=0)
                slopes = np.linalg.lstsq(face_m - middle_m, plan - plan.mean(axis=0))[0]
                lonlat[own] += (points[own] - middle_m) @ slopes
        return lonlat

    def on_map(self, shape: BaseGeometry) -> BaseGeometry:
        flat = shapely.transform(shape.segmentize(1), self.to_lonlat)
        return shapely.make_valid(flat).buffer(_WALL_HALF_WIDTH_DEG, quad_segs=1)

    @cached_property
    def _flattened(self) -> list["_WallPiece"]:
        return [_WallPiece(shape) for shape in self._plans]

    def _pieces_at(self, points_m: Array, pieces: Array) -> Array:
        """Find which of `pieces` holds each point, or -1."""
        holder, left = np.full(len(points_m), -1), np.flatnonzero(is_on_wall(points_m))
        for piece in pieces:
            inside = self._flattened[piece].holds(points_m[left])
            holder[left[inside]], left = piece, left[~inside]
        return holder


class _WallPiece:
    """A piece of a wall, small enough to be judged in its own plane."""

    def __init__(self, shape: BaseGeometry) -> None:
        corners = shapely.get_coordinates(shape, include_z=True)
        corners_m = earth_centred_m(corners[:, :2], corners[:, 2] + WALL_LIFT_M)
        self._origin_m = corners_m.mean(axis=0)
        self._axes = np.linalg.svd(corners_m - self._origin_m, full_matrices=False)[2].T
        local_m = (corners_m - self._origin_m) @ self._axes
        self._depth_m = np.abs(local_m[:, 2]).max() + _OFF_FACE_M
        flat = shapely.transform(shape, lambda _: local_m[:, :2])
        self._outline = shapely.make_valid(flat).buffer(_SEAM_M, quad_segs=1)

    def holds(self, points_m: Array) -> Array:
        x, y, depth_m = ((points_m - self._origin_m) @ self._axes).T
        return (np.abs(depth_m) < self._depth_m) & shapely.contains_xy(self._outline, x, y)


def _valid(shapes: Array) -> Array:
    return np.asarray(shapely.make_valid(shapely.force_2d(shapes), method="structure"))


def _welded(pieces: Array | Sequence[BaseGeometry]) -> BaseGeometry:
    """Join pieces without the hairline slits that rounding leaves between them."""
    return shapely.union_all(pieces).buffer(_HAIR, join_style="mitre").simplify(_HAIR / 2)
