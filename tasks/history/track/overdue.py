"""The lining that is still to be flown: after one flight, or over a whole store."""

from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import shapely
from shapely.geometry.base import BaseGeometry

from ....infra.store import Store
from ....schemas.coverage import FLY_AGAIN
from ....schemas.inventory import LINING
from ....schemas.layers import COVERAGE
from ...geometry.earth import box_shape, overlap
from ...geometry.shapes import polygons_only
from .coverage import COVERAGE_COLUMNS, FlightCoverage, read_coverage
from .current import read_flights, read_table
from .flights import Flown, read_rows
from .lines import shapes_of
from .sources import Sources
from .tiled_layer import Box

_FRINGE_M = 2.0  # by which two flights of one site differ at their edges
_DEGREE_M2 = 1e10  # near enough for the width of a fringe
_SAME_SITE = 0.2  # of an earlier flight's lining, flown again


def ground_to_fly(store: Store, since: date | None, box: Box | None) -> tuple[pd.DataFrame, date]:
    """List the places in a box that are a gap, badly seen, or `overdue`: not flown since a date.

    The date is returned too. By default it starts the period that ends with the latest flight.
    """
    latest = max((f.at for f in read_flights(store) if not f.is_register), default=datetime.now())
    since = since or (latest - timedelta(days=Sources.of(store).settings.period_days)).date()
    columns = ["flight", "flown", "status", "patch_id", "face_wkt", "geometry"]
    table = read_table(store, LINING, box=box, columns=columns)
    rows = table.to_pandas().assign(geometry=shapes_of(table["geometry"]))
    old = rows["flown"] < pd.Timestamp(since)
    recent = shapely.STRtree(rows.loc[~old, "geometry"].to_numpy())
    overdue = rows.loc[
        old & rows["patch_id"].isna() & rows["status"].isin(["inspected", "obscured"])
    ]
    shapes = [
        _beyond_fringe(shape, shapely.union_all(recent.geometries[recent.query(shape)]), _DEGREE_M2)
        for shape in overdue["geometry"]
    ]
    overdue = overdue.assign(geometry=np.array(shapes, object), status="overdue")
    unseen = rows.loc[rows["status"].isin(FLY_AGAIN)]
    return pd.concat([unseen, overdue.loc[~shapely.is_empty(overdue["geometry"])]]), since


def lining_missed_m2(store: Store, flight: str) -> float:
    """Measure the lining that earlier surveys of a flight's site know, and its own survey left out.

    An earlier flight is of the same site if this one flew a fifth of its lining again.
    """
    flights, survey_days = read_flights(store), Sources.of(store).settings.survey_days
    own = next(flown for flown in flights if flown.name == flight)
    flights = [f for f in flights if not f.is_register and f.on_wall == own.on_wall]
    flights = [f for f in flights if not own.on_wall or f.alignment == own.alignment]
    coverage, known = _coverage(store, own), []
    for flown in _over(flights, own.box):
        if flown.day < own.day - survey_days:
            earlier = _coverage(store, flown)
            lining = earlier.inspected | earlier.obscured
            known += [lining] if (lining & coverage.area).area > _SAME_SITE * lining.area else []
    if (missed := shapely.union_all(known)).is_empty:
        return 0.0
    near = flights if own.on_wall else _over(flights, missed.bounds)
    survey = (flown for flown in near if abs(flown.day - own.day) <= survey_days)
    flown_area = shapely.union_all([_coverage(store, flown).area for flown in survey])
    unit_m2 = coverage.unit_m2(missed)
    return _beyond_fringe(missed - flown_area, flown_area, unit_m2).area * unit_m2


def _over(flights: list[Flown], box: Box) -> list[Flown]:
    return [flown for flown in flights if overlap(np.array(flown.box), np.array(box))]


def _coverage(store: Store, flown: Flown) -> FlightCoverage:
    rows = read_rows(store, flown.pointer, COVERAGE, COVERAGE_COLUMNS)
    return read_coverage(rows, box_shape(flown.box))


def _beyond_fringe(shape: BaseGeometry, flown: BaseGeometry, unit_m2: float) -> BaseGeometry:
    """Drop the parts of a shape that are only a thin fringe of ground that has been flown since."""
    width = _FRINGE_M / unit_m2**0.5
    core = shape - flown.buffer(width, join_style="mitre")
    return polygons_only(shape & core.buffer(1.01 * width, join_style="mitre"))
