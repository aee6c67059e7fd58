"""Cracks and places of the lining as the page reads them, in blocks that it loads one by one."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ....schemas.arrays import Array
from ....schemas.inventory import SET_ASIDE
from ....schemas.palette import HAZARD_COLOURS, UNSEEN_COLOURS
from ...history.track.reaches import is_first_seen
from .axes import axis_numbers
from .columns import plain_columns
from .paths import face_paths, plan_boxes, plan_paths
from .repairs import ORDER_COLUMNS, repair_order

_BLOCK_ROWS, _BLOCK_M, _BLOCK_DEG = 500, 2000, 0.02
_URGENT_ROWS = 500  # of cracks, of patches and of places not inspected, on each canal or wall
_CRACK_COLUMNS = (
    *("inventory_id", "crack_id", "register_id", "asset", "flight", "kind", "lon", "lat"),
    *("hazard", "hazard_rule", "length_m", "width_mm", "max_width_mm", "width_sigma_mm"),
    *("width_resolved", "field_width_mm", "danger_factor", "direction", "offset_m", "bank"),
    *("station_m", "height_m", "position_sigma_m", "confidence", "views", "area_m2"),
    *("width_growth_mm", "length_growth_m", "first_seen", "last_seen", "last_inspected"),
    *("verdict", "reopened", "needs_check"),
)
_PLACE_COLUMNS = (
    *("status", "cause", "patch_id", "area_m2", "flight", "flown"),
    *("lon", "lat", "from_m", "to_m", "bank"),
)


class PageRows:
    """Rows of `inventory` and `lining`. `cracks` and `places` hold what sorts and sums them."""

    def __init__(
        self,
        inventory: pa.Table,
        lining: pa.Table,
        axes: Sequence[str],
        entries: Sequence[dict[str, Any]],
    ) -> None:
        self.inventory, self.lining = inventory, lining.combine_chunks()
        self.cracks, self.places = _cracks(self.inventory), _places(self.lining)
        for frame, table in ((self.cracks, self.inventory), (self.places, self.lining)):
            frame["axis"] = axis_numbers(table, axes)
        self._entries = defaultdict(list)
        for number, entry in enumerate(entries):
            self._entries[entry["inventory_id"]].append((number, entry))

    def encode(self, numbers: Array) -> dict[str, Any]:
        """Give the rows with these numbers, in which the places follow the cracks."""
        cracks = numbers[numbers < len(self.cracks)]
        places = numbers[numbers >= len(self.cracks)] - len(self.cracks)
        table = _taken(self.inventory, cracks)
        past, former = table["history"].to_pylist(), table["former_ids"].to_pylist()
        ids = zip(table["inventory_id"].to_pylist(), former, past, strict=True)
        added = ("rank", "priority", "change", "axis", "along_m")
        return {
            "cracks": _encoded(table, _CRACK_COLUMNS, self.cracks.iloc[cracks], added)
            | {
                "former_ids": former,
                "sightings": [list(map(_sighting, own)) for own in past],
                "log": [self._log(a, *b, *(seen["crack_id"] for seen in c)) for a, b, c in ids],
            },
            "places": _encoded(
                self.lining.take(places),
                _PLACE_COLUMNS,
                self.places.iloc[places],
                ("rank", "number", "axis"),
            ),
        }

    def urgent(self) -> Array:
        """Number the rows to list where there are too many to load, with every opening."""
        cracks = self.cracks.loc[:, ["rank", "axis"]].sort_values("rank")
        cracks, places = cracks.groupby("axis").head(_URGENT_ROWS), self.places.sort_values("rank")
        places = places.loc[places["is_unseen"] | places["is_patch"]]
        early = places.groupby(["axis", "is_patch"]).cumcount() < _URGENT_ROWS
        kept = places.loc[early | (places["cause"] == "opening")]
        return np.r_[cracks.index, kept.index + len(self.cracks)]

    def blocks(self) -> tuple[list[Array], dict[str, list[Any]]]:
        """Group neighbouring rows. Returns each group's numbers, and a table of where they lie."""
        cracks, places = self.cracks, self.places
        axis = np.r_[cracks["axis"], places["axis"]]
        from_m, to_m = (np.r_[cracks["along_m"], places[end]] for end in ("from_m", "to_m"))
        boxes = np.r_[_boxes(self.inventory), _boxes(self.lining)]
        cell = boxes[:, 0] // _BLOCK_DEG * 10**5 + boxes[:, 1] // _BLOCK_DEG
        group = np.where(np.isnan(from_m), cell, from_m // _BLOCK_M)
        order = np.lexsort((np.where(np.isnan(from_m), boxes[:, 0], from_m), group, axis))
        leads = (np.diff(axis[order], prepend=-2) != 0) | (np.diff(group[order], prepend=0) != 0)
        at = np.arange(len(order))
        starts = at[(at - np.maximum.accumulate(at * leads)) % _BLOCK_ROWS == 0]

        def reduced(how: np.ufunc, values: Array) -> Array:
            return how.reduceat(values[order], starts)

        corners = np.c_[reduced(np.fmin, boxes[:, :2]), reduced(np.fmax, boxes[:, 2:])]
        listed, none = cracks["priority"].notna(), np.zeros(len(places), int)
        table = pd.DataFrame(
            {
                "axis": axis[order][starts],
                "rows": np.diff(starts, append=len(order)),
                "from_m": reduced(np.fmin, from_m),
                "to_m": reduced(np.fmax, to_m),
                "unseen": reduced(np.add, np.r_[np.zeros(len(cracks), int), places["is_unseen"]]),
                **{
                    name: reduced(np.add, np.r_[listed & (cracks["hazard"] == name), none])
                    for name in HAZARD_COLOURS
                },
            }
        )
        where = plain_columns(table, table) | {"box": plan_boxes(corners).round(1).tolist()}
        return np.split(order, starts)[1:], where

    def _log(self, *ids: str) -> list[dict[str, Any]]:
        found = sorted(pair for name in set(ids) for pair in self._entries.get(name, ()))
        return list({entry["entry_id"]: entry for _, entry in found}.values())


def _taken(table: pa.Table, rows: Array) -> pa.Table:
    """Take rows from the chunks that hold them. Arrow's own `take` would first join them all."""
    batches, order = table.to_batches(), np.argsort(rows)
    starts = np.cumsum([0, *map(len, batches)])
    shares = np.split(rows[order], np.searchsorted(rows[order], starts[1:-1]))
    parts = [
        batch.take(own - start)
        for batch, own, start in zip(batches, shares, starts, strict=False)
        if len(own)
    ]
    return pa.Table.from_batches(parts, table.schema).take(np.argsort(order))


def _boxes(table: pa.Table) -> Array:
    return np.column_stack(table["bbox"].flatten())


def _cracks(inventory: pa.Table) -> pd.DataFrame:
    cracks = inventory.select(
        [*ORDER_COLUMNS, "last_absent", "station_m", "chainage_m"]
    ).to_pandas()
    rank = np.argsort(repair_order(cracks))
    return cracks.assign(
        rank=rank,
        priority=pd.Series(rank + 1, dtype="Int64").mask(cracks["verdict"].isin(SET_ASIDE)),
        change=cracks["change"].mask(is_first_seen(cracks), "first_seen"),
        along_m=cracks["station_m"].fillna(cracks["chainage_m"]),
    )


def _places(lining: pa.Table) -> pd.DataFrame:
    """Rank places with openings first, then by area. Patches are numbered in that order."""
    places = lining.select([*_PLACE_COLUMNS, "min_width_mm"]).to_pandas()
    is_patch = places["patch_id"].notna()
    order = np.lexsort((-places["area_m2"], places["cause"] != "opening"))
    number = is_patch.iloc[order].cumsum().astype("Int64").reindex(places.index).where(is_patch)
    is_unseen = places["status"].isin(list(UNSEEN_COLOURS)) & ~is_patch
    return places.assign(
        rank=np.argsort(order), is_patch=is_patch, is_unseen=is_unseen, number=number
    )


def _encoded(
    table: pa.Table, columns: Sequence[str], frame: pd.DataFrame, added: Sequence[str]
) -> dict[str, list[Any]]:
    return {
        **plain_columns(table.select(columns).to_pandas(), columns),
        **plain_columns(frame, added),
        "plan": plan_paths(table["geometry"].to_numpy()),
        "face": face_paths(table["face_wkt"].to_numpy()),
    }


def _sighting(seen: dict[str, Any]) -> list[Any]:
    sizes = (seen[name] and round(seen[name], 2) for name in ("length_m", "width_mm"))
    return [seen["flight"], seen["crack_id"], *sizes]
