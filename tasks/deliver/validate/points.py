"""Detections and checkpoints, from wherever they come, as named points."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import shapely

from ....infra import storage
from ....infra.store import Store
from ....schemas.arrays import Array
from ....schemas.errors import InputError
from ....schemas.layers import COVERAGE, CRACKS
from ....schemas.validation import ValidationSettings
from ...geometry.datum import stated_crs
from ...history.track.current import read_inventory, sources_with
from ...readers.tables.columns import by_heading
from ...readers.tables.positions import is_near, settle
from .point_files import MEASURES, PointFile, read_point_file


@dataclass(frozen=True)
class Points:
    """Checkpoints or detections, a row each."""

    labels: Array  # empty where a point has none
    lonlat: Array
    sigma_m: Array  # NaN where unknown
    flights: Array
    measures: dict[str, Array]

    @classmethod
    def placed(cls, labels: Array, lonlat: Array, measures: dict[str, Array]) -> "Points":
        """Make points that have no stated sigma and no flight."""
        return cls(labels, lonlat, np.full(len(labels), np.nan), np.full(len(labels), ""), measures)

    def ids(self, rows: Array) -> Array:
        """Return the labels of some points, or else their numbers."""
        return np.array([self.labels[row] or str(row + 1) for row in rows], object)


@dataclass(frozen=True)
class PointComparison:
    """The two sets of points, and what is known of the ground that they lie on."""

    detections: Points
    checkpoints: Points
    notices: list[str] = field(default_factory=list)
    # The rest is known only where the detections come from a store.
    coverage: pd.DataFrame | None = None
    patterns: pd.DataFrame | None = None  # map cracking, which has no one place to measure
    has_walls: bool = False


def read_comparison(
    detections: str, checkpoints: str, settings: ValidationSettings
) -> PointComparison:
    """Read both sides into longitude and latitude in the photos' datum."""
    crs, pose_crs = (stated_crs(text) for text in (settings.crs, settings.pose_crs))
    truth = read_point_file(checkpoints, crs, pose_crs, settings.columns).without_repeats()
    if not len(truth.labels):
        raise InputError(f"{checkpoints} holds no checkpoints.")
    notices, coverage, patterns, has_walls = [], None, None, False
    if storage.is_file(detections):
        listed = read_point_file(detections, crs, pose_crs, by_heading(settings.columns))
        sure = [reading.lonlat for reading in truth.readings if reading.as_headed]
        found = settled(listed, np.concatenate(sure or [r.lonlat for r in truth.readings]), notices)
        site_lonlat = found.lonlat
    else:
        cracks, coverage = _read_store(Store(detections), settings.flight)
        is_pattern = np.asarray(cracks["kind"] == "pattern")
        found, patterns = _crack_points(cracks.loc[~is_pattern]), cracks.loc[is_pattern]
        site_lonlat = shapely.get_coordinates(shapely.centroid(np.asarray(coverage["geometry"])))
        has_walls = bool(np.asarray(cracks["station_m"].notna()).any())
    surveyed = settled(truth, site_lonlat, notices)
    if len(site_lonlat) and not is_near(surveyed.lonlat, site_lonlat):
        raise InputError(
            f"The checkpoints in {checkpoints} lie nowhere near the detections. Is --crs right?"
        )
    return PointComparison(found, surveyed, notices, coverage, patterns, has_walls)


def settled(file: PointFile, site_lonlat: Array, notices: list[str]) -> Points:
    """Choose the reading of a file's axes that fits the site, noting one that is not as headed."""
    reading = settle(file.url, file.readings, site_lonlat)
    if not reading.as_headed:
        notices.append(f"{file.url} was read with {reading.meaning}.")
    return Points.placed(file.labels, reading.lonlat, file.measures)


def _read_store(store: Store, flight: str | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read the cracks, each once, and the coverage of one flight or of all."""
    pointers = [p for p in sources_with(store, flight).pointers if flight in (None, p.flight)]
    cracks = store.read(pointers[0], CRACKS) if len(pointers) == 1 else read_inventory(store)
    return cracks, pd.concat([store.read(pointer, COVERAGE) for pointer in pointers])


def _crack_points(cracks: pd.DataFrame) -> Points:
    return Points(
        np.asarray(cracks["crack_id"], object),
        np.asarray(cracks[["lon", "lat"]], float),
        np.asarray(cracks["position_sigma_m"], float),
        np.asarray(cracks["flight"], object),
        {name: np.asarray(cracks[name], float) for name in MEASURES},
    )
