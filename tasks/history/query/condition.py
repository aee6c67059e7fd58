"""What each survey found in each reach."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely
import xarray as xr

from ....infra.store import Store
from ....schemas.arrays import Array
from ....schemas.inventory import INVENTORY, REACHES
from ....schemas.layers import COVERAGE
from ...geometry.earth import box_around, box_shape, overlap, padded
from ...geometry.overlay import area_m2
from ..track.coverage import COVERAGE_COLUMNS, read_coverage
from ..track.current import read_flights, read_table
from ..track.flights import Flown, read_rows
from ..track.lines import boxes_of, shapes_of
from ..track.sources import Sources
from ..track.tiles import MARGIN_M
from .selection import Selection, selected_table

_KEYS = ["alignment", "canal", "reach", "bank"]
_VARIABLES = {  # each with its unit and its meaning
    "cracks": ("1", "Cracks that the survey saw, other than rejected ones"),
    "new": ("1", "Those that no earlier survey had seen"),
    "grown": ("1", "Those that had grown"),
    "crack_length_m": ("m", "Their length"),
    "max_width_mm": ("mm", "The mean width of the widest"),
    "inspected_m2": ("m2", "Lining that the survey inspected"),
    "share_inspected": ("1", "inspected_m2 over the lining that any survey knows"),
}


def condition_by_survey(store: Store, selection: Selection) -> xr.Dataset:
    """Count each survey's cracks and inspected lining by reach. What it did not see is NaN."""
    table = selected_table(store, REACHES, replace(selection, times=None))
    reaches = table.drop_columns("bbox").to_pandas().assign(geometry=shapes_of(table["geometry"]))
    box = padded(np.nan_to_num(box_around(boxes_of(table))), MARGIN_M)
    flights = [
        f for f in read_flights(store) if not f.is_register and overlap(np.array(f.box), box)
    ]
    seen = _sightings(store, reaches, box)
    seen = seen.loc[selection.holds_times(seen["seen"].to_numpy())]
    ground = _inspected(store, reaches, flights, selection)

    times = np.r_[seen["seen"].to_numpy("M8[us]"), ground["seen"].to_numpy("M8[us]")]
    surveys = _survey_starts(times, Sources.of(store).settings.survey_days)
    seen, ground = (
        rows.assign(survey=np.searchsorted(surveys, rows["seen"].to_numpy("M8[us]"), "right") - 1)
        for rows in (seen, ground)
    )
    values = {name: np.full((len(reaches), len(surveys)), np.nan) for name in _VARIABLES}
    for (reach, survey), parts in ground.groupby(["row", "survey"])["shape"]:  # pyright: ignore[reportGeneralTypeIssues]
        whole, on_wall = shapely.union_all(parts), _is_wall(reaches.iloc[reach])
        values["inspected_m2"][reach, survey] = (
            whole.area if on_wall else area_m2(np.array([whole]))[0]
        )
    lining_m2 = reaches["area_m2"].where(reaches["area_m2"] > 0).to_numpy()[:, None]
    values["share_inspected"] = np.minimum(values["inspected_m2"] / lining_m2, 1)
    for name, column in _totals(seen).items():
        if name != "max_width_mm":
            values[str(name)][values["inspected_m2"] > 0] = 0
        values[str(name)][tuple(column.index.get_level_values(n) for n in (0, 1))] = column

    coordinates = {name: ("reach", reaches[name].to_numpy()) for name in ("start_m", "end_m")}
    texts = reaches[_KEYS].fillna("").astype(str)
    coordinates |= {n: ("reach", texts[n].to_numpy(str)) for n in ("alignment", "canal", "bank")}
    labels = (texts["canal"] + " " + texts["reach"] + " " + texts["bank"]).str.strip()
    labels = labels.mask(labels.duplicated(keep=False), texts["alignment"] + " " + labels)
    return xr.Dataset(
        {
            name: (("reach", "survey"), values[name], {"units": unit, "long_name": meaning})
            for name, (unit, meaning) in _VARIABLES.items()
        },
        coordinates | {"reach": labels.to_numpy(str), "survey": surveys},
    )


def _survey_starts(times: Array, survey_days: float) -> Array:
    starts = []
    for time in np.unique(times):
        if not starts or (time - starts[-1]) / np.timedelta64(1, "D") > survey_days:
            starts.append(time)
    return np.array(starts, "M8[us]")


def _sightings(store: Store, reaches: pd.DataFrame, box: Array) -> pd.DataFrame:
    """List every sighting in the reaches, with the `row` of its reach and its `crack`."""
    cracks = read_table(store, INVENTORY, box=box.tolist(), columns=[*_KEYS, "verdict", "history"])
    history = cracks["history"].combine_chunks()
    crack = history.value_parent_indices().to_numpy()
    cracks = cracks.drop_columns("history").to_pandas()
    # On the grid, a crack's bank is no part of its reach's name.
    cracks.loc[cracks["alignment"] == "grid", ["canal", "bank"]] = None
    cracks.loc[cracks["canal"].isna(), "bank"] = None
    rows = cracks.merge(reaches.filter(_KEYS).reset_index(names="row"), "left", _KEYS)["row"]
    rows = rows.mask(cracks["verdict"] == "rejected").to_numpy()
    seen = pa.Table.from_struct_array(history.flatten()).to_pandas()
    return seen.assign(crack=crack, row=rows[crack]).dropna(subset="row").astype({"row": int})


def _totals(seen: pd.DataFrame) -> pd.DataFrame:
    """Sum sightings by reach and survey. A crack counts once, as the flight that saw most of it."""
    views = seen.groupby(["row", "survey", "crack", "flight", "seen"], as_index=False).agg(
        length_m=("length_m", "sum"), width_mm=("width_mm", "max"), change=("change", "first")
    )
    views = views.sort_values("length_m").drop_duplicates(["survey", "crack"], keep="last")
    views = views.assign(new=views["change"] == "new", grown=views["change"] == "grown")
    return views.groupby(["row", "survey"]).agg(
        cracks=("crack", "size"),
        new=("new", "sum"),
        grown=("grown", "sum"),
        crack_length_m=("length_m", "sum"),
        max_width_mm=("width_mm", "max"),
    )


def _inspected(
    store: Store, reaches: pd.DataFrame, flights: list[Flown], selection: Selection
) -> pd.DataFrame:
    """List what each flight inspected of each reach that it flew over."""
    walls = np.array([_is_wall(reach) for _, reach in reaches.iterrows()], bool)
    shapes = reaches["geometry"].to_numpy().copy()
    shapes[walls] = [
        shapely.box(start_m, -1e5, end_m, 1e5)
        for start_m, end_m in reaches.loc[walls, ["start_m", "end_m"]].to_numpy()
    ]
    tree, rows = shapely.STRtree(shapes), []
    for flown in flights:
        if selection.holds_times(np.array([flown.at], "M8[us]"))[0]:
            pieces = read_rows(store, flown.pointer, COVERAGE, COVERAGE_COLUMNS)
            coverage = read_coverage(pieces, box_shape(flown.box))
            own = (reaches["alignment"] == flown.alignment).to_numpy() if flown.on_wall else ~walls
            near = [n for n in tree.query(coverage.area, "intersects") if own[n]]
            parts = shapely.intersection(shapely.make_valid(shapes[near]), coverage.inspected)
            rows += [(n, flown.at, part) for n, part in zip(near, parts, strict=True)]
    return pd.DataFrame(rows, columns=["row", "seen", "shape"])


def _is_wall(reach: pd.Series) -> bool:
    return bool(pd.isna(reach["bank"]) and pd.notna(reach["start_m"]))
