"""Joins the sections' tiles into one file, with overviews made on the cluster."""

import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import astuple
from functools import reduce
from itertools import groupby, islice
from pathlib import Path

import cv2
import numpy as np

from ....infra.clock import timed
from ....schemas.arrays import Array
from ....schemas.ortho import OrthoTile
from .cog import Level, write_cog
from .sheet import Sheet
from .tiles import TILE_PX, pack_tile, unpack_tile

_Made = list[tuple[int, OrthoTile]]  # each with how many levels it lies above those given
MapBatches = Callable[
    [Callable[[list[list[OrthoTile]]], list[_Made]], Sequence[list[OrthoTile]]],
    Iterable[list[_Made]],
]

_JOB_LEVELS = 3  # so a job is a square of 8 by 8 tiles
_JOBS_AT_ONCE = 32
_MAX_PLACES = 2**23  # for tiles, blank ones included: each costs 32 bytes of the file's header


class TileSpool:
    """A flight's tiles, kept on the disk so that memory does not grow with the flight."""

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self._folder, self._database = folder, database
        database.executescript(
            "pragma journal_mode = off; pragma synchronous = off;"
            "create table tiles (level, merged, x, y, jpeg, mask);"
            "create index places on tiles (level, y, x, merged desc)"
        )

    def add(self, tiles: Iterable[OrthoTile]) -> None:
        """Add a section's tiles. Sections may come in any order."""
        self._insert((0, False, *astuple(tile)) for tile in tiles)

    @timed("orthophoto")
    def assemble(
        self, sheet: Sheet, map_batches: MapBatches | None = None
    ) -> tuple[Path | None, list[str]]:
        """Write the orthophoto, which lasts as long as the spool. Returns it, or None if nothing
        was painted, and notes for the user. Without `map_batches`, this process does it all."""
        run = self._database.execute
        left, top, right, bottom = run(
            "select min(x), min(y), max(x), max(y) from tiles"
        ).fetchone()
        if left is None:
            return None, []
        run("update tiles set x = x - ?, y = y - ?", (left, top))
        size = np.array([right - left, bottom - top]) + 1
        last = int(size.max() - 1).bit_length()  # the level of a single tile
        for level in range(0, max(last, 1), _JOB_LEVELS):
            jobs = self._jobs(level)
            while some := list(islice(jobs, _JOBS_AT_ONCE)):
                done = map_batches(make_overviews, some) if map_batches else [make_overviews(some)]
                for batch in done:
                    self._insert((level + up, True, *astuple(t)) for one in batch for up, t in one)

        # Padded, so that every level is a whole number of pixels.
        unit_px = max(TILE_PX, 2**last)
        width_px, height_px = (-(-size * TILE_PX // unit_px) * unit_px).tolist()
        first = next(n for n in range(last + 1) if size.prod() <= _MAX_PLACES * 4**n)
        levels = [
            Level(width_px >> n, height_px >> n, self._tiles(n)) for n in range(first, last + 1)
        ]
        corner_m = left * TILE_PX * sheet.pixel_m, -top * TILE_PX * sheet.pixel_m
        pixel_m, path = sheet.pixel_m * 2**first, self._folder / "orthophoto.tif"
        write_cog(path, levels, sheet.epsg, corner_m, pixel_m)
        note = f"The flight is so long that its orthophoto has pixels of {1000 * pixel_m:g} mm."
        return path, [note] if first else []

    def _insert(self, rows: Iterable[tuple[object, ...]]) -> None:
        self._database.executemany("insert into tiles values (?, ?, ?, ?, ?, ?)", rows)

    def _jobs(self, level: int) -> Iterator[list[OrthoTile]]:
        query = "select x >> ?1, y >> ?1, rowid from tiles where level = ?2 order by 1, 2"
        places = self._database.execute(query, (_JOB_LEVELS, level)).fetchall()
        read = "select x, y, jpeg, mask from tiles where rowid = ?"
        for _, own in groupby(places, lambda place: place[:2]):
            yield [OrthoTile(*self._database.execute(read, place[2:]).fetchone()) for place in own]

    def _tiles(self, level: int) -> Iterator[OrthoTile]:
        """Row by row. Where sections share a tile, the merged one comes first, and is taken."""
        query = "select x, y, jpeg, mask from tiles where level = ? order by y, x, merged desc"
        for _, own in groupby(self._database.execute(query, (level,)), lambda row: row[:2]):
            yield OrthoTile(*next(own))


@contextmanager
def open_spool() -> Generator[TileSpool]:
    with (
        tempfile.TemporaryDirectory(prefix="canalscan-") as folder,
        closing(sqlite3.connect(Path(folder, "tiles.db"), check_same_thread=False)) as database,
    ):
        yield TileSpool(Path(folder), database)


def make_overviews(jobs: list[list[OrthoTile]]) -> list[_Made]:
    """For each job's square of tiles: merge those at the same place, and make the levels above."""
    return [list(_overviews(tiles)) for tiles in jobs]


def _overviews(tiles: list[OrthoTile]) -> Iterator[tuple[int, OrthoTile]]:
    parts: dict[tuple[int, int], list[OrthoTile]] = defaultdict(list)
    for tile in sorted(tiles, key=astuple):  # whichever section finished first
        parts[tile.column, tile.row].append(tile)
    parents: dict[tuple[int, int], Array] = {}
    for place, own in parts.items():
        rgba = reduce(lambda a, b: np.where(a[..., 3:], a, b), map(unpack_tile, own))
        if own[1:]:
            yield 0, pack_tile(*place, rgba)
        _add_to_parent(parents, place, rgba)
    for level in range(1, _JOB_LEVELS + 1):
        children, parents = parents, {}
        for place, rgba in children.items():
            yield level, pack_tile(*place, rgba)
            _add_to_parent(parents, place, rgba)


def _add_to_parent(
    parents: dict[tuple[int, int], Array], place: tuple[int, int], rgba: Array
) -> None:
    half, (column, row) = TILE_PX // 2, place
    parent = parents.setdefault((column // 2, row // 2), np.zeros_like(rgba))
    top, left = half * (row % 2), half * (column % 2)
    shrunk = cv2.resize(rgba, (half, half), interpolation=cv2.INTER_AREA)
    parent[top : top + half, left : left + half] = shrunk
