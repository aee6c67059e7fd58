"""The ground that photos, and windows in them, take in."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from ...schemas.arrays import Array
from ...schemas.errors import InputError
from ...schemas.frames import Lens
from ..geometry.lens import border_pixels, pixels_to_rays
from ..site.load import MAX_REACH
from ..site.vectors import parts_of
from ..survey import Survey

# The network is half blind at a window's very edge, so that strip does not count as seen.
EDGE_PX = 12
_CORRIDOR_SHARE = 0.7
_BRIDGED_WIDTHS = 1.5


def _outline_xy(survey: Survey, frames: Array, rays_xyz: Array) -> Array:
    """Where each frame's rays land, pulled in where they run out toward the horizon."""
    centres = np.array([survey.cameras[frame].centre_xyz for frame in frames]).reshape(-1, 1, 3)
    if survey.settings.method == "paper":
        landed = [
            survey.surface(f).land(c, r) for f, c, r in zip(frames, centres, rays_xyz, strict=True)
        ]
    else:
        origins = np.broadcast_to(centres, rays_xyz.shape).reshape(-1, 3)
        landed = survey.terrain.land(origins, rays_xyz.reshape(-1, 3))
    away_m = np.linalg.norm((np.reshape(landed, rays_xyz.shape) - centres)[..., :2], axis=-1)
    limit_m = MAX_REACH * np.maximum(centres[..., 2] - survey.terrain.height_m(centres), 0.01)
    bearing = rays_xyz[..., :2] / (
        np.linalg.norm(rays_xyz[..., :2], axis=-1, keepdims=True) + 1e-12
    )
    return centres[..., :2] + bearing * np.fmin(away_m, limit_m)[..., None]


@lru_cache(maxsize=64)
def _border_rays(lens: Lens, per_side: int, share: float) -> Array:
    middle = np.array([lens.width_px - 1, lens.height_px - 1]) / 2
    return pixels_to_rays(lens, middle + share * (border_pixels(lens, per_side) - middle))


def outlines_xy(survey: Survey, frames: Sequence[int], per_side: int, share: float = 1.0) -> Array:
    """Frame, vertex, xy. `share` takes only the middle of each photo."""
    cameras = [survey.cameras[frame] for frame in frames]
    rays = [_border_rays(c.lens, per_side, share) @ c.camera_to_xyz.T for c in cameras]
    return _outline_xy(survey, np.array(frames), np.reshape(rays, (len(frames), 4 * per_side, 3)))


def polygons_only(shape: object) -> shapely.MultiPolygon:
    return shapely.MultiPolygon(parts_of(shape, 2))  # pyright: ignore[reportArgumentType]


def inspected_ground(survey: Survey, frame: int) -> BaseGeometry:
    camera = survey.cameras[frame]
    windows = shapely.union_all(shapely.box(*np.array(survey.windows[frame]).T - 0.5))
    inner = windows.buffer(-EDGE_PX, join_style="mitre").segmentize(camera.lens.width_px / 60)
    ground = shapely.transform(
        inner,
        lambda pixels: _outline_xy(survey, np.array([frame]), camera.rays_xyz(pixels)[None])[0],
    )
    return polygons_only(shapely.make_valid(ground, method="structure"))


def area_to_inspect(survey: Survey) -> BaseGeometry:
    """The section's share of the stated area, or else of the corridor that was flown."""
    area, section = survey.site.area, survey.section
    if area is None:
        if not survey.known_area or survey.known_area[0] is not survey.cameras:
            survey.known_area = survey.cameras, _between_foot_and_top(survey, _corridor(survey))
        area = survey.known_area[1]
    return area if section.cell is None else polygons_only(area & section.cell)


def _between_foot_and_top(survey: Survey, flown: BaseGeometry) -> BaseGeometry:
    """A wall's stated heights replace the corridor's, so that a missed top strip is a gap."""
    face, wall = survey.section.face, survey.settings.face
    if not face.is_wall or (wall.foot_height_m is None and wall.top_height_m is None):
        return flown
    left, low, right, high = flown.bounds
    ends = [None if h is None else face.y_at(h) for h in (wall.foot_height_m, wall.top_height_m)]
    # The corridor, drawn out to each end that is known.
    reaches = [shapely.box(left, y, right, y + 1e-3) for y in ends if y is not None]
    low, high = low if ends[0] is None else ends[0], high if ends[1] is None else ends[1]
    if low >= high:
        raise InputError(
            "The photos show no part of the wall between its stated foot and top heights. "
            "Give those in the photos' own height datum."
        )
    return shapely.union_all([flown, *reaches]).convex_hull & shapely.box(left, low, right, high)


def _corridor(survey: Survey) -> BaseGeometry:
    """Closed over any strip that was missed."""
    outlines = outlines_xy(survey, range(len(survey.frames)), 2, _CORRIDOR_SHARE)
    shapes = shapely.convex_hull(shapely.multipoints(outlines))
    width_m = float(np.sqrt(np.median(shapely.area(shapes))))
    # Simplified, and mitred, so that closing fills no inside corner that nobody meant to fly.
    flown = shapely.union_all(shapes).simplify(0.03 * width_m)
    radius_m = _BRIDGED_WIDTHS * width_m
    closed = flown.buffer(radius_m, join_style="mitre").buffer(-radius_m, join_style="mitre")
    return polygons_only(shapely.make_valid(closed).intersection(flown.convex_hull).union(flown))
