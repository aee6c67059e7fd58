"""The site files, cut to the flight and put on its grid."""

import numpy as np
import shapely
from scipy.spatial import KDTree

from ...schemas.arrays import Array
from ...schemas.errors import InputError
from ..geometry.datum import stated_crs
from ..geometry.lens import border_pixels
from ..geometry.terrain import UNKNOWN_SIGMA_M, Terrain, empty_heights, grid_points_xy
from ..survey import Site, Survey
from .centerline import read_centerline
from .dsm import read_dsm
from .vectors import read_area

_HIGHEST_USUAL_M = 150.0
MAX_REACH = 4.0  # flying heights; beyond it a view is too flat to inspect


def load_site(survey: Survey, measured_height_m: float | None) -> Site:
    """`measured_height_m` is the flying height that tie points gave, if they gave one."""
    settings, centres = survey.settings, survey.centres_xyz()
    pose_crs = stated_crs(settings.pose_crs)
    heights_m = np.array(
        [survey.stated_height_m(i) or measured_height_m or np.nan for i in range(len(centres))]
    )
    known = np.isfinite(heights_m)
    if not known.any() and not settings.dsm:
        raise InputError(
            "The ground's height is unknown: there is no DSM, and no tie points to measure it by. "
            "Give --dsm or --height-above-ground."
        )
    heights_m[~known] = np.median(heights_m[known]) if known.any() else _HIGHEST_USUAL_M
    # Ground beside the flight may lie well below the ground under it.
    reach_m = (
        1.6
        * _reach(survey)
        * (max(heights_m.max(), measured_height_m or 0) + np.ptp(centres[:, 2]))
    )
    bounds_xy = np.r_[centres[:, :2].min(axis=0) - reach_m, centres[:, :2].max(axis=0) + reach_m]
    if settings.dsm:
        terrain = read_dsm(settings.dsm, survey.grid, bounds_xy, pose_crs)
    else:
        terrain = _guessed_terrain(centres, heights_m, bounds_xy)

    flown, area, centerline = shapely.box(*bounds_xy), None, None
    if settings.area:
        area = survey.grid.shape_to_xy(read_area(settings.area, pose_crs))
        if not (np.isfinite(area.bounds).all() and area.intersects(flown)):
            raise InputError(f"The area {settings.area} lies outside this flight.")
        area = shapely.make_valid(area)
    if settings.centerline:
        centerline = read_centerline(settings.centerline, survey.grid, flown, pose_crs)
    return Site(terrain, area, centerline)


def _reach(survey: Survey) -> float:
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
