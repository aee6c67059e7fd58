"""What was really seen, from the refined poses and the windows that were inspected."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from ...schemas.arrays import Array
from ..site.vectors import parts_of
from ..survey import Survey
from .footprints import area_to_inspect, inspected_grounds, polygons_only
from .sights import inspections_of, middle_value, sample_region, sample_spacing_m

Status = Literal["inspected", "gap", "too_coarse"]
_SLIVER_M2 = 1e-4  # what is left of rounding when polygons are cut from each other


@dataclass(frozen=True)
class Patch:
    status: Status
    shape: BaseGeometry
    frame: int | None = None
    gsd_mm: float | None = None


class Coverage:
    def __init__(self, survey: Survey) -> None:
        area, spacing_m = area_to_inspect(survey), sample_spacing_m(survey)
        points_xyz = sample_region(survey, area, spacing_m, edge=False)
        finest_mm, self._typical_mm = np.full(len(points_xyz), np.inf), {}
        for sight in inspections_of(survey, points_xyz):
            finest_mm[sight.points] = np.minimum(finest_mm[sight.points], 1000.0 * sight.gsd_m)
            if len(sight.points):
                self._typical_mm[sight.frame] = 1000 * float(middle_value(sight.gsd_m))

        self._frames = sorted(survey.windows, key=lambda f: (self._typical_mm.get(f, np.inf), f))
        self._grounds = inspected_grounds(survey, self._frames)
        framed = shapely.union_all(self._grounds)
        # Inside a window's outline and yet in no photo's sight: behind a bridge, a wall or a tree.
        unseen = points_xyz[np.isinf(finest_mm)]
        deep = framed.buffer(-0.3 * spacing_m) if len(unseen) else framed
        hidden = _squares(unseen[shapely.contains_xy(deep, *unseen[:, :2].T)], spacing_m)
        if survey.settings.method == "paper":  # its level planes do not line up with the terrain
            hidden = shapely.Polygon()
        too_coarse = np.isfinite(finest_mm) & (finest_mm > survey.settings.detection.max_gsd_mm)
        fine = np.isfinite(finest_mm) & ~too_coarse
        self._coarse = _squares(points_xyz[too_coarse], spacing_m)
        if too_coarse.any():  # out to the area's edge, where squares alone would leave a fringe
            grown = self._coarse.buffer(spacing_m, join_style="mitre")
            near = fine & shapely.contains_xy(grown.buffer(spacing_m), *points_xyz[:, :2].T)
            self._coarse = grown - _squares(points_xyz[near], spacing_m)
        self._visible = polygons_only(area - hidden)
        self._seen = polygons_only(self._visible & framed)
        self._gaps = _patches("gap", area - self._seen)

    def unseen(self) -> BaseGeometry:
        """What another look might still see, or see better."""
        return unseen_ground(self._gaps + _patches("too_coarse", self._seen & self._coarse))

    def patches(self) -> list[Patch]:
        """They fill the area without overlapping. Ground goes to the finest photo that saw it."""
        patches, grounds, tree = list(self._gaps), self._grounds, shapely.STRtree(self._grounds)
        for number, frame in enumerate(self._frames):
            earlier = grounds[[n for n in tree.query(grounds[number]) if n < number]]
            own = polygons_only(grounds[number] - shapely.union_all(earlier)) & self._visible
            own, gsd_mm = polygons_only(own), self._typical_mm.get(frame)
            if own.intersects(self._coarse):
                patches += _patches("too_coarse", own & self._coarse, frame, gsd_mm)
                own -= self._coarse
            patches += _patches("inspected", own, frame, gsd_mm)
        return patches


def find_coverage(survey: Survey) -> list[Patch]:
    return Coverage(survey).patches()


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
