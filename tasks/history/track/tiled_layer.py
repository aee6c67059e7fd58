"""A layer whose rows are replaced a tile at a time."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ....infra import storage
from ....infra.geoparquet import encode_tables, has_present_columns, read_notes
from ....infra.store import Store
from ....infra.store_files import in_threads
from ....schemas.layers import Layer
from .tiles import TileLayout, block_of_file

Stamp = dict[str, Any]  # what a tile's rows were worked out from
Box = Sequence[float]  # west, south, east, north

_STAMPS = "canalscan:tiles"
# While rows move between files, other programs fail on this one rather than count a row twice.
UNFINISHED = "0-run-canalscan-track-again.parquet"


class Unreadable(Exception):
    """A stored file is damaged, or was replaced while it was read."""


def layer_paths(store: Store, folder: str) -> dict[str, int]:
    """List the files that track has written in a folder, with their sizes."""
    single = f"{folder.rpartition('/')[2]}.parquet"
    return {
        f"{folder}/{file.path}": file.size_bytes
        for file in store.files(folder)
        if file.path in (single, f"{block_of_file(file.path)}.parquet")
    }


def read_files(
    layer: Layer,
    files: Iterable[IO[bytes] | pa.NativeFile],
    box: Box | None,
    columns: Sequence[str],
) -> pa.Table:
    """Read some columns of the rows that reach into a box, fetching only what holds them."""
    filters = None
    if box is not None:
        xmin, ymin, xmax, ymax = (
            pc.field("bbox", side) for side in ("xmin", "ymin", "xmax", "ymax")
        )
        filters = (xmax >= box[0]) & (ymax >= box[1]) & (xmin <= box[2]) & (ymin <= box[3])

    def read(file: IO[bytes] | pa.NativeFile) -> pa.Table:
        if filters is None:  # a good deal quicker
            whole = pq.ParquetFile(file, pre_buffer=True, page_checksum_verification=True)
            return whole.read(list(columns), use_threads=False).select(list(columns))
        return pq.read_table(
            file,
            columns=list(columns),
            filters=filters,
            use_threads=False,
            page_checksum_verification=True,
        )

    empty = layer.schema.empty_table().select(list(columns))
    try:
        return pa.concat_tables([empty, *(t.cast(empty.schema) for t in in_threads(read, files))])
    except (storage.Missing, ValueError, OSError, pa.ArrowException) as error:
        raise Unreadable from error


class TiledLayer:
    """A layer's stored files, and those that are to replace them.

    Each file carries the stamps of its own tiles, so whatever a crash or a second track leaves
    behind, it is known which tiles are up to date.
    """

    def __init__(
        self, store: Store, layer: Layer, folder: str, layout: TileLayout, afresh: bool
    ) -> None:
        self._store, self.layer, self._folder, self._layout = store, layer, folder, layout
        self._stored = layer_paths(store, folder)
        self._new: dict[str, bytes] = {}
        self._gone: set[str] = set()  # ids that have left a file
        self._come: set[str] = set()
        own = [p for p in self._stored if (block_of_file(p) is not None) == layout.is_split]
        stamps = in_threads(self._read_stamps, [] if afresh else own)
        self._stamps = {path: s for path, s in zip(own, stamps, strict=False) if s is not None}
        if not layout.is_split and not self._stamps:
            self.replace(None, {})

    def stamp(self, tile: int) -> Stamp | None:
        return self._stamps.get(self._path(self._layout.block(tile)), {}).get(tile)

    def tiles(self) -> set[int]:
        return {tile for stamps in self._stamps.values() for tile in stamps}

    def replace(
        self, block: int | None, tiles: Mapping[int, tuple[pa.Table, Stamp] | None]
    ) -> None:
        """Replace the rows of some tiles of one block. None takes a tile out."""
        path, schema = self._path(block), self.layer.schema
        files = [self._open(path)] if path in self._stamps else []
        old = read_files(self.layer, files, None, schema.names)
        new = {tile: pair for tile, pair in tiles.items() if pair}
        stamps = {tile: s for tile, s in self._stamps.pop(path, {}).items() if tile not in tiles}
        stamps |= {tile: stamp for tile, (_, stamp) in new.items()}
        kept = old.filter(~pc.field("tile").isin(pa.array(list(tiles), pa.int64())))
        added = (rows.select(schema.names).cast(schema) for rows, _ in new.values())
        table = pa.concat_tables([kept, *added]).sort_by("tile").combine_chunks()
        if "inventory_id" in schema.names and block is not None:
            before, after = (set(t["inventory_id"].to_pylist()) for t in (old, table))
            self._gone |= before - after
            self._come |= after - before
        if stamps or block is None:
            self._stamps[path] = stamps
            notes = {_STAMPS: json.dumps(stamps, sort_keys=True)}
            self._new[path] = encode_tables(self.layer, [table], notes)

    def read(self, box: Box | None = None, columns: Sequence[str] | None = None) -> pa.Table:
        files = [self._open(path) for path in sorted(self._stamps)]
        return read_files(self.layer, files, box, columns or self.layer.schema.names)

    def write(self) -> None:
        stale, marker = (
            self._stored.keys() - self._stamps,
            self._store.path(self._folder, UNFINISHED),
        )
        relaid = self._layout.is_split != any(block_of_file(p) is not None for p in self._stored)
        files = {self._store.path(path): data for path, data in self._new.items()}
        if relaid or self._gone & self._come:
            files = {marker: b"canalscan track was cut short. Run it again."} | files
        storage.write_together(files)
        for url in (*map(self._store.path, stale), marker):
            storage.delete(url)

    def sizes(self) -> dict[str, int]:
        """Give the size of each file as it is once written."""
        return {p: len(self._new[p]) if p in self._new else self._stored[p] for p in self._stamps}

    def _path(self, block: int | None) -> str:
        name = self._folder.rpartition("/")[2] if block is None else block
        return f"{self._folder}/{name}.parquet"

    def _open(self, path: str) -> IO[bytes] | pa.NativeFile:
        if path in self._new:
            return pa.BufferReader(self._new[path])
        return storage.open_header(self._store.path(path), self._stored[path])

    def _read_stamps(self, path: str) -> dict[int, Stamp] | None:
        with suppress(storage.Missing, ValueError, OSError, KeyError):
            file = storage.open_header(self._store.path(path), self._stored[path])
            if has_present_columns(self.layer, file):
                return {int(t): s for t, s in json.loads(read_notes(file)[_STAMPS]).items()}
        return None
