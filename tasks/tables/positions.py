"""A table's coordinate columns as longitude and latitude."""

from dataclasses import dataclass

import numpy as np
from pyproj import CRS, Geod

from ...schemas.arrays import Array
from ...schemas.errors import InputError
from ..geometry.datum import LONLAT, to_lonlat
from .reader import Table

_SAME_SITE_M = 20_000


@dataclass(frozen=True)
class Reading:
    """One way to understand the columns. Rows with an empty coordinate are NaN."""

    lonlat: Array
    meaning: str
    as_headed: bool


def read_positions(
    table: Table, crs: CRS | None, pose_crs: CRS | None, option: str
) -> list[Reading]:
    """Each possible reading. Surveyors' X is often northing, and headings do get swapped."""
    if table.has("lat", "lon"):
        first, second, headed = table.degrees("lon"), table.degrees("lat"), True
        source = crs if crs and crs.is_geographic else LONLAT
        meanings = ("latitude and longitude as headed", "latitude under the longitude heading")
    else:
        headed = table.has("east", "north")
        first, second = (table.as_written(c) for c in (("east", "north") if headed else "xy"))
        in_degrees = not (np.abs(np.r_[first, second]) > 180).any()
        if crs is None and not in_degrees:
            raise InputError(
                f"{table.url} holds grid coordinates. Name their system with {option}, "
                "such as EPSG:4546."
            )
        source = crs or LONLAT
        meanings = ("x as easting", "x as northing")
        if headed:
            meanings = ("easting and northing as headed", "northing under the easting heading")

    transformer = to_lonlat(source, pose_crs, table.url)
    given = np.isfinite(first) & np.isfinite(second)
    readings = []
    for swapped, (x, y) in enumerate([(first, second), (second, first)]):
        lonlat = np.column_stack(transformer.transform(x.tolist(), y.tolist()))
        lonlat[~given] = np.nan
        if (np.abs(lonlat[given]) <= (360, 90)).all():
            readings.append(Reading(lonlat, meanings[swapped], headed and not swapped))
    if not readings:
        raise InputError(f"{table.url} holds coordinates that are not on the Earth.")
    return readings


def settle(url: str, readings: list[Reading], site_lonlat: Array) -> Reading:
    """The only reading that fits the site. With no site to go by, the headings are believed."""
    fitting = [reading for reading in readings if is_near(reading.lonlat, site_lonlat)]
    candidates = fitting or readings
    if len(candidates) == 1:
        return candidates[0]
    for reading in candidates:
        if reading.as_headed:
            return reading
    raise InputError(
        f"{url} could be read with {' or with '.join(r.meaning for r in candidates)}. "
        "Name the columns easting and northing, or lon and lat."
    )


def is_near(lonlat: Array, site_lonlat: Array) -> bool:
    samples = [
        points[np.isfinite(points).all(axis=1)][:: max(1, len(points) // 200)]
        for points in (lonlat, site_lonlat)
    ]
    a, b = np.repeat(samples[0], len(samples[1]), axis=0), np.tile(samples[1], (len(samples[0]), 1))
    if not len(a):
        return False
    distances_m = Geod(ellps="WGS84").inv(*a.T.tolist(), *b.T.tolist())[2]
    return min(distances_m) < _SAME_SITE_M
