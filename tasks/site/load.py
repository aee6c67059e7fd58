"""The site files, cut to the flight and put on its grid."""

import numpy as np
import shapely
from scipy.spatial import KDTree
from shapely.geometry.base import BaseGeometry

from ...schemas.arrays import Array
from ...schemas.errors import InputError
from ..geometry.datum import stated_crs
from ..geometry.lens import border_pixels
from ..geometry.terrain import UNKNOWN_SIGMA_M, Terrain, empty_heights, grid_points_xy
from ..survey import Site, Survey
from .centerline import Centerline, read_centerline
from .dsm import read_dsm
from .vectors import read_area

_HIGHEST_USUAL_M = 150.0
MAX_REACH = 4.0  # flying heights; beyond it a view is too flat to inspect


def load_site(survey: Survey, measured_height_m: float | None) -> Site:
    """`measured_height_m` is the flying height that tie points gave, if they gave one."""
    settings, face, centres = survey.settings, survey.section.face, survey.centres_xyz()
    heights_m = rough_heights_m(survey, measured_height_m)
    # Ground beside the flight may lie well below the ground under it.
    depth_m = 0 if face.is_wall else np.ptp(centres[:, 2])
    bounds_xy = seen_bounds_xy(survey, max(heights_m.max(), measured_height_m or 0) + depth_m)
    if settings.dsm:
        terrain = read_dsm(settings.dsm, survey.grid, bounds_xy, stated_crs(settings.pose_crs))
    elif face.sigma_m:
        heights = empty_heights(bounds_xy, float(np.median(heights_m)) / 80, 4e6)
        heights.values[:] = np.interp(heights["x"], *face.profile_m.T[::2])
        terrain = Terrain.from_heights(heights, face.sigma_m)
    else:
        terrain = _guessed_terrain(centres, heights_m, bounds_xy)
    if face.is_wall or not settings.area:
        return Site(terrain, None)
    return Site(terrain, stated_area(survey, None if survey.section.cell else bounds_xy))


def rough_heights_m(survey: Survey, measured_height_m: float | None) -> Array:
    """Of each photo over the surface, before any is loaded."""
    if survey.section.face.sigma_m:
        return np.abs(survey.centres_xyz()[:, 2])
    stated_m = map(survey.stated_height_m, range(len(survey.frames)))
    heights_m = np.array([height_m or measured_height_m or np.nan for height_m in stated_m])
    known = np.isfinite(heights_m)
    if not known.any() and not survey.settings.dsm:
        raise InputError(
            "The ground's height is unknown: there is no DSM, and no tie points to measure it by. "
            "Give --dsm or --height-above-ground."
        )
    heights_m[~known] = np.median(heights_m[known]) if known.any() else _HIGHEST_USUAL_M
    return heights_m


def seen_bounds_xy(survey: Survey, height_m: float) -> Array:
    centres_xy, reach_m = survey.centres_xyz()[:, :2], 1.6 * reach(survey) * height_m
    return np.r_[centres_xy.min(axis=0) - reach_m, centres_xy.max(axis=0) + reach_m]


def stated_area(survey: Survey, bounds_xy: Array | None) -> BaseGeometry:
    """Refused unless it reaches into `bounds_xy`."""
    url = str(survey.settings.area)
    area = survey.grid.shape_to_xy(read_area(url, stated_crs(survey.settings.pose_crs)))
    reaches = bounds_xy is None or area.intersects(shapely.box(*bounds_xy))
    if not (np.isfinite(area.bounds).all() and reaches):
        raise InputError(f"The area {url} lies outside this flight.")
    return shapely.make_valid(area)


def load_centerline(survey: Survey) -> Centerline | None:
    if not (url := survey.settings.centerline):
        return None
    flown = shapely.box(*seen_bounds_xy(survey, _HIGHEST_USUAL_M))
    return read_centerline(url, survey.grid, flown, stated_crs(survey.settings.pose_crs))


def reach(survey: Survey) -> float:
    """How far photos see sideways, in flying heights."""
    sample = survey.cameras[:: max(1, len(survey.cameras) // 50)]
    rays = np.concatenate([camera.rays_xyz(border_pixels(camera.lens, 1)) for camera in sample])
    return min(MAX_REACH, float((np.hypot(*rays[:, :2].T) / np.maximum(-rays[:, 2], 1e-6)).max()))


def _guessed_terrain(centres_xyz: Array, heights_m: Array, bounds_xy: Array) -> Terrain:
    """A smooth sheet one flying height under the cameras, for tie points to correct."""
    typical_m = float(np.median(heights_m))
    fine = empty_heights(bounds_xy, typical_m / 80, 4e6)
    coarse = empty_heights(bounds_xy, typical_m / 6, 1e5)
    count = min(8, len(heights_m))
    found = KDTree(centres_xyz[:, :2]).query(grid_points_xy(coarse), count)
    away_m, nearest = map(np.atleast_3d, found)
    weights = 1 / (np.square(away_m) + (typical_m / 6) ** 2)
    ground_m = np.average((centres_xyz[:, 2] - heights_m)[nearest], axis=-1, weights=weights)
    heights = coarse.copy(data=ground_m).interp_like(fine).astype(np.float32)
    return Terrain.from_heights(heights, UNKNOWN_SIGMA_M)
