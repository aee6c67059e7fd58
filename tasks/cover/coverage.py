"""What was really seen, from the refined poses and the windows that were inspected."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from ...schemas.arrays import Array
from ..site.vectors import parts_of
from ..survey import Survey
from .footprints import area_to_inspect, inspected_ground, polygons_only
from .sights import inspections_of, sample_region, sample_spacing_m

Status = Literal["inspected", "gap", "too_coarse"]
_SLIVER_M2 = 1e-4  # what is left of rounding when polygons are cut from each other


@dataclass(frozen=True)
class Patch:
    status: Status
    shape: BaseGeometry
    frame: int | None = None
    gsd_mm: float | None = None


def find_coverage(survey: Survey) -> list[Patch]:
    """Patches that fill the area without overlapping."""
    area, spacing_m = area_to_inspect(survey), sample_spacing_m(survey)
    points_xyz = sample_region(survey, area, spacing_m, edge=False)
    finest_mm, typical_mm = np.full(len(points_xyz), np.inf), {}
    for sight in inspections_of(survey, points_xyz):
        np.minimum.at(finest_mm, sight.points, 1000.0 * sight.gsd_m)
        if len(sight.points):
            typical_mm[sight.frame] = 1000 * float(np.median(sight.gsd_m))

    frames = sorted(survey.windows, key=lambda frame: (typical_mm.get(frame, np.inf), frame))
    grounds = np.array([inspected_ground(survey, frame) for frame in frames], object)
    framed = shapely.union_all(grounds)
    # Inside a window's outline and yet in no photo's sight: behind a bridge, a wall or a tree.
    unseen = points_xyz[np.isinf(finest_mm)]
    deep = framed.buffer(-0.3 * spacing_m) if len(unseen) else framed
    hidden = _squares(unseen[shapely.contains_xy(deep, *unseen[:, :2].T)], spacing_m)
    if survey.settings.method == "paper":  # its level planes do not line up with the terrain
        hidden = shapely.Polygon()
    too_coarse = np.isfinite(finest_mm) & (finest_mm > survey.settings.detection.max_gsd_mm)
    fine = np.isfinite(finest_mm) & ~too_coarse
    coarse = _squares(points_xyz[too_coarse], spacing_m)
    if too_coarse.any():  # out to the area's edge, where squares alone would leave a fringe
        coarse = coarse.buffer(spacing_m, join_style="mitre") - _squares(
            points_xyz[fine], spacing_m
        )

    visible = polygons_only(area - hidden)
    patches = _patches("gap", area - visible.intersection(framed))
    tree = shapely.STRtree(grounds)
    for number, frame in enumerate(frames):
        earlier = grounds[[n for n in tree.query(grounds[number]) if n < number]]
        own = polygons_only(polygons_only(grounds[number] - shapely.union_all(earlier)) & visible)
        gsd_mm = typical_mm.get(frame)
        patches += _patches("inspected", own - coarse, frame, gsd_mm)
        patches += _patches("too_coarse", own & coarse, frame, gsd_mm)
    return patches


def unseen_ground(patches: list[Patch]) -> BaseGeometry:
    return shapely.union_all([patch.shape for patch in patches if patch.status != "inspected"])


def _patches(
    status: Status, shape: BaseGeometry, frame: int | None = None, gsd_mm: float | None = None
) -> list[Patch]:
    return [Patch(status, p, frame, gsd_mm) for p in parts_of(shape, 2) if p.area > _SLIVER_M2]


def _squares(points_xyz: Array, side_m: float) -> BaseGeometry:
    """Lattice cells as one shape. Whole-number corners let the union match edges exactly."""
    cells = np.floor(points_xyz[:, :2] / side_m)
    union = shapely.coverage_union_all(shapely.box(*cells.T, *(cells + 1).T))
    valid = (
        shapely.make_valid(shapely.simplify(union, 0, preserve_topology=False))
        if len(cells)
        else union
    )
    return polygons_only(shapely.transform(valid, lambda corners: corners * side_m))
