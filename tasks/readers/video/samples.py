"""An MP4 or MOV file's own index of its frames, which costs no decoding (ISO/IEC 14496-12)."""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ....infra import storage
from ....schemas.arrays import Array
from .capture import Capture

_MAX_TABLE_BYTES = 64 * 2**20
_CONTAINERS = (b"mdia", b"minf", b"stbl")
_TABLES = (b"mdhd", b"stts", b"ctts", b"stss", b"stsz")


@dataclass(frozen=True)
class PoseSamples:
    """A video's frames as its index lists them, in order of time."""

    numbers: Array  # as Capture counts them
    times_s: Array
    size_bytes: Array
    is_key: Array  # stored whole, and not as a change to other frames


def read_samples(url: str, size_bytes: int, capture: Capture) -> PoseSamples:
    """Read a video's index. With none, as in a fragmented file, frames count as even and alike."""
    try:
        tables = _video_tables(storage.open_header(url, size_bytes), size_bytes)
        sizes = tables[b"stsz"][3:]
        ticks = np.r_[0, np.cumsum(_expanded(tables[b"stts"], len(sizes)))[:-1]]
        if b"ctts" in tables:
            ticks = ticks + _expanded(tables[b"ctts"], len(sizes))
        is_key = np.full(len(sizes), b"stss" not in tables)
        is_key[tables.get(b"stss", np.zeros(0, int))[2:] - 1] = True
        ticks_per_s = int(tables[b"mdhd"][5 if tables[b"mdhd"][0] >> 24 else 3])
        times_s = (ticks - ticks.min()) * (1 / ticks_per_s)
    except (KeyError, IndexError, ValueError, ZeroDivisionError, struct.error):
        numbers, ones = np.arange(capture.count), np.ones(capture.count)
        return PoseSamples(numbers, numbers / capture.fps, ones, ones > 0)
    # Where the frame rate varies, frames may share a number. It names the first.
    order = np.argsort(times_s, kind="stable")
    numbers, firsts = np.unique(np.rint(times_s[order] * capture.fps), return_index=True)
    kept = order[firsts]
    return PoseSamples(numbers.astype(int), times_s[kept], np.maximum(sizes[kept], 1), is_key[kept])


def _expanded(table: Array, count: int) -> Array:
    """Expand a run-length table to one value a frame."""
    repeats, values = table[2:].reshape(-1, 2).T
    if not count or repeats.sum() != count:
        raise ValueError("the tables are empty, or disagree")
    return values.repeat(repeats)


def _video_tables(file: io.BufferedReader, size_bytes: int) -> dict[bytes, Array]:
    """Read the sample tables of the first video track."""
    movie = {name: span for name, *span in _boxes(file, 0, size_bytes)}[b"moov"]
    for name, start, stop in _boxes(file, *movie):
        leaves = dict(_leaves(file, start, stop)) if name == b"trak" else {}
        if b"vmhd" in leaves:
            tables = {}
            for table in leaves.keys() & _TABLES:
                file.seek(leaves[table][0])
                data = file.read(min(leaves[table][1] - leaves[table][0], _MAX_TABLE_BYTES))
                tables[table] = np.frombuffer(data, ">i4").astype(np.int64)
            return tables
    return {}


def _leaves(
    file: io.BufferedReader, start: int, stop: int
) -> Iterator[tuple[bytes, tuple[int, int]]]:
    """Yield the name and span of each box under a track that holds no other boxes."""
    spans = [(start, stop)]
    while spans:
        for name, first, last in _boxes(file, *spans.pop()):
            if name in _CONTAINERS:
                spans.append((first, last))
            else:
                yield name, (first, last)


def _boxes(file: io.BufferedReader, start: int, stop: int) -> Iterator[tuple[bytes, int, int]]:
    """Yield each box's name, and where its content starts and stops."""
    while start + 8 <= stop:
        file.seek(start)
        (size, name), header = struct.unpack(">I4s", file.read(8)), 8
        if size == 1:
            (size,), header = struct.unpack(">Q", file.read(8)), 16
        if size < header or name == b"moof":
            return
        yield name, start + header, min(stop, start + size)
        start += size
