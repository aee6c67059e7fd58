"""Each 100 m of bank or wall: its cracks, and how much of it was inspected.

A tile gives parts of reaches, whose figures add up. `join_parts` sums them.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely
from shapely.geometry.base import BaseGeometry

from ....infra.geoparquet import geometry_columns, with_columns
from ....schemas.coverage import MIN_WIDTH_HOLDS
from ....schemas.hazard import Hazard
from ....schemas.inventory import REACHES, SET_ASIDE
from ...geometry.shapes import polygons_only
from .alignments import Alignment, Reach
from .groups import leaders, weighted_quantiles
from .lines import shapes_of
from .lining import LiningPlace

Row = dict[str, Any]
_HAZARDS: tuple[str, ...] = get_args(Hazard)
_AREAS = ("area_m2", "inspected_m2", "obscured_m2", "not_lining_m2")
_COUNTS = ("cracks", *_HAZARDS, "new", "first_seen", "grown", "not_found", "needs_check")
_LEAST_M2 = 0.05  # a flight that ends on a reach's border leaves a hair beyond it
_OUTLINE_DEG = 2e-7  # 2 cm


def awaits_check(cracks: pd.DataFrame) -> pd.Series:
    """Say whether each crack is marked `needs_check`, and no reviewer has confirmed it."""
    return pd.Series(cracks["needs_check"].isin([True]) & ~cracks["verdict"].isin(["confirmed"]))


def is_first_seen(cracks: pd.DataFrame) -> pd.Series:
    """Say whether each crack is new only to us, since no earlier survey inspected its place."""
    return pd.Series((cracks["change"] == "new") & cracks["last_absent"].isna())


def is_open(cracks: pd.DataFrame) -> pd.Series:
    """Say whether each crack is still to be repaired, as far as anyone knows."""
    return pd.Series(~cracks["verdict"].isin(SET_ASIDE) & (cracks["change"] != "not_found"))


def crack_parts(table: pa.Table, reaches: Sequence[Reach]) -> Iterator[Row]:
    """Count some rows of the inventory by their reaches."""
    names = ["flight", "run_id", "last_seen", "length_m", "hazard", "change", "last_absent"]
    cracks = table.select([*names, "verdict", "needs_check"]).to_pandas()
    found = is_open(cracks)
    counted = {
        "cracks": found,
        **{name: found & (cracks["hazard"] == name) for name in _HAZARDS},
        **{name: found & (cracks["change"] == name) for name in ("new", "grown")},
        "first_seen": found & is_first_seen(cracks),
        "not_found": (cracks["change"] == "not_found") & ~cracks["verdict"].isin(SET_ASIDE),
        "needs_check": found & awaits_check(cracks),
        "crack_length_m": found * cracks["length_m"].fillna(0),
    }
    numbers = {reach: n for n, reach in enumerate(dict.fromkeys(reaches))}
    group = np.array([numbers[reach] for reach in reaches], int)
    totals = pd.DataFrame(pd.DataFrame(counted).groupby(group).sum()).to_dict("records")
    latest = cracks.iloc[leaders(group, cracks["last_seen"].to_numpy())]
    for reach, row, last in zip(numbers, totals, latest.to_dict("records"), strict=True):
        named = {
            "flight": last["flight"],
            "run_id": last["run_id"],
            "last_flown": last["last_seen"],
        }
        yield reach._asdict() | named | row


def area_parts(places: Sequence[LiningPlace]) -> Iterator[Row]:
    """Measure some places by their reaches, and outline each reach."""
    by_alignment: dict[Alignment, list[LiningPlace]] = defaultdict(list)
    for place in places:
        if not place.patch_id:
            by_alignment[place.visit.alignment].append(place)
    for alignment, own in by_alignment.items():
        shapes = np.array([place.shape for place in own])
        tree, coverage = shapely.STRtree(shapes), own[0].visit.coverage
        for reach, cell in alignment.cut(polygons_only(shapely.union_all(shapes))).items():
            if not cell.area:
                continue
            outline = shapely.simplify(coverage.on_map(polygons_only(cell)), _OUTLINE_DEG)
            yield reach._asdict() | {"geometry": outline}
            near = np.sort(tree.query(cell))
            for n, part in zip(near, shapely.intersection(shapes[near], cell), strict=True):
                if part.area:
                    yield from (reach._asdict() | row for row in _areas(own[n], part))


def _areas(place: LiningPlace, part: BaseGeometry) -> Iterator[Row]:
    flown, coverage = place.visit.flown, place.visit.coverage
    named = {"flight": flown.name, "run_id": flown.run_id, "last_flown": flown.at}
    area_m2 = part.area * coverage.unit_m2(part)
    columns = {"inspected": _AREAS[:2], "obscured": _AREAS[::2], "not_lining": _AREAS[3:]}
    yield named | dict.fromkeys(columns.get(place.status, _AREAS[:1]), area_m2)
    if place.is_inspected:
        widths_mm, areas_m2 = coverage.limits_within(part).T
        widths_mm, group = np.unique(widths_mm, return_inverse=True)
        for width_mm, limit_m2 in zip(widths_mm, np.bincount(group, areas_m2), strict=True):
            yield named | {"min_width_mm": width_mm, "limit_m2": limit_m2}


def join_parts(table: pa.Table, period_days: float) -> pa.Table:
    """Sum parts into reaches. An inspection counts for `period_days` before its reach's last."""
    parts = table.drop_columns(["geometry", "bbox"]).to_pandas()
    keys = ["alignment", "canal", "start_m", "reach", "bank"]
    group = parts.groupby(keys, dropna=False).ngroup().to_numpy()
    flown_m2 = parts["area_m2"].fillna(parts["not_lining_m2"]).fillna(0).to_numpy()
    flown = parts["last_flown"].to_numpy()
    ranks = flown_m2 > _LEAST_M2, ~np.isnat(flown), flown.view(int), parts["flight"].rank()
    latest = leaders(group, *ranks)
    recent = flown >= flown[latest][group] - np.timedelta64(timedelta(days=period_days))
    parts.loc[~recent, ["inspected_m2", "limit_m2"]] = 0
    totals = parts.groupby(group)[[*_AREAS, *_COUNTS, "crack_length_m"]].sum()
    columns = {str(name): totals[name].to_numpy() for name in totals}

    lined = columns["area_m2"] >= _LEAST_M2
    columns |= {name: columns[name] * lined for name in _AREAS[:3]}
    share = columns["inspected_m2"] / np.where(lined, columns["area_m2"], np.nan)
    columns["share_inspected"] = np.minimum(share, 1).round(4)
    worst = [columns[name] > 0 for name in _HAZARDS[::-1]]
    columns["worst_hazard"] = np.array([*_HAZARDS[::-1], None])[np.select(worst, range(4), 4)]
    stated = np.flatnonzero(parts["limit_m2"] > 0)
    widths_mm, areas_m2 = (parts[name].to_numpy()[stated] for name in ("min_width_mm", "limit_m2"))
    chosen = weighted_quantiles(group[stated], widths_mm, areas_m2, MIN_WIDTH_HOLDS)
    columns["min_width_mm"] = np.full(len(latest), np.nan)
    columns["min_width_mm"][group[stated][chosen]] = widths_mm[chosen]

    reaches = with_columns(table.take(latest), columns | _outlines(table, group, len(latest)))
    listed = lined | (columns["not_lining_m2"] >= _LEAST_M2)
    listed |= columns["cracks"] + columns["not_found"] > 0
    return reaches.filter(listed).select(REACHES.schema.names).cast(REACHES.schema)


def _outlines(table: pa.Table, group: np.ndarray, count: int) -> dict[str, pa.Array]:
    drawn = np.flatnonzero(table["geometry"].is_valid())
    outlines = np.full(count, None, object)
    for n, shape in zip(group[drawn], shapes_of(table["geometry"].take(drawn)), strict=True):
        both = [outlines[n], shape]
        outlines[n] = (
            shape
            if both[0] is None
            else shapely.union_all(shapely.make_valid(both, method="structure"))
        )
    parts, owners = shapely.get_parts(shapely.orient_polygons(outlines), return_index=True)
    # A hair of a reach on a tile's border may have collapsed to a line.
    solid, outlines = shapely.get_dimensions(parts) == 2, np.full(count, None, object)
    if solid.any():
        shapely.multipolygons(parts[solid], indices=owners[solid], out=outlines)
    return geometry_columns(outlines)
