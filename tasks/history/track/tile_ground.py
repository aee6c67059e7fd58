"""One tile's lining, and its share of each reach."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import shapely
from shapely.geometry.base import BaseGeometry

from ....infra.geoparquet import geometry_columns, with_columns
from ....schemas.arrays import Array
from ....schemas.inventory import ASSET_PARTS, INVENTORY, LINING, REACH_PARTS
from ...geometry.earth import box_shape
from ..assets.kept import Assets
from ..assets.layer import tally
from .alignments import Alignment, Reach, Undivided, choose_alignments
from .coverage import read_coverage
from .lines import shapes_of
from .lining import LiningPlace, Visit, standing_places
from .reaches import area_parts, crack_parts, is_open
from .sightings import FlightRows, Sightings
from .tiles import ELSEWHERE, tile_shape, tile_window

Row = dict[str, Any]
_LONG_AGO = -1e9  # days, so that every flight overrules ground that was only wanted


@dataclass(frozen=True)
class TileGround:
    """A tile, with the flights round it."""

    tile: int
    shape: BaseGeometry
    seen: Sightings
    wide_areas: Sequence[FlightRows]  # flights whose --area reaches beyond their own ground
    walls: Collection[str | None]  # the alignments of those that this tile lists, each whole

    def layers(
        self, cracks: pa.Table, assets: Assets | None, survey_days: float
    ) -> dict[str, pa.Table]:
        """Make the tile's rows of each layer, by name, given the cracks that it lists."""
        visits = self._visits()
        on_ground = [v for v in visits if not v.flown.on_wall and not v.flown.is_register]
        places = standing_places(on_ground, survey_days, self.shape)
        for wall in sorted(map(str, self.walls)):
            own = [v for v in visits if v.flown.on_wall and v.flown.alignment == wall]
            places += standing_places(own, survey_days)
        cracks, reaches = self._placed(cracks, {v.flown.name: v.alignment for v in visits})
        cracks, tallies = _by_asset(cracks, places, assets) if assets else (cracks, [])
        parts = [*crack_parts(cracks, reaches), *area_parts(places)]
        return {
            INVENTORY.name: cracks,
            LINING.name: self._table(LINING.schema, [place.row() for place in places]),
            REACH_PARTS.name: self._table(REACH_PARTS.schema, parts),
            ASSET_PARTS.name: self._table(ASSET_PARTS.schema, tallies),
        }

    def _visits(self) -> list[Visit]:
        """List the flights in the order flown, after the far parts of any wide areas."""
        seen, wanted = self.seen, self.wide_areas
        flights = [rows.flown.model_copy(update={"centerlines": []}) for rows in wanted]
        coverages = [read_coverage(r.coverage, self.shape - box_shape(r.flown.box)) for r in wanted]
        flights, coverages = flights + seen.flights, coverages + seen.coverages
        names = seen.column("flight")
        points: list[Array] = [
            np.r_[shapely.get_coordinates(coverage.area), seen.lonlat[names == flown.name]]
            for flown, coverage in zip(flights, coverages, strict=True)
        ]
        alignments: Sequence[Alignment] = [Undivided()] * len(flights)
        if self.tile != ELSEWHERE:
            alignments = choose_alignments(flights, points)
        days = [_LONG_AGO] * len(wanted) + seen.days.tolist()
        return list(map(Visit, flights, coverages, alignments, days))

    def _placed(
        self, cracks: pa.Table, alignments: dict[str, Alignment]
    ) -> tuple[pa.Table, list[Reach]]:
        """Measure each crack along its flight's alignment, and name its reach."""
        tables, reaches = [INVENTORY.schema.empty_table()], []
        flights = cracks["flight"].to_numpy()
        for alignment in dict.fromkeys(alignments[name] for name in flights):
            names = [name for name, own in alignments.items() if own is alignment]
            rows = cracks.filter(np.isin(flights, names))
            rows = with_columns(rows, alignment.place(rows))
            reaches += (own := alignment.reaches_of(rows))
            columns = {
                "alignment": [alignment.name] * len(rows),
                "reach": [reach.reach for reach in own],
                "asset": [None] * len(rows),
                "tile": [self.tile] * len(rows),
            }
            rows = with_columns(rows, columns).select(INVENTORY.schema.names)
            tables.append(rows.cast(INVENTORY.schema))
        return pa.concat_tables(tables), reaches

    def _table(self, schema: pa.Schema, rows: Sequence[Row]) -> pa.Table:
        shapes = np.array([row.get("geometry") for row in rows], object)
        plain = [row | {"geometry": None, "tile": self.tile} for row in rows]
        return with_columns(pa.Table.from_pylist(plain, schema), geometry_columns(shapes))


def _by_asset(
    cracks: pa.Table, places: Sequence[LiningPlace], assets: Assets
) -> tuple[pa.Table, list[Row]]:
    """Give each crack its asset, and sum the cracks and the ground by asset."""
    lines = shapes_of(cracks["geometry"])
    rows = cracks.select(["length_m", "hazard", "verdict", "change"]).to_pandas()
    rows = rows.assign(geometry=lines, length_m=rows["length_m"].fillna(0))
    inspected, not_lining = (
        shapely.union_all([p.shape for p in places if p.status == s and not p.visit.flown.on_wall])
        for s in ("inspected", "not_lining")
    )
    sums = tally(assets, rows.loc[is_open(rows)], inspected, not_lining)
    return with_columns(cracks, {"asset": assets.of_cracks(lines)}), sums.to_dict("records")


def grounds_of_one_flight(result: FlightRows, crack_tiles: Sequence[int]) -> Iterator[TileGround]:
    """Yield the tiles of a store that held this flight alone."""
    flown = result.flown
    wide = [result] if flown.wide_area else []
    tiles = sorted({*flown.tiles, *crack_tiles, *[ELSEWHERE] * len(wide)})
    for tile in tiles:
        seen = Sightings.within([] if tile == ELSEWHERE else [result], tile_window(tile))
        walls = [flown.alignment] if flown.on_wall and tile == flown.tiles[0] else []
        yield TileGround(tile, tile_shape(tile, tiles), seen, wide, walls)
