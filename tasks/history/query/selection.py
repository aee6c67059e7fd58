"""Any layer's rows within a box, a stretch of canal and a span of dates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from ....infra.store import Store
from ....infra.store_files import in_threads
from ....schemas.arrays import Array
from ....schemas.errors import InputError
from ....schemas.layers import LAYERS, Layer
from ...geometry.chainage import parse_chainage
from ...geometry.earth import box_shape, overlap
from ...readers.site.line_pieces import known_canal
from ..track.alignments import stored_canals
from ..track.current import read_flights, read_table, to_frame
from ..track.flights import Flown, read_rows
from ..track.lines import boxes_of, shapes_of


@dataclass(frozen=True)
class Selection:
    """Which rows are wanted. None sets no limit."""

    box: Sequence[float] | None = None
    chainage_m: tuple[float, float] | None = None
    canal: str | None = None
    times: tuple[np.datetime64, np.datetime64] | None = None

    @classmethod
    def of(
        cls,
        box: Sequence[float] | None,
        chainage: tuple[float | str, float | str] | None,
        canal: str | None,
        dates: tuple[date | str | None, date | str | None] | None,
    ) -> "Selection":
        """Read the filters as a user gives them."""
        if box is not None:
            box = [float(side) for side in box]
            if len(box) != 4 or not (
                -180 <= box[0] <= box[2] <= 180 and -90 <= box[1] <= box[3] <= 90
            ):
                raise InputError("bbox is west, south, east and north, in degrees.")
        for name, pair in (("chainage", chainage), ("dates", dates)):
            if pair is not None and (isinstance(pair, str) or len(pair) != 2):
                raise InputError(f"{name} is a pair: from and to.")
        ends_m = chainage and sorted(map(_metres, chainage))
        times = dates and (_span(dates[0] or "1900")[0], _span(dates[1] or "2200")[1])
        return cls(box, ends_m and (ends_m[0], ends_m[1]), canal, times)  # pyright: ignore[reportArgumentType]

    def holds_times(self, times: Array) -> Array:
        if self.times is None:
            return np.ones(len(times), bool)
        return (times >= self.times[0]) & (times <= self.times[1])


def _metres(chainage: float | str) -> float:
    try:
        return parse_chainage(chainage) if isinstance(chainage, str) else float(chainage)
    except ValueError as error:
        raise InputError(f"The chainage {chainage!r} {error}.") from None


def _span(day: date | str) -> tuple[np.datetime64, np.datetime64]:
    """Give the first and last moment of a day, or of a whole month or year such as "2026"."""
    try:
        start = np.datetime64(day if isinstance(day, str) else day.isoformat()[:10])
    except ValueError:
        raise InputError(f"{day!r} is not a date. Write it as 2026-05-31.") from None
    return start.astype("M8[us]"), (start + 1).astype("M8[us]") - 1


def read_selected(store: Store, layer: Layer, selection: Selection) -> gpd.GeoDataFrame:
    return to_frame(layer, selected_table(store, layer, selection))


def selected_table(store: Store, layer: Layer, selection: Selection) -> pa.Table:
    """Read the rows that pass a selection, fetching only the files that may hold any."""
    flights = read_flights(store)
    if selection.canal:
        names = sorted(line.name for flown in flights for line in flown.centerlines)
        selection = replace(selection, canal=known_canal(selection.canal, names, store.url))
    if layer in LAYERS:
        near = (f for f in flights if _may_hold(f, selection))
        tables = in_threads(
            lambda flown: read_rows(store, flown.pointer, layer, layer.schema.names), near
        )
        table = pa.concat_tables([layer.schema.empty_table(), *tables])
    else:
        table = read_table(store, layer, box=selection.box)
    if selection.box:
        table = table.filter(overlap(boxes_of(table), np.array(selection.box)))
        table = table.filter(
            shapely.intersects(shapes_of(table["geometry"]), box_shape(selection.box))
        )
    if selection.times:
        table = table.filter(_in_time(layer, table, flights, selection))
    if selection.chainage_m or selection.canal:
        table = table.filter(_on_stretch(table, flights, selection))
    return table


def _may_hold(flown: Flown, selection: Selection) -> bool:
    in_time = flown.is_register or selection.holds_times(np.array([flown.at], "M8[us]"))[0]
    # Footprints reach beyond the area that was inspected.
    near = np.add(flown.area_box, (-0.01, -0.01, 0.01, 0.01))
    return bool(in_time and (not selection.box or overlap(near, np.array(selection.box))))


def _in_time(
    layer: Layer, table: pa.Table, flights: Sequence[Flown], selection: Selection
) -> Array:
    """Mark the rows flown within the dates; in the inventory, those with any sighting then."""
    if "history" in table.column_names:
        history = table["history"].combine_chunks()
        seen = selection.holds_times(history.flatten().field("seen").to_numpy(zero_copy_only=False))
        return np.isin(np.arange(len(table)), history.value_parent_indices().filter(seen))
    if "flight" not in table.column_names:
        raise InputError(f"The rows of {layer.name} have no dates to choose by.")
    times = table["flight"].to_pandas().map({flown.name: flown.at for flown in flights})
    if "registered_at" in table.column_names:
        times = table["registered_at"].to_pandas().fillna(times)
    return selection.holds_times(pd.to_datetime(times).to_numpy())


def _on_stretch(table: pa.Table, flights: Sequence[Flown], selection: Selection) -> Array:
    """Mark the rows that reach into the stretch of canal, or of wall."""
    canals, from_m, to_m = _stretches(table, flights)
    keep = canals == selection.canal if selection.canal else np.ones(len(table), bool)
    if selection.chainage_m:
        low_m, high_m = selection.chainage_m
        # A reach that only ends where the stretch starts is no part of it.
        inside = (to_m > low_m) & (from_m < high_m)
        keep &= inside | ((from_m >= low_m) & (to_m <= high_m))
    return keep


def _stretches(table: pa.Table, flights: Sequence[Flown]) -> tuple[Array, Array, Array]:
    """Give each row's canal and its least and greatest chainage, as stored or else measured."""
    names = table.column_names
    for ends in (("start_m", "end_m"), ("from_m", "to_m")):
        if ends[0] in names:
            return table["canal"].to_numpy(), table[ends[0]].to_numpy(), table[ends[1]].to_numpy()
    canals, ends_m = np.full(len(table), None, object), np.full((2, len(table)), np.nan)
    if "chainage_m" in names:
        canals = table["canal"].to_numpy().copy()
        ends_m[:] = table["chainage_m"].to_pandas().fillna(table["station_m"].to_pandas())
    boxes = boxes_of(table)
    for flown in (flown for flown in reversed(flights) if flown.centerlines):
        rows = np.flatnonzero(pd.isna(canals) & overlap(boxes, np.array(flown.box)))
        corners, row = shapely.get_coordinates(
            shapes_of(table["geometry"].take(rows)), return_index=True
        )
        if len(rows):
            on, places_m = stored_canals(flown).measure(corners)
            by_row = pd.Series(places_m[:, 0]).groupby(row)
            measured_m = np.array([by_row.min(), by_row.max()])
            canals[rows[row]] = on
            ends_m[:, rows] = np.where(np.isnan(ends_m[:, rows]), measured_m, ends_m[:, rows])
    return canals, ends_m[0], ends_m[1]
