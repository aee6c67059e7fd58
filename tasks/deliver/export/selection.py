"""Which rows are exported, and under which columns."""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from ....schemas.errors import InputError
from ....schemas.reporting import ExportSettings
from ...history.assets.kept import Assets
from ...readers.site.line_pieces import known_canal
from ..quantities.take_off import REACH_COLUMNS, take_off
from .contents import StoreContents

Tables = dict[str, gpd.GeoDataFrame]  # by the names below; assets only if the store has some
GEOMETRY_TYPES = {
    "cracks": "MultiLineString Z",
    "unseen": "MultiPolygon",
    "reaches": "MultiPolygon",
    "patches": "MultiPolygon",
    "assets": "MultiPolygon",
}

# What a crew reads comes first. The rest follow in the inventory's order.
_LEADING = (
    *("priority", "hazard", "needs_check", "canal", "chainage", "bank", "offset_m", "asset"),
    *("length_m", "width_mm", "max_width_mm", "danger_factor", "kind", "area_m2", "direction"),
    *("change", "verdict", "verdict_note", "inventory_id", "register_id", "lon", "lat"),
)
_LEFT_OUT = ("history", "bbox", "face_wkt", "tile")  # lists, second shapes and bookkeeping


@dataclass(frozen=True)
class ExportTables:
    tables: Tables
    closed: int
    notes: list[str]
    all_reaches: gpd.GeoDataFrame


def select(contents: StoreContents, settings: ExportSettings) -> ExportTables:
    """Keep the rows that the settings ask for. Places that touch a stretch are kept whole."""
    tables, notes = (
        {name: getattr(contents, name) for name in GEOMETRY_TYPES if name != "assets"},
        [],
    )
    if settings.canal:
        names = (*contents.reaches["canal"].dropna(), *contents.cracks["canal"].dropna())
        canal = known_canal(settings.canal, names, "This store")
        tables = {name: table.loc[table["canal"] == canal] for name, table in tables.items()}
    if settings.hazards:
        tables["cracks"] = tables["cracks"].loc[tables["cracks"]["hazard"].isin(settings.hazards)]
    if settings.from_m is not None or settings.to_m is not None:
        tables, notes = _within_stretch(tables, settings.from_m, settings.to_m)
    if (assets := contents.asset_rows) is not None:
        if len(tables["reaches"]) < len(contents.reaches):
            tree = shapely.STRtree(np.asarray(assets.geometry))
            assets = assets.iloc[np.unique(tree.query(tables["reaches"].geometry, "intersects")[1])]
        tables["assets"] = assets
    cracks = tables["cracks"]
    kept = cracks if settings.include_closed else cracks.loc[cracks["priority"].notna()]
    tables["cracks"] = _flat(kept)
    tables["reaches"] = gpd.GeoDataFrame(tables["reaches"].sort_values(REACH_COLUMNS))
    tables = {
        n: gpd.GeoDataFrame(t.drop(columns=[*_LEFT_OUT], errors="ignore"))
        for n, t in tables.items()
    }
    return ExportTables(tables, len(cracks) - len(kept), notes, contents.reaches)


def quantities_of(
    chosen: ExportTables, assets: Assets | None, settings: ExportSettings
) -> pd.DataFrame:
    """Take off the chosen cracks whole, and unseen ground only within the chosen reaches."""
    cracks, unseen, reaches = (chosen.tables[name] for name in ("cracks", "unseen", "reaches"))
    every = pd.concat([reaches, chosen.all_reaches.drop(reaches.index)])
    rows = take_off(cracks, unseen, every, assets, settings.quantities)
    return rows.loc[~(rows["unseen"] & (rows["reach_row"] >= len(reaches)))]


def _within_stretch(
    tables: Tables, from_m: float | None, to_m: float | None
) -> tuple[Tables, list[str]]:
    cracks, reaches, notes = tables["cracks"], tables["reaches"], []
    if not any(reaches["start_m"].notna()):
        raise InputError(
            "These cracks have no chainage to filter by. Run their flights with --centerline."
        )
    from_m, to_m = -np.inf if from_m is None else from_m, np.inf if to_m is None else to_m
    along_m = cracks["station_m"].fillna(cracks["chainage_m"])
    if unplaced := np.count_nonzero(along_m.isna()):
        notes.append(f"Cracks left out for having no chainage: {unplaced}.")
    reaches = reaches.loc[(reaches["end_m"] > from_m) & (reaches["start_m"] < to_m)]
    if (canals := reaches["canal"].nunique()) > 1:
        notes.append(f"{canals} canals have this stretch. For one of them, give --canal.")
    # Unseen ground with no chainage stays: it may lie in the stretch.
    places = {
        name: tables[name].loc[~((tables[name]["to_m"] < from_m) | (tables[name]["from_m"] > to_m))]
        for name in ("unseen", "patches")
    }
    return tables | places | {
        "cracks": cracks.loc[along_m.between(from_m, to_m)],
        "reaches": reaches,
    }, notes


def _flat(cracks: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """Order the columns, and turn lists into what a table can hold."""
    flat = cracks.assign(
        former_ids=cracks["former_ids"].map(" ".join).astype("string"),
        sightings=cracks["history"].map(len).astype(int),
        width_resolved=cracks["width_resolved"].astype("boolean"),
        needs_check=cracks["needs_check"].astype("boolean"),
    )
    return gpd.GeoDataFrame(flat[[*_LEADING, *flat.columns.drop([*_LEADING])]])
