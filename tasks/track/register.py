"""Every id ever stored, with what recognises its crack. It alone cannot be worked out again."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...infra import storage
from ...infra.store import Store
from ...schemas.arrays import Array
from ...schemas.errors import InputError
from .groups import starts_of
from .lines import NO_LINES, Lines

_CHORD_STEP_M = 1 / 512  # exact in binary, so the file packs well


@dataclass(frozen=True)
class Register:
    """A row an id, oldest first."""

    ids: Array
    listed: Array  # whether it named a row of the last inventory
    flights: Array  # that last showed it
    lines: Lines  # as that flight showed it
    sightings: pa.Array  # lists of the keys of those that have gone by it


def _url(store: Store) -> str:
    return store.path("track", "ids.parquet")


def read_register(store: Store) -> Register:
    if not storage.exists(url := _url(store)):
        texts, keys = np.empty(0, object), pa.array([], pa.list_(pa.string()))
        return Register(texts, np.empty(0, bool), texts, NO_LINES, keys)
    try:
        table = pq.read_table(pa.BufferReader(storage.read_bytes(url)))
    except (ValueError, OSError) as error:
        raise InputError(
            f"{url} is damaged. Restore it from a copy, or delete it and have some ids change."
        ) from error
    chords = table["chords_m"].combine_chunks()
    lines = Lines(
        np.column_stack([table[axis] for axis in "xyz"]),
        table["length_m"].to_numpy(),
        table["sigma_m"].to_numpy(),
        chords.value_lengths().to_numpy() // 6,
        chords.flatten().to_numpy().reshape(-1, 6),
    )
    columns = (table[name].to_numpy() for name in ("inventory_id", "listed", "flight"))
    return Register(*columns, lines, table["sightings"].combine_chunks())  # pyright: ignore[reportCallIssue]


def write_register(store: Store, register: Register) -> None:
    lines = register.lines
    chords_m = np.round(lines.chords_m.ravel() / _CHORD_STEP_M)
    chords_m *= _CHORD_STEP_M
    table = pa.table(
        {
            "inventory_id": pa.array(register.ids, pa.string()),
            "listed": register.listed,
            "flight": pa.array(register.flights, pa.string()),
            "sightings": register.sightings,
            **dict(zip("xyz", lines.centres_m.T, strict=True)),
            "length_m": lines.length_m,
            "sigma_m": lines.sigma_m,
            "chords_m": pa.LargeListArray.from_arrays(6 * starts_of(lines.counts), chords_m),
        }
    )
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", row_group_size=100_000)
    storage.write_bytes(_url(store), sink.getvalue().to_pybytes())
