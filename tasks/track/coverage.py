"""Where one flight looked."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import shapely
from shapely.geometry.base import BaseGeometry

from ...schemas.arrays import Array
from .earth import WALL_LIFT_M, earth_centred_m, ground_lonlat, is_on_wall
from .lines import shapes_of

COVERAGE_COLUMNS = ("geometry", "status", "face_wkt")
_OFF_FACE_M = 0.5
_SEAM_M = 0.02
_HAIR = 1e-9  # a tenth of a millimetre, in degrees


@dataclass(frozen=True)
class Extent:
    """What was to be inspected, and what was: in longitude and latitude, or in an elevation."""

    area: BaseGeometry
    inspected: BaseGeometry

    @classmethod
    def of(cls, patches: Array, inspected: Array) -> "Extent":
        patches = shapely.make_valid(shapely.force_2d(patches), method="structure")
        seen = _welded(patches[inspected])
        return cls(seen if inspected.all() else _welded([seen, *patches[~inspected]]), seen)


def _welded(patches: Array | list[BaseGeometry]) -> BaseGeometry:
    """Without the hairline slits that rounding leaves between them."""
    union = shapely.union_all(patches).buffer(_HAIR, join_style="mitre")
    return union.simplify(_HAIR / 2)


class _WallPatch:
    """Small enough to be nearly flat, so it is judged in its own plane."""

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


class Coverage:
    def __init__(self, table: pa.Table) -> None:
        patches, status = shapes_of(table["geometry"]), table["status"].to_numpy()
        self.bounds = shapely.total_bounds(patches) if len(patches) else np.full(4, np.nan)
        inspected, lining = status == "inspected", status != "skipped"
        upright = table["face_wkt"].is_valid().to_numpy()
        ground, wall = lining & ~upright, lining & upright
        self.ground = Extent.of(patches[ground], inspected[ground])
        self.wall_patches, self._wall_inspected = patches[wall], inspected[wall]
        self.face_patches = np.asarray(shapely.from_wkt(table["face_wkt"].to_numpy()[wall]))
        self.face = Extent.of(self.face_patches, inspected[wall])

    @cached_property
    def _flattened(self) -> list[_WallPatch]:
        return [_WallPatch(shape) for shape in self.wall_patches]

    def inspects(self, points_m: Array) -> Array:
        return self._holds(points_m, self.ground.inspected, self._wall_inspected)

    def includes(self, points_m: Array) -> Array:
        """Whether the flight was to inspect them, whatever came of it."""
        return self._holds(points_m, self.ground.area, np.ones_like(self._wall_inspected))

    def _holds(self, points_m: Array, ground: BaseGeometry, patches: Array) -> Array:
        upright = is_on_wall(points_m)
        shapely.prepare(ground)
        held = ~upright & shapely.contains_xy(ground, *ground_lonlat(points_m).T)
        left = np.flatnonzero(upright)
        for patch in np.flatnonzero(patches):
            inside = self._flattened[patch].holds(points_m[left])
            held[left[inside]], left = True, left[~inside]
        return held
