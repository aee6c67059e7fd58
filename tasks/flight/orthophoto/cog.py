"""Writes finished tiles as a sparse Cloud-Optimized GeoTIFF.

GDAL's COG driver would decode and encode every tile again, in one process, and visit each blank
one: along a canal, over 99 in 100 are blank.
"""

import struct
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ....schemas.ortho import OrthoTile
from .tiles import TILE_PX

_Tags = dict[int, tuple[str, Sequence[float]]]  # by number: a struct code, and the values
_TYPES = {"H": 3, "I": 4, "d": 12, "Q": 16}
_OFFSETS, _BYTE_COUNTS = 324, 325
_OVERVIEW, _MASK = 1, 4
# GDAL reads from this what it may assume of the layout.
_LAYOUT = (
    b"LAYOUT=IFDS_BEFORE_DATA\nBLOCK_ORDER=ROW_MAJOR\nBLOCK_LEADER=SIZE_AS_UINT4\n"
    b"BLOCK_TRAILER=LAST_4_BYTES_REPEATED\nKNOWN_INCOMPATIBLE_EDITION=NO\n"
    b" MASK_INTERLEAVED_WITH_IMAGERY=YES\n"
)


class Level(NamedTuple):
    width_px: int
    height_px: int
    tiles: Iterable[OrthoTile]  # row by row, without the blank ones

    @property
    def columns(self) -> int:
        return -(-self.width_px // TILE_PX)

    @property
    def places(self) -> int:
        return self.columns * -(-self.height_px // TILE_PX)


def write_cog(
    path: Path,
    levels: Sequence[Level],
    epsg: int | None,
    corner_m: tuple[float, float],
    pixel_m: float,
) -> None:
    """Write a BigTIFF from its levels, finest first. `corner_m` is the top left one."""
    pictures = [_picture_tags(level, _OVERVIEW * (n > 0)) for n, level in enumerate(levels)]
    masks = [_mask_tags(level, _OVERVIEW * (n > 0)) for n, level in enumerate(levels)]
    pictures[0] |= {33550: ("d", (pixel_m, pixel_m, 0)), 33922: ("d", (0, 0, 0, *corner_m, 0))}
    if epsg:  # projected, with pixels as areas
        pictures[0][34735] = "H", (1, 1, 0, 3, 1024, 0, 1, 1, 1025, 0, 1, 1, 3072, 0, 1, epsg)
    # The order that GDAL writes: the picture, its mask, its overviews, and theirs.
    order = [(0, 0), (0, 1), *((n, kind) for kind in (0, 1) for n in range(1, len(levels)))]
    directories = [((pictures, masks)[kind][n], levels[n].places) for n, kind in order]
    with path.open("wb") as file:
        tables = dict(zip(order, _write_header(file, directories), strict=True))
        for n, level in reversed(list(enumerate(levels))):
            for tile in level.tiles:
                place = tile.row * level.columns + tile.column
                _append(file, tile.jpeg, tables[n, 0], place)
                _append(file, tile.mask, tables[n, 1], place)


def _picture_tags(level: Level, kind: int) -> _Tags:
    """Three bytes a pixel, as JPEG in YCbCr with its colour halved each way."""
    own = {258: (8, 8, 8), 259: (7,), 262: (6,), 277: (3,), 530: (2, 2)}
    return _tags(level, kind, own)


def _mask_tags(level: Level, kind: int) -> _Tags:
    """One bit a pixel, deflated."""
    return _tags(level, kind | _MASK, {258: (1,), 259: (8,), 262: (4,), 277: (1,)})


def _tags(level: Level, kind: int, own: dict[int, tuple[int, ...]]) -> _Tags:
    longs = {254: kind, 256: level.width_px, 257: level.height_px}
    shorts = {284: (1,), 322: (TILE_PX,), 323: (TILE_PX,), **own}
    tags: _Tags = {number: ("I", (value,)) for number, value in longs.items()}
    return tags | {number: ("H", values) for number, values in shorts.items()}


def _write_header(file: BinaryIO, directories: list[tuple[_Tags, int]]) -> list[dict[int, int]]:
    """Write each directory, with zeroed tables for its tiles. Returns where those tables lie."""
    ghost = b"GDAL_STRUCTURAL_METADATA_SIZE=%06d bytes\n%s" % (len(_LAYOUT), _LAYOUT)
    start = 16 + len(ghost) + len(ghost) % 2
    file.write(struct.pack("<2sHHHQ", b"II", 43, 8, 0, start) + ghost)
    sizes = [16 + 20 * (len(tags) + 2) for tags, _ in directories]
    end, tables = start + sum(sizes), []
    for n, (tags, places) in enumerate(directories):
        entries = {tag: (code, len(values), values) for tag, (code, values) in tags.items()}
        entries |= {_OFFSETS: ("Q", places, ()), _BYTE_COUNTS: ("I", places, ())}
        directory, where = struct.pack("<Q", len(entries)), {}
        # Tables last, so that the georeferencing comes with a reader's first request.
        for tag in sorted(entries, key=lambda tag: tag in (_OFFSETS, _BYTE_COUNTS)):
            code, count, _ = entries[tag]
            if (size := count * struct.calcsize(code)) > 8:
                where[tag], end = end, end + size
        for tag, (code, count, _) in sorted(entries.items()):
            directory += struct.pack("<HHQQ", tag, _TYPES[code], count, where.get(tag, 0))
            where.setdefault(tag, start + len(directory) - 8)  # small values lie in the entry
        file.seek(start)
        start += sizes[n]
        file.write(directory + struct.pack("<Q", start if n + 1 < len(directories) else 0))
        for tag, (code, values) in tags.items():
            file.seek(where[tag])
            file.write(struct.pack(f"<{len(values)}{code}", *values))
        tables.append(where)
    file.truncate(end)
    return tables


def _append(file: BinaryIO, data: bytes, tables: dict[int, int], place: int) -> None:
    offset = file.seek(0, 2) + 4
    file.write(struct.pack("<I", len(data)) + data + data[-4:])
    file.seek(tables[_OFFSETS] + 8 * place)
    file.write(struct.pack("<Q", offset))
    file.seek(tables[_BYTE_COUNTS] + 4 * place)
    file.write(struct.pack("<I", len(data)))
