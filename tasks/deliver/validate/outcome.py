"""What became of each checkpoint and each detection."""

from dataclasses import dataclass

import numpy as np
import shapely

from ....schemas.arrays import Array
from ...geometry.grid import SiteGrid
from ...readers.tables.positions import GEOD
from .pairing import pair_by_label, pair_by_position, unpaired
from .points import PointComparison

BEYOND = "beyond the area"
# A checkpoint on these is missed: the photos show its ground, well or not.
_SHOWN = ("inspected", "too_coarse", "poor_image", "not_lining")
_GROUNDS = (*_SHOWN, "obscured", "gap", BEYOND)  # where flights overlap, the first one counts
_EDGE_M = 0.001


@dataclass(frozen=True)
class Pairs:
    """Checkpoints with their detections. Every error is detection minus checkpoint."""

    checkpoints: Array
    detections: Array
    east_m: Array
    north_m: Array
    measure_errors: dict[str, Array]  # of the measures that both sides have

    @classmethod
    def of(cls, comparison: PointComparison, rows: Array) -> "Pairs":
        truth, found = comparison.checkpoints, comparison.detections
        a, b = rows[np.argsort(rows[:, 0])].T
        bearing_deg, _, apart_m = GEOD.inv(*truth.lonlat[a].T.tolist(), *found.lonlat[b].T.tolist())
        east_m, north_m = (np.array(apart_m) * f(np.radians(bearing_deg)) for f in (np.sin, np.cos))
        shared = truth.measures.keys() & found.measures.keys()
        errors = {name: found.measures[name][b] - truth.measures[name][a] for name in shared}
        return cls(a, b, east_m, north_m, errors)

    @property
    def error_m(self) -> Array:
        """The horizontal errors, by the canal paper's Eq. 8."""
        return np.hypot(self.east_m, self.north_m)


class Outcome:
    """Pairs the points, and sorts those that are left over. Each array holds their indices."""

    def __init__(self, comparison: PointComparison, gate_m: float) -> None:
        self.comparison, self._gate_m = comparison, gate_m
        truth, found = comparison.checkpoints, comparison.detections
        self._grid = SiteGrid.around(truth.lonlat)
        self._truth_m, found_m = self._places_m()
        self.pairing = pair_by_label(
            truth.labels, found.labels, self._truth_m, found_m
        ) or pair_by_position(self._truth_m, found_m, gate_m, self._is_sought)
        rows, near = self.pairing.pairs, self.pairing.near_misses
        # A flight that is a little too far off would otherwise be judged by its few lucky pairs.
        self.near_misses_count = len(near) > max(1, 0.2 * len(rows))
        if self.near_misses_count:
            rows = np.r_[rows, near]
        self.pairs, self.near_misses = Pairs.of(comparison, rows), Pairs.of(comparison, near)

        shift_m = self.pairing.shift_m
        left, self.extra = unpaired(rows, len(truth.labels), len(found.labels))
        in_left, in_patterns = self._on_patterns(left, shift_m)
        self.in_patterns = left[np.unique(in_left)]
        patterns = 0 if comparison.patterns is None else len(comparison.patterns)
        self.extra_patterns = np.setdiff1d(np.arange(patterns), in_patterns)
        left = np.delete(left, in_left)
        self.ground = np.full(len(truth.labels), "", object)  # of those left over
        self.ground[left] = self._ground(left, shift_m)
        shown = np.isin(self.ground[left], _SHOWN)
        self.missed, self.outside = left[shown], left[~shown]

    def _places_m(self) -> list[Array]:
        """Place both sides on one grid. On a wall, cracks differ in height as much as in plan."""
        sides = self.comparison.checkpoints, self.comparison.detections
        places_m = [self._grid.to_xy(side.lonlat).clip(-1e8, 1e8) for side in sides]
        heights_m = [side.measures.get("height_m", np.array([np.nan])) for side in sides]
        if self.comparison.has_walls and np.isfinite(np.concatenate(heights_m)).all():
            return [np.c_[xy_m, z_m] for xy_m, z_m in zip(places_m, heights_m, strict=True)]
        return places_m

    def _is_sought(self, rows: Array, shift_m: Array) -> Array:
        shown = np.isin(self._ground(rows, shift_m), _SHOWN)
        shown[self._on_patterns(rows, shift_m)[0]] = False
        return shown

    def _near(self, rows: Array, shift_m: Array, shapes: Array, within_m: Array | float) -> Array:
        """Return the places in `rows`, and in `shapes`, of those that are near each other."""
        points = np.asarray(shapely.points(self._truth_m[rows, :2] + shift_m[:2]))
        shapes_xy = shapely.transform(shapes, self._grid.to_xy)
        return shapely.STRtree(points).query(shapes_xy, "dwithin", within_m)[::-1]

    def _on_patterns(self, rows: Array, shift_m: Array) -> Array:
        if (patterns := self.comparison.patterns) is None or patterns.empty:
            return np.empty((2, 0), int)
        return self._near(rows, shift_m, np.asarray(patterns["geometry"]), self._gate_m)

    def _ground(self, rows: Array, shift_m: Array) -> Array:
        """Return the coverage status under some checkpoints, as surveyed or as shifted."""
        if (coverage := self.comparison.coverage) is None or not len(rows):
            return np.full(len(rows), "inspected", object)
        ranks = np.array([_GROUNDS.index(status) for status in coverage["status"]], int)
        # In plan a wall is a mere line, which no checkpoint would lie exactly on.
        within_m = np.where(coverage["face_wkt"].notna(), self._gate_m, _EDGE_M)
        best = np.full(len(rows), _GROUNDS.index(BEYOND))
        for moved_m in (0 * shift_m, shift_m):
            points, pieces = self._near(rows, moved_m, np.asarray(coverage["geometry"]), within_m)
            np.minimum.at(best, points, ranks[pieces])
        return np.array(_GROUNDS, object)[best]
