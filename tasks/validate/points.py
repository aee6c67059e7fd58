"""Detections and checkpoints, from wherever they come, as named points."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from pyproj import CRS
from shapely.geometry.base import BaseGeometry

from ...infra import storage
from ...infra.store import Store
from ...schemas.arrays import Array
from ...schemas.errors import InputError
from ...schemas.layers import COVERAGE, CRACKS
from ...schemas.validation import ValidationSettings
from ..geometry.datum import stated_crs
from ..geometry.grid import SiteGrid
from ..site.vectors import read_vectors
from ..tables.columns import Names, by_heading, recognise
from ..tables.positions import Reading, is_near, read_positions, settle
from ..tables.reader import read_table
from ..track.current import read_inventory, sources_with

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".xlsx", ".xls")


@dataclass(frozen=True)
class Points:
    ids: Array
    lonlat: Array
    sigma_m: Array  # NaN where unknown
    flights: Array


@dataclass(frozen=True)
class Comparison:
    detections: Points
    checkpoints: Points
    inspected: Array | None  # polygons, where the detections come from a store
    notices: list[str]


@dataclass(frozen=True)
class _Source:
    url: str
    ids: list[str]
    readings: list[Reading]


def read_comparison(detections: str, checkpoints: str, settings: ValidationSettings) -> Comparison:
    crs, pose_crs = (stated_crs(text) for text in (settings.crs, settings.pose_crs))
    truth, notices, inspected = _read_file(checkpoints, crs, pose_crs, settings.columns), [], None
    if not truth.ids:
        raise InputError(f"{checkpoints} holds no checkpoints.")

    def settled(source: _Source, site_lonlat: Array) -> Points:
        reading = settle(source.url, source.readings, site_lonlat)
        if not reading.as_headed:
            notices.append(f"{source.url} was read with {reading.meaning}.")
        count = len(source.ids)
        return Points(
            np.array(source.ids, object), reading.lonlat, np.full(count, np.nan), np.full(count, "")
        )

    if storage.is_file(detections):
        listed = _read_file(detections, crs, pose_crs, by_heading(settings.columns))
        sure = [reading.lonlat for reading in truth.readings if reading.as_headed]
        found = settled(listed, np.concatenate(sure or [r.lonlat for r in truth.readings]))
        site_lonlat = found.lonlat
    else:
        found, inspected, site_lonlat = _read_store(Store(detections), settings.flight)
    surveyed = settled(truth, site_lonlat)
    if len(site_lonlat) and not is_near(surveyed.lonlat, site_lonlat):
        raise InputError(
            f"The checkpoints in {checkpoints} lie nowhere near the detections. Is --crs right?"
        )
    return Comparison(found, surveyed, inspected, notices)


def _read_store(store: Store, flight: str | None) -> tuple[Points, Array, Array]:
    pointers = [p for p in sources_with(store, flight).pointers if flight in (None, p.flight)]
    cracks = store.read(pointers[0], CRACKS) if len(pointers) == 1 else read_inventory(store)
    coverage = pd.concat([store.read(pointer, COVERAGE) for pointer in pointers])
    columns = ("crack_id", ["lon", "lat"], "position_sigma_m", "flight")
    shapes = np.asarray(coverage["geometry"])
    # Too coarse still counts as looked at: a crack missed there is a miss.
    seen = shapes[np.asarray(coverage["status"] != "gap")]
    site_lonlat = shapely.get_coordinates(shapely.centroid(shapes))
    return Points(*(np.asarray(cracks[column]) for column in columns)), seen, site_lonlat


def _read_file(url: str, crs: CRS | None, pose_crs: CRS | None, names: Names) -> _Source:
    if not url.lower().endswith(_TABLE_SUFFIXES):
        features = read_vectors(url, pose_crs, crs)
        named = sorted((r[1], c) for c in features if (r := recognise(str(c))) and r[0] == "id")
        ids = features[named[0][1]].astype(str) if named else range(1, len(features) + 1)
        lonlat = np.array([_centre(shape) for shape in features["geometry"]]).reshape(-1, 2)
        return _Source(url, [str(name) for name in ids], [Reading(lonlat, "its geometry", True)])
    table = read_table(url, names)
    readings = read_positions(table, crs, pose_crs, "--crs")
    for line, position in zip(table.lines, readings[0].lonlat, strict=True):
        if not np.isfinite(position).all():
            raise InputError(f"{url}, line {line}: a coordinate is missing.")
    ids = table.cells.get("id", [""] * len(table.lines))
    return _Source(url, [name or str(n) for n, name in enumerate(ids, 1)], readings)


def _centre(shape: BaseGeometry) -> Array:
    """A line's length-weighted centre, as in the cracks layer. Degrees would weight it wrongly."""
    if isinstance(shape, shapely.Point):
        return np.array([shape.x, shape.y])
    grid = SiteGrid(*shapely.get_coordinates(shape)[0].tolist())
    return grid.to_lonlat(shapely.get_coordinates(shapely.centroid(grid.shape_to_xy(shape))))[0]
