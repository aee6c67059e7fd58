"""Resolution, overlap and gaps, from each photo's footprint as its tags place it."""

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from ...schemas.arrays import Array
from ..geometry.block import MAX_REACH
from ..geometry.footprints import area_to_inspect, outlines_xy
from ..geometry.orientation import Orientation
from ..geometry.shapes import parts_of
from .overlap import overlaps
from .records import Expectation, ExpectedGap, Spread
from .surfaces import Placed

_SMALLEST_M2 = 0.05
_LISTED_GAPS = 20


def expect(placed: Placed) -> Expectation:
    parts, source = placed
    gsd_mm, forward, side, gaps, area_m2, coarse_m2 = [], [], [], [], 0.0, 0.0
    for part in parts:
        outlines = outlines_xy(part, range(len(part.block.frames)), 2)
        footprints = np.asarray(shapely.make_valid(shapely.polygons(outlines)))
        gsd_mm.append(_centre_gsd_mm(part))
        fine = gsd_mm[-1] <= part.block.settings.detection.max_gsd_mm
        area = area_to_inspect(part)
        unsharp = area - shapely.union_all(footprints[fine])
        coarse = unsharp & shapely.union_all(footprints[~fine])
        gaps += [_gap(part, piece) for piece in _pieces(unsharp - coarse)]
        area_m2 += area.area
        coarse_m2 += sum(piece.area for piece in _pieces(coarse))
        along, across = overlaps(part.centres_xyz[:, :2], outlines)
        forward, side = forward + along, side + across
    return Expectation(
        surface="wall" if source == "wall" else "ground",
        height_m=_spread(np.concatenate([part.flying_heights_m for part in parts])),
        height_source=source,
        gsd_mm=_spread(np.concatenate(gsd_mm)),
        forward_overlap=round(float(np.median(forward)), 2) if forward else None,
        side_overlap=round(float(np.median(side)), 2) if side else None,
        area_m2=round(area_m2, 2),
        gap_m2=round(sum(gap.area_m2 for gap in gaps), 2),
        too_coarse_m2=round(coarse_m2, 2),
        gaps=sorted(gaps, key=lambda gap: -gap.area_m2)[:_LISTED_GAPS],
    )


def _centre_gsd_mm(part: Orientation) -> Array:
    centres = part.centres_xyz
    sights = np.array([camera.camera_to_xyz[:, 2] for camera in part.cameras])
    range_m = np.linalg.norm(part.terrain.land(centres, sights) - centres, axis=1)
    range_m = np.fmin(range_m, np.hypot(1, MAX_REACH) * np.abs(part.flying_heights_m))
    return 1000 * range_m / [camera.lens.fx_px for camera in part.cameras]


def _pieces(shape: BaseGeometry) -> list[BaseGeometry]:
    return [piece for piece in parts_of(shape, 2) if piece.area > _SMALLEST_M2]


def _gap(part: Orientation, piece: BaseGeometry) -> ExpectedGap:
    inside_xyz = part.terrain.drape(shapely.get_coordinates(piece.point_on_surface()))
    lon, lat = (
        part.block.grid.to_lonlat(part.block.section.face.to_site(inside_xyz))[0].round(7).tolist()
    )
    return ExpectedGap(lon=lon, lat=lat, area_m2=round(piece.area, 2))


def _spread(values: Array) -> Spread:
    low, middle, high = np.quantile(values, (0, 0.5, 1)).round(2).tolist()
    return Spread(min=low, median=middle, max=high)
