"""Works out the tiles whose flights or verdicts have changed.

Each tile is tracked on its own, from all that was seen within 150 m of it. A crack on a border is
listed by the first tile that holds a sighting of it, and later tiles leave those sightings out. So
a tile's rows are the same whether the store is tracked from nothing or a flight at a time.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby

import numpy as np
import pandas as pd
import pyarrow as pa

from ....infra.geoparquet import with_columns
from ....infra.store import Store
from ....infra.store_files import in_threads
from ....schemas.arrays import Array
from ....schemas.inventory import ASSET_PARTS, INVENTORY, LINING, REACH_PARTS
from ...geometry.earth import box_around, overlap, padded
from ..assets.kept import kept_assets
from ..verdicts.log import read_log
from ..verdicts.reviews import drawn_cracks, reviews
from .alignments import with_shared_walls
from .change import Changes
from .entries import join_entries
from .flights import Flown, describe_flights
from .id_files import IdFiles, StoredIds
from .ids import name_cracks
from .links import Links, link_sightings
from .rows import inventory_rows
from .sightings import FlightRows, Sightings
from .sources import Sources
from .standing import standing_verdicts
from .tile_ground import TileGround
from .tiled_layer import Stamp, TiledLayer
from .tiles import ELSEWHERE, MARGIN_M, TileLayout, tile_shape, tile_window, tiles_at, tiles_over

TILED = {  # by folder
    **{layer.name: layer for layer in (INVENTORY, LINING)},
    **{f"index/{layer.name}": layer for layer in (REACH_PARTS, ASSET_PARTS)},
}
_LEAST_MARGIN_M = 20.0  # round a long crack


class Update:
    """The store's tiled layers and ids as they should be, in memory. It writes nothing."""

    def __init__(self, store: Store, sources: Sources, afresh: bool = False) -> None:
        self._store, self._sources = store, sources
        self.described = describe_flights(store, sources.pointers, afresh)
        self._flights = with_shared_walls(self.described)
        self._boxes = np.reshape([flown.box for flown in self._flights], (-1, 4))
        self.assets = kept_assets(store)
        self._read: dict[str, FlightRows] = {}
        self._walls: dict[int, set[str | None]] = defaultdict(set)  # by the tile that lists them
        for flown in _firsts(self._flights, [f.on_wall and f.alignment for f in self._flights]):
            self._walls[flown.tiles[0]].add(flown.alignment)
        self._wide = _firsts(self._flights, [flown.wide_area for flown in self._flights])

        log = read_log(store, sources.verdict_files)
        self._reviews, self._drawn = reviews(log), drawn_cracks(log)
        self._entries = log["entry_id"].to_numpy()
        self._entry_boxes = np.column_stack([log["lon"], log["lat"]] * 2)
        drawn_at = np.column_stack([self._drawn["lon"], self._drawn["lat"]])
        self._tiles = {tile for flown in self._flights for tile in flown.tiles}
        self._tiles |= {*tiles_at(drawn_at).tolist(), *[ELSEWHERE] * bool(self._wide)}

        layout = TileLayout(sum(flown.sightings for flown in self._flights))
        self.ids = IdFiles(store, layout)
        self.layers = {
            layer.name: TiledLayer(store, layer, folder, layout, afresh)
            for folder, layer in TILED.items()
        }
        self.counts = Counter[str]()  # of cracks, by change
        self._taken: dict[int, list[str]] = defaultdict(list)  # sightings listed by earlier tiles
        stored = {tile for layer in self.layers.values() for tile in layer.tiles()}
        for block, tiles in groupby(sorted(self._tiles | stored), layout.block):
            self._update_block(block, list(tiles))

    def _update_block(self, block: int | None, tiles: list[int]) -> None:
        changed: dict[int, tuple[dict[str, pa.Table], Stamp] | None] = {}
        for tile in tiles:
            if tile not in self._tiles:
                changed[tile] = None
                continue
            if (stamp := self._current_stamp(tile)) is None:
                changed[tile] = _, stamp = self._work_out(tile)
            self.counts.update(stamp["changes"])
            for other, key in stamp["taken"]:
                self._taken[other].append(key)
        if changed:
            self.ids.ensure(block)
            for name, layer in self.layers.items():
                layer.replace(
                    block, {t: new and (new[0][name], new[1]) for t, new in changed.items()}
                )

    def _current_stamp(self, tile: int) -> Stamp | None:
        stamp, *others = (layer.stamp(tile) for layer in self.layers.values())
        if stamp and all(other == stamp for other in others):
            return (
                stamp if stamp["digest"] == self._digest(tile, np.array(stamp["window"])) else None
            )
        return None

    def _digest(self, tile: int, window: Array) -> str:
        """Digest all that a tile's rows depend on."""
        wide = [(flown.name, flown.run_id) for flown in self._wide_areas(window)]
        if tile == ELSEWHERE:
            return self._sources.digest_with(wide, sorted(self._tiles))
        flights = [
            (flown.name, flown.run_id, flown.alignment, len(flown.centerlines))
            for flown in self._flights_for(tile, window)
        ]
        placeless = np.isnan(self._entry_boxes[:, 0])
        entries = self._entries[overlap(self._entry_boxes, window) | placeless].tolist()
        walls = sorted(map(str, self._walls[tile]))
        return self._sources.digest_with(
            flights, wide, walls, entries, self._taken_in(window, tile)
        )

    def _work_out(self, tile: int) -> tuple[dict[str, pa.Table], Stamp]:
        """Make a tile's rows of each layer, and its stamp."""
        survey_days = self._sources.settings.survey_days
        if tile == ELSEWHERE:
            window = tile_window(tile)
            seen, cracks, taken = Sightings.within([], window), INVENTORY.schema.empty_table(), []
        else:
            window, seen, links, free = self._link(tile)
            cracks, taken = self._cracks(tile, window, seen.take(free), links.take(free))
        wide = [FlightRows.read(self._store, f, self._drawn) for f in self._wide_areas(window)]
        ground = TileGround(tile, tile_shape(tile, self._tiles), seen, wide, self._walls[tile])
        return ground.layers(cracks, self.assets, survey_days), {
            "digest": self._digest(tile, window),
            "window": window.tolist(),
            "taken": taken,
            "changes": dict(Counter(cracks["change"].to_pylist())),
        }

    def _link(self, tile: int) -> tuple[Array, Sightings, Links, Array]:
        """Link the sightings in a window round a tile, widened to hold its longest cracks whole.

        Also returns the sightings that no earlier tile has listed.
        """
        window = tile_window(tile)
        while True:
            seen = Sightings.within(self._rows_of(self._flights_for(tile, window)), window)
            links = join_entries(seen, link_sightings(seen, self._sources.settings.survey_days))
            tiles = tiles_at(seen.lonlat)
            free = (tiles >= tile) & ~seen.keys.to_pandas().isin(self._taken_in(window, tile))
            own = np.isin(links.track, links.track[free & (tiles == tile)])
            needed = padded(box_around(seen.boxes[own & free]), _LEAST_MARGIN_M)
            if (box_around(np.array([window, needed])) == window).all():
                return window, seen, links, np.flatnonzero(free)
            window = box_around(np.array([window, padded(needed, MARGIN_M)]))

    def _cracks(
        self, tile: int, window: Array, seen: Sightings, links: Links
    ) -> tuple[pa.Table, list[list]]:
        """Name and list a tile's cracks. Also returns the sightings that it takes from others."""
        survey_days = self._sources.settings.survey_days
        changes, tiles = Changes(seen, links, survey_days), tiles_at(seen.lonlat)
        own = np.isin(np.arange(changes.count), changes.track[tiles == tile])

        # Later tiles' cracks are named too, so that none of their ids is given away here.
        known = self.ids.within(window)
        holders = known["tile"].to_numpy()
        held_earlier = (holders < tile) & np.isin(holders, list(self._tiles))
        stored = StoredIds.from_table(known.filter(~held_earlier))
        names, named = name_cracks(seen, changes, stored)
        held = np.r_[own, False][names.holders.to_numpy()]
        released = np.flatnonzero(~held[: len(stored.ids)] & (stored.tiles == tile))
        kept = with_columns(named.to_table().filter(held), {"tile": np.full(held.sum(), tile)})
        freed = {"tile": pa.nulls(len(released), pa.int64()), "listed": named.listed[released]}
        freed = with_columns(stored.to_table().take(released), freed)
        self.ids.update(pa.concat_tables([t.cast(known.schema) for t in (kept, freed)]), window)

        verdicts = standing_verdicts(self._reviews, seen, changes, names, survey_days)
        hazards = {name: rows.hazard for name, rows in self._read.items()}
        rows = inventory_rows(seen, changes, names, verdicts, hazards).filter(own)
        taken = own[changes.track] & (tiles != tile)
        pairs = zip(tiles[taken].tolist(), seen.keys.filter(taken).to_pylist(), strict=True)
        return rows, [list(pair) for pair in pairs]

    def _flights_for(self, tile: int, window: Array) -> list[Flown]:
        near = np.flatnonzero(overlap(self._boxes, window))
        if walls := self._walls[tile]:
            whole = [n for n, f in enumerate(self._flights) if f.on_wall and f.alignment in walls]
            near = np.union1d(near, whole)
        return [self._flights[n] for n in near]

    def _wide_areas(self, window: Array) -> list[Flown]:
        return [flown for flown in self._wide if overlap(np.array(flown.area_box), window)]

    def _taken_in(self, window: Array, tile: int) -> list[str]:
        later = [other for other in tiles_over(window[None]).tolist() if other >= tile]
        return [key for other in later for key in self._taken.get(other, ())]

    def _rows_of(self, flights: Sequence[Flown]) -> list[FlightRows]:
        """Read flights, and keep them for the next tile, which mostly needs the same ones."""
        before = {f.name: self._read[f.name] for f in flights if f.name in self._read}
        self._read = before

        def read(flown: Flown) -> FlightRows:
            return before.get(flown.name) or FlightRows.read(self._store, flown, self._drawn)

        self._read = {rows.flown.name: rows for rows in in_threads(read, flights)}
        return list(self._read.values())


def _firsts(flights: Sequence[Flown], keys: Sequence[object]) -> list[Flown]:
    """Pick the first flight that has each key. An empty key is none."""
    repeated = pd.Series(keys, dtype=object).duplicated()
    return [f for f, key, again in zip(flights, keys, repeated, strict=True) if key and not again]
