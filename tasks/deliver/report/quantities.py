"""Quantities for the page, by the same take-off as in the Excel export."""

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from ....schemas.quantities import QuantitySettings
from ...history.assets.kept import Assets
from ..quantities.bill import bill
from ..quantities.take_off import REACH_COLUMNS, take_off
from .rows import PageRows

_MEASURES = [
    *("kind", "width_mm", "length_m", "area_m2"),
    *("hazard", "change", "verdict", "needs_check"),
]


def quantities_by_reach(
    rows: PageRows, reaches: pa.Table, assets: Assets | None, settings: QuantitySettings
) -> pd.DataFrame:
    """Measure each item by reach, asset and class."""
    cracks = _with_shapes(rows.inventory, _MEASURES)
    places = _with_shapes(rows.lining, ["status", "cause", "area_m2"])
    zones = _with_shapes(reaches, REACH_COLUMNS)
    return take_off(cracks, places.loc[rows.places["is_unseen"]], zones, assets, settings)


def bills(rows: PageRows, axes: int, settings: QuantitySettings) -> pd.DataFrame:
    """Sum each item for the whole store, where `axis` is null, and for each canal or wall."""
    cracks, unseen = (
        rows.inventory.select(_MEASURES).to_pandas(),
        rows.places.loc[rows.places["is_unseen"]],
    )
    parts = {None: (cracks, unseen)} | {
        n: (cracks.loc[rows.cracks["axis"] == n], unseen.loc[unseen["axis"] == n])
        for n in range(axes)
    }
    return pd.concat(
        bill(take_off(*own, None, None, settings), settings).assign(axis=np.nan if n is None else n)
        for n, own in parts.items()
    ).reset_index(drop=True)


def _with_shapes(table: pa.Table, columns: list[str]) -> pd.DataFrame:
    shapes = shapely.from_wkb(table["geometry"].to_numpy())
    return table.select(columns).to_pandas().assign(geometry=shapes)
