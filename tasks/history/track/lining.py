"""What stands inspected and what stands unseen, once every flight is counted.

The latest survey of a place speaks for it. Within a survey, any flight's sight of it counts.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from ....schemas.coverage import FLY_AGAIN, overall_limit_mm
from ...geometry.shapes import polygons_only
from .alignments import Alignment
from .coverage import FlightCoverage
from .flights import Flown

_SLIVER_M2, _SLIVER_M = 1e-4, 0.001  # what rounding leaves when polygons are cut from each other
_EDGE_M = 0.5  # by which two flights may disagree about where the lining ends


@dataclass(frozen=True)
class Visit:
    """One flight over some ground or a wall."""

    flown: Flown
    coverage: FlightCoverage
    alignment: Alignment
    day: float  # by which it overrules others


@dataclass(frozen=True)
class LiningPlace:
    """Ground that one flight speaks for. Its shape is in the plane of that flight's coverage."""

    visit: Visit
    status: str
    cause: str | None
    shape: BaseGeometry
    patch_id: str | None = None  # a patch repeats ground that is listed as obscured

    def row(self) -> dict[str, Any]:
        """Make its row of `lining`."""
        flown, coverage, shape = self.visit.flown, self.visit.coverage, self.shape
        lon, lat = coverage.to_lonlat(shapely.get_coordinates(shape.point_on_surface()))[0]
        limit_mm = overall_limit_mm(*coverage.limits_within(shape).T) if self.is_inspected else None
        return {
            "flight": flown.name,
            "run_id": flown.run_id,
            "flown": flown.at,
            "status": self.status,
            "cause": self.cause,
            "patch_id": self.patch_id,
            "area_m2": shape.area * coverage.unit_m2(shape),
            "min_width_mm": limit_mm,
            "lon": lon,
            "lat": lat,
            "alignment": self.visit.alignment.name,
            **self.visit.alignment.span(shape),
            "face_wkt": shapely.to_wkt(shape, 3) if flown.on_wall else None,
            "geometry": shapely.orient_polygons(coverage.on_map(shape)),
        }

    @property
    def is_inspected(self) -> bool:
        return self.status == "inspected"


def standing_places(
    visits: Sequence[Visit], survey_days: float, within: BaseGeometry | None = None
) -> list[LiningPlace]:
    """Share out the ground of some visits, which come in the order flown. None is listed twice."""
    visits = [visit for visit in visits if not visit.coverage.area.is_empty][::-1]
    tree, places = shapely.STRtree([visit.coverage.area for visit in visits]), []
    for n, visit in enumerate(visits):
        near = [(k, visits[k]) for k in np.sort(tree.query(visit.coverage.area)) if k != n]
        peers = [(k, v.coverage) for k, v in near if abs(v.day - visit.day) <= survey_days]
        others = _Others(
            every=[other.coverage for _, other in near],
            newer=[v.coverage for _, v in near if v.day - visit.day > survey_days],
            later=[coverage for k, coverage in peers if k < n],
            earlier=[coverage for k, coverage in peers if k > n],
        )
        for place in _ground(visit, others):
            shape = place.shape if within is None else place.shape & within
            places += [replace(place, shape=part) for part in _solid_parts(shape, visit.coverage)]
        for patch in _patches(visit, others):
            if within is None or within.intersects(patch.shape.point_on_surface()):
                places.append(patch)
    return places


@dataclass(frozen=True)
class _Others:
    """The other flights over one flight's ground, latest first."""

    every: list[FlightCoverage]
    newer: list[FlightCoverage]  # of later surveys
    later: list[FlightCoverage]  # of its own survey, flown after it
    earlier: list[FlightCoverage]  # of its own survey, flown before it


def _ground(visit: Visit, others: _Others) -> Iterator[LiningPlace]:
    """Yield what a flight speaks for.

    Within a survey each status says more of a place than those after it. Between equals, the
    later flight speaks.
    """
    own, later, earlier = visit.coverage, others.later, others.earlier
    answered = [other.area for other in others.newer] + [other.inspected for other in later]
    yield LiningPlace(visit, "inspected", None, _without(own.inspected, answered))

    answered += [other.inspected for other in earlier] + [other.obscured for other in later]
    for cause, shape in own.by_cause("obscured"):
        yield LiningPlace(visit, "obscured", cause, _without(shape, answered))

    answered += [other.obscured for other in earlier] + [other.not_lining for other in later]
    not_lining = _without(own.not_lining, answered)
    covered = _covered_lining(not_lining, others.every, own)
    for cause, shape in () if covered.is_empty else own.by_cause("not_lining"):
        yield LiningPlace(visit, "obscured", cause, shape & covered)
    yield LiningPlace(visit, "not_lining", None, not_lining - covered)

    answered += [other.not_lining for other in earlier] + [other.area for other in later]
    for status in FLY_AGAIN:
        for cause, shape in own.by_cause(status):
            yield LiningPlace(visit, status, cause, _without(shape, answered))


def _patches(visit: Visit, others: _Others) -> Iterator[LiningPlace]:
    """Yield a flight's patches, until another flight has inspected or listed most of each.

    Within a survey, only another opening takes an opening off the list.
    """
    if not visit.coverage.patches:
        return
    same_survey = [patch for other in others.later for patch in other.patches.values()]
    for_all = [shape for other in others.newer for _, shape in other.patches.values()]
    for_all += [other.inspected for other in others.newer]
    for_all += [shape for cause, shape in same_survey if cause == "opening"]
    for_most = [shape for _, shape in same_survey]
    for_most += [other.inspected for other in (*others.later, *others.earlier)]
    for name, (cause, shape) in visit.coverage.patches.items():
        left = _without(shape, for_all if cause == "opening" else for_all + for_most)
        if left.area > shape.area / 2:
            yield LiningPlace(visit, "obscured", cause, shape, name)


def _covered_lining(
    not_lining: BaseGeometry, others: list[FlightCoverage], own: FlightCoverage
) -> BaseGeometry:
    """Find the part of `not_lining` that other flights know as lining, so that it is obscured."""
    if not_lining.is_empty:
        return not_lining
    known = shapely.union_all([part for o in others for part in (o.inspected, o.obscured)])
    # Thin strips are only the noise of the lining's edge.
    both, radius = polygons_only(not_lining & known), _EDGE_M / 2 / own.unit_m2(not_lining) ** 0.5
    wide = both.buffer(-radius, join_style="mitre").buffer(radius, join_style="mitre")
    return polygons_only(polygons_only(shapely.make_valid(wide)) & both)


def _without(shape: BaseGeometry, others: Iterable[BaseGeometry]) -> BaseGeometry:
    for other in others:
        if shape.is_empty:
            break
        shapely.prepare(other)
        if other.intersects(shape):
            shape = shape - other
    return shape


def _solid_parts(shape: BaseGeometry, coverage: FlightCoverage) -> list[BaseGeometry]:
    if shape.is_empty:
        return []
    unit_m2 = coverage.unit_m2(shape)
    return [
        part
        for part in polygons_only(shape).geoms
        if part.area * unit_m2 >= _SLIVER_M2
        and 2 * part.area / part.length * unit_m2**0.5 >= _SLIVER_M
    ]
