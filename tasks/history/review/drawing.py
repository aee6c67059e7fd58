"""Measures a line that a reviewer drew, as a run would have measured a crack."""

from typing import Any

import numpy as np
import pyarrow as pa
import shapely

from ....infra.store import Store
from ....schemas.errors import InputError
from ....schemas.layers import COVERAGE
from ....schemas.results import Pointer
from ....schemas.verdicts import Entry
from ...geometry.earth import metres_per_degree
from ..track.coverage import COVERAGE_COLUMNS, WallCoverage
from .drawn_chip import drawn_chip

LONGEST_M = 500


def drawn_columns(store: Store, pointer: Pointer, entry: Entry, cracks: pa.Table) -> dict[str, Any]:
    """Place and measure a drawn line. On the ground it is level, at the nearest crack's height."""
    line = np.array(entry.line)
    pieces = store.read_table(pointer, COVERAGE, COVERAGE_COLUMNS)
    if pieces["face_wkt"].null_count < len(pieces):
        line_m, lonlat = line, WallCoverage(pieces).to_lonlat(line)
        station_m, height_m = shapely.LineString(line).centroid.coords[0]
        own = {"station_m": station_m, "face_wkt": shapely.MultiLineString([line]).wkt}
        heights_m = line[:, 1]
    else:
        lonlat, per_degree = line, metres_per_degree(line[0, 1])
        line_m = (line - line[0]) * per_degree
        apart_m = (np.column_stack([cracks["lon"], cracks["lat"]]) - line[0]) * per_degree
        height_m = cracks["height_m"][np.hypot(*apart_m.T).argmin()].as_py() if cracks else None
        own, heights_m = {}, np.full(len(line), height_m or 0.0)
    if (length_m := shapely.LineString(line_m).length) > LONGEST_M:
        raise InputError(f"The drawn crack {entry.crack_id} is over {LONGEST_M} m long.")
    shape = shapely.MultiLineString([np.column_stack([lonlat, heights_m])])
    lon, lat = shape.centroid.coords[0]
    geometry = shapely.to_wkb(shape, flavor="iso")
    own |= drawn_chip(store, pointer, line, entry.field_width_mm or 0.0)
    return own | {
        "geometry": geometry,
        "lon": lon,
        "lat": lat,
        "length_m": length_m,
        "height_m": height_m,
    }
