"""What stands inspected and what stands unseen, once every flight is counted."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from ...infra.store import Store
from ...schemas.arrays import Array
from ...schemas.layers import COVERAGE
from ..site.vectors import parts_of
from ..track.alignments import ground_axes, wall_groups, wall_name
from ..track.axis import Axis
from ..track.coverage import Extent
from ..track.current import sources_with
from ..track.sightings import Flown, Sightings, each_flight
from .palette import UNSEEN_COLOURS

_SLIVER_M2, _SLIVER_M = 1e-4, 0.001  # what rounding leaves when polygons are cut from each other
_STEP_DEG, _WALL_HALF_WIDTH_DEG = 5e-5, 3e-6


class Span(NamedTuple):
    from_m: float | None = None
    to_m: float | None = None
    bank: str | None = None  # None on both banks, or on a wall


@dataclass(frozen=True)
class Alignment:
    """A centreline or a wall. `axis` is None for a wall, which is measured in its elevation."""

    name: str
    axis: Axis | None

    def spans(self, shape: BaseGeometry) -> list[Span]:
        """How far a polygon reaches along each bank."""
        if self.axis is None:
            return [Span(shape.bounds[0], shape.bounds[2])]
        outline = shapely.get_coordinates(shapely.segmentize(shape, _STEP_DEG))
        along_m, offset_m = self.axis.measure(outline).T
        # An edge that follows the centreline must not claim the other bank.
        least_m = 0.02 * np.abs(offset_m).max()
        banks = {"left": along_m[offset_m < -least_m], "right": along_m[offset_m > least_m]}
        return [Span(float(m.min()), float(m.max()), bank) for bank, m in banks.items() if len(m)]


@dataclass(frozen=True)
class Unseen:
    flight: str
    status: str
    area_m2: float
    lon: float
    lat: float
    span: Span
    plan: BaseGeometry  # longitude and latitude; a thin strip on an upright wall
    face: BaseGeometry | None  # station and height


class _Patches:
    """One flight's coverage, in the frame that it is compared in."""

    def __init__(self, store: Store, flown: Flown) -> None:
        columns = ["status", "area_m2", "geometry", "face_wkt"]
        table = store.read_table(flown.pointer, COVERAGE, columns)
        self.status, self.area_m2, wkb, wkt = (table[name].to_numpy() for name in columns)
        self.plans = np.asarray(shapely.from_wkb(wkb))
        self.on_wall = len(flown.coverage.wall_patches) > 0
        self.shapes = np.asarray(shapely.from_wkt(wkt)) if self.on_wall else self.plans
        self.extent: Extent = flown.coverage.face if self.on_wall else flown.coverage.ground
        self._tree = shapely.STRtree(self.shapes)
        drawn = np.nansum(shapely.area(self.shapes))
        self.unit_m2 = float(self.area_m2.sum() / drawn) if drawn else 0.0

    def dissolved(self, status: str) -> tuple[BaseGeometry, float]:
        """One hole is one place, however it was cut up. With the square metres in a unit of it."""
        own = self.status == status
        whole = Extent.of(self.shapes[own], own[own]).area
        return whole, float(self.area_m2[own].sum() / whole.area) if whole.area else 0.0

    def in_plan(self, part: BaseGeometry) -> BaseGeometry:
        """A part of an upright wall has no area in plan, so it is given a little width."""
        if not self.on_wall:
            return part
        flat = shapely.transform(part.segmentize(1), self.to_lonlat)
        return shapely.make_valid(flat).buffer(_WALL_HALF_WIDTH_DEG, quad_segs=1)

    def to_lonlat(self, points: Array) -> Array:
        """On a wall, each point is placed by its nearest patch, which is taken as flat."""
        if not self.on_wall:
            return points
        nearest, lonlat = self._tree.nearest(shapely.points(points)), np.empty_like(points)
        for patch in np.unique(nearest):
            face_m, plan = (shapely.get_coordinates(s[patch]) for s in (self.shapes, self.plans))
            own = nearest == patch
            lonlat[own] = plan.mean(axis=0)
            if len(face_m) == len(plan):  # the same corners, in both frames
                middle_m = face_m.mean(axis=0)
                slopes = np.linalg.lstsq(face_m - middle_m, plan - plan.mean(axis=0))[0]
                lonlat[own] += (points[own] - middle_m) @ slopes
        return lonlat


class Ground:
    """The latest survey of a place speaks for it. Within a survey, any flight's look counts."""

    def __init__(self, store: Store, flight: str | None) -> None:
        sources = sources_with(store, flight)
        self.pointers = {pointer.flight: pointer for pointer in sources.pointers}
        seen = Sightings(store, [p for p in sources.pointers if flight in (None, p.flight)])
        self.flights, self._survey_days = seen.flights, sources.settings.survey_days
        boxes = seen.flight_boxes
        self.bounds = np.nan_to_num([*np.fmin.reduce(boxes[:, :2]), *np.fmax.reduce(boxes[:, 2:])])
        self.patches = list(each_flight(lambda flown: _Patches(store, flown), self.flights))
        grounds = [
            n for n, flown in enumerate(self.flights) if not flown.coverage.ground.area.is_empty
        ]
        walls = wall_groups(seen, [n for n, own in enumerate(self.patches) if own.on_wall])
        axes, self.notes = ground_axes(seen, grounds)

        groups = [(Alignment(axis.name, axis), own) for axis, own in axes.items() if axis]
        groups += [(Alignment(wall_name(self.flights[own[0]]), None), own) for own in walls]
        self.alignments = [alignment for alignment, _ in groups]
        self.alignment_of = {
            self.flights[n].name: number for number, (_, own) in enumerate(groups) for n in own
        }
        self.inspected: dict[str, list[BaseGeometry]] = {}  # by flight; no ground twice
        self.inspected_m2 = 0.0
        self.unseen: list[Unseen] = []
        for together in (grounds, *walls):
            self._settle(sorted(together, reverse=True))
        self.unseen.sort(key=lambda piece: -piece.area_m2)

    def _settle(self, latest_first: list[int]) -> None:
        extents = [self.patches[n].extent for n in latest_first]
        days = [self.flights[n].day for n in latest_first]
        tree = shapely.STRtree([extent.area for extent in extents])
        for rank, n in enumerate(latest_first):
            near = np.sort(tree.query(extents[rank].area))
            peers = {
                k for k in near if k != rank and abs(days[k] - days[rank]) <= self._survey_days
            }
            later = [k for k in near if k < rank]
            counted = [extents[k].inspected if k in peers else extents[k].area for k in later]
            unit_m2 = self.patches[n].unit_m2
            inspected = _solid_parts(_without(extents[rank].inspected, counted), unit_m2)
            self.inspected[self.flights[n].name] = inspected
            self.inspected_m2 += sum(part.area for part in inspected) * unit_m2
            answered = [extents[k].area for k in later]
            answered += [extents[k].inspected for k in sorted(peers) if k > rank]
            self.unseen += self._unseen(self.flights[n].name, self.patches[n], answered)

    def _unseen(self, flight: str, own: _Patches, answered: list[BaseGeometry]) -> Iterator[Unseen]:
        number = self.alignment_of.get(flight)
        for status in UNSEEN_COLOURS:
            whole, unit_m2 = own.dissolved(status)
            for part in _solid_parts(_without(whole, answered), unit_m2):
                area_m2 = part.area * unit_m2
                span = Span() if number is None else _joined(self.alignments[number].spans(part))
                lon, lat = own.to_lonlat(shapely.get_coordinates(part.point_on_surface()))[0]
                face = part if own.on_wall else None
                yield Unseen(flight, status, area_m2, lon, lat, span, own.in_plan(part), face)


def _without(shape: BaseGeometry, others: Iterable[BaseGeometry]) -> BaseGeometry:
    for other in others:
        if shape.is_empty:
            break
        shapely.prepare(other)
        if other.intersects(shape):
            shape = shape - other
    return shape


def _solid_parts(shape: BaseGeometry, unit_m2: float) -> list[BaseGeometry]:
    return [
        part
        for part in parts_of(shape, 2)
        if part.area * unit_m2 >= _SLIVER_M2
        and 2 * part.area / part.length * unit_m2**0.5 >= _SLIVER_M
    ]


def _joined(spans: list[Span]) -> Span:
    if len(spans) == 1:
        return spans[0]
    ends_m: Array = np.array([span[:2] for span in spans])
    return Span(float(ends_m.min()), float(ends_m.max()))
