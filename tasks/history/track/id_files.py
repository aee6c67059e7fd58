"""Every id ever stored, with what recognises its crack."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ....infra import storage
from ....infra.backup import copy_sizes, copy_urls, write_copies
from ....infra.geoparquet import encode_plain, read_columns, sound_table, with_columns
from ....infra.store import Store
from ....schemas.arrays import Array
from ....schemas.inventory import INVENTORY
from ....schemas.results import Damaged
from ...geometry.earth import ground_lonlat, overlap
from ..verdicts.log import log_files
from .groups import as_lists, starts_of
from .lines import LINE_COLUMNS, Lines, cut_into_chords
from .tiled_layer import layer_paths
from .tiles import TileLayout, block_of_file, tiles_at, tiles_over

_CHORD_STEP_M = 1 / 512  # exact in binary, so the file packs well
_SCHEMA = pa.schema(
    [
        ("inventory_id", pa.string()),
        ("born", pa.int64()),  # rises with each id that is given on the same ground
        ("tile", pa.int64()),  # whose rows show it; null if none does
        ("listed", pa.bool_()),  # whether it last named a row, rather than being a former id
        ("flight", pa.string()),  # that last showed it
        ("sightings", pa.list_(pa.string())),  # the keys of those that have gone by it
        *((name, pa.float64()) for name in ("x", "y", "z", "length_m", "sigma_m")),
        ("chords_m", pa.large_list(pa.float32())),
    ]
)


@dataclass(frozen=True)
class StoredIds:
    """Some ids, oldest first. The fields are the columns of their file."""

    ids: Array
    born: Array
    tiles: Array  # NaN for none
    listed: Array
    flights: Array
    sightings: pa.Array
    lines: Lines

    @classmethod
    def from_table(cls, table: pa.Table) -> "StoredIds":
        chords = table["chords_m"].combine_chunks()
        lines = Lines(
            _centres_m(table),
            table["length_m"].to_numpy(),
            table["sigma_m"].to_numpy(),
            chords.value_lengths().to_numpy() // 6,
            chords.flatten().to_numpy().reshape(-1, 6),
        )
        ids, born, tiles, listed, flights = (table[name].to_numpy() for name in _SCHEMA.names[:5])
        return cls(ids, born, tiles, listed, flights, table["sightings"].combine_chunks(), lines)

    def to_table(self) -> pa.Table:
        lines = self.lines
        chords_m = np.round(lines.chords_m.ravel() / _CHORD_STEP_M) * _CHORD_STEP_M
        values = (
            *(self.ids, self.born, self.tiles, self.listed, self.flights, self.sightings),
            *(*lines.centres_m.T, lines.length_m, lines.sigma_m),
            pa.LargeListArray.from_arrays(6 * starts_of(lines.counts), chords_m),
        )
        columns = dict(zip(_SCHEMA.names, values, strict=True))
        return with_columns(pa.table({}), columns).cast(_SCHEMA)


def ids_path(block: int | None) -> str:
    return "track/ids.parquet" if block is None else f"track/ids/{block}.parquet"


def id_blocks(store: Store) -> list[int | None]:
    """List the blocks that have a file of ids, or whose inventory shows that they had one."""
    kept = [block_of_file(p) for p in copy_sizes(store, "track") if p == ids_path(block_of_file(p))]
    shown = [block_of_file(path) for path in layer_paths(store, INVENTORY.name)]
    if kept and (None in kept or None in shown):  # the one file may be about to be split or joined
        return kept
    return list(dict.fromkeys(kept + shown))


def stored_ids(store: Store) -> set[str]:
    """List every id ever stored, whether or not a crack has it now."""
    tables = (_read(store, block)[0] for block in _checked_blocks(store))
    return {name for table in tables for name in table["inventory_id"].to_pylist()}


class IdFiles:
    """A store's ids, read as they are needed. Each stays in the file where it was first put."""

    def __init__(self, store: Store, layout: TileLayout) -> None:
        self._store, self._layout = store, layout
        self._tables: dict[int | None, pa.Table] = {}
        self._changed: set[int | None] = set()
        blocks = _checked_blocks(store)
        self._stored = [block for block in blocks if (block is not None) == layout.is_split]
        self._stale = [block for block in blocks if block not in self._stored]
        for block in self._stale:  # the store has outgrown one file, or shrunk to it again
            self._add(_read(store, block)[0])
        held = copy_sizes(store, "track")
        for block in (block for block in self._stored if ids_path(block) not in held):
            self._table(block)

    def within(self, window: Array) -> pa.Table:
        """Give the ids whose cracks lie in a window, oldest first."""
        blocks = self._layout.blocks(tiles_over(window[None]))
        table = pa.concat_tables([self._table(block) for block in blocks])
        table = table.filter(overlap(np.tile(ground_lonlat(_centres_m(table)), 2), window))
        once = ~table["inventory_id"].to_pandas().duplicated().to_numpy()
        return table.filter(once).sort_by([("born", "ascending"), ("inventory_id", "ascending")])

    def update(self, rows: pa.Table, window: Array) -> None:
        """Replace the rows of ids that are known in a window, and add the others."""
        for block in self._layout.blocks(tiles_over(window[None])):
            table = self._table(block)
            if (known := _among(rows, table)).any():
                self._set(block, table.filter(~_among(table, rows)), rows.filter(known))
                rows = rows.filter(~known)
        self._add(rows)

    def ensure(self, block: int | None) -> None:
        """Give a block a file even if it has no ids, so that a missing one is known to be lost."""
        if block not in self._stored:
            self._set(block, self._table(block))

    def write(self) -> None:
        for block in self._changed:
            table = self._tables[block].sort_by("inventory_id").combine_chunks()
            write_copies(self._store, ids_path(block), encode_plain(table))
        for block in self._stale:
            for url in copy_urls(self._store, ids_path(block)):
                storage.delete(url)

    def _add(self, rows: pa.Table) -> None:
        tiles = tiles_at(ground_lonlat(_centres_m(rows)))
        blocks = np.array([self._layout.block(tile) for tile in tiles.tolist()])
        for block in set(blocks.tolist()):
            table, own = self._table(block), rows.filter(blocks == block)
            self._set(block, table, own.filter(~_among(own, table)))

    def _set(self, block: int | None, *tables: pa.Table) -> None:
        self._tables[block] = pa.concat_tables(tables)
        self._changed.add(block)

    def _table(self, block: int | None) -> pa.Table:
        if block not in self._tables:
            stored = block in self._stored
            self._tables[block], rebuilt = _read(self._store, block) if stored else (_NONE, False)
            self._changed |= {block} if rebuilt else set()
        return self._tables[block]


_NONE = _SCHEMA.empty_table()


def _among(table: pa.Table, other: pa.Table) -> Array:
    return table["inventory_id"].to_pandas().isin(other["inventory_id"].to_pandas()).to_numpy()


def _centres_m(table: pa.Table) -> Array:
    return np.column_stack([table[axis].to_numpy() for axis in "xyz"])


def _checked_blocks(store: Store) -> list[int | None]:
    # Looked for first: another track writes its ids before any verdict can name them.
    has_verdicts, blocks = bool(log_files(store)), id_blocks(store)
    if has_verdicts and not blocks:
        raise _lost(store, None)
    return blocks


def _read(store: Store, block: int | None) -> tuple[pa.Table, bool]:
    """Read either copy of a block's ids, or else rebuild them from the inventory and say so."""
    for url in copy_urls(store, ids_path(block)):
        data = storage.if_present(storage.read_bytes, url)
        if data and sound_table(data) is not None:
            table = read_columns(pa.BufferReader(data), _SCHEMA, _SCHEMA.names)
            # An earlier release kept its rows in order of age instead.
            born = table["born"].fill_null(pa.array(np.arange(len(table))))
            return with_columns(table, {"born": born}).cast(_SCHEMA), False
    name = INVENTORY.name if block is None else block
    data = storage.if_present(storage.read_bytes, store.path(INVENTORY.name, f"{name}.parquet"))
    if not data or sound_table(data) is None:
        raise _lost(store, block)
    return _from_inventory(store, data).to_table(), True


def _lost(store: Store, block: int | None) -> Damaged:
    start = f"{store.path(ids_path(block))} is lost or damaged, and so is the inventory"
    if log_files(store):
        return Damaged(
            f"{start}, so the verdicts would lose their cracks. Restore it; or delete verdicts/ "
            "and backup/verdicts/, and take the reviewers' files in again."
        )
    return Damaged(
        f"{start}. Restore it; or delete it, its copy under backup/ and inventory/, and have some "
        "ids change."
    )


def _from_inventory(store: Store, data: bytes) -> StoredIds:
    """Rebuild each id that the inventory shows. A former id gets the line of its holder."""
    columns = ["inventory_id", "former_ids", "flight", "history", "tile", *LINE_COLUMNS]
    table = read_columns(pa.BufferReader(data), INVENTORY.schema, columns)
    former, history = (table[name].combine_chunks() for name in ("former_ids", "history"))
    rows = np.r_[np.arange(len(table)), former.value_parent_indices()].astype(int)
    ids = np.array(table["inventory_id"].to_pylist() + former.flatten().to_pylist(), object)
    run_ids = {pointer.flight: pointer.run_id for pointer in store.pointers()}
    keys = [
        f"{seen['flight']}/{run_ids.get(seen['flight'])}/{seen['crack_id']}"
        for seen in history.flatten().to_pylist()
    ]
    owners = history.value_parent_indices().to_numpy()
    return StoredIds(
        ids,
        np.arange(len(ids)),
        table["tile"].to_numpy()[rows],
        np.arange(len(ids)) < len(table),
        table["flight"].to_numpy()[rows],
        as_lists(owners, pa.array(keys, pa.string()), len(ids)),
        cut_into_chords(table).take(rows),
    )
