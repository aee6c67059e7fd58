"""The size, EXIF and XMP of a JPEG, TIFF or PNG, from as few of its bytes as possible.

docs/development.md sets this beside Pillow, which decodes a whole PNG to look for its tags.
"""

import io
import re
import struct
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from ....infra import storage
from ....schemas.errors import PhotoError

MAX_HEADER_BYTES = 32 * 2**20
FIRST_BYTES = 64 * 1024
_MAX_PARTS = 4096  # segments of a JPEG, chunks of a PNG, or tags in one directory
_MAX_XMP_BYTES = 2**20  # cameras write their own tags first; editors append megabytes of history

_EXIF_IFD, _GPS_IFD, _XMP, _WIDTH, _HEIGHT = 34665, 34853, 700, 256, 257
_TAGS = {
    _WIDTH: "ImageWidth",
    _HEIGHT: "ImageLength",
    271: "Make",
    272: "Model",
    274: "Orientation",
    339: "SampleFormat",
    _XMP: "XMP",
    34264: "GeoTransform",
    34735: "GeoKeys",
    _EXIF_IFD: "ExifIFD",
    _GPS_IFD: "GPSIFD",
    36867: "DateTimeOriginal",
    37386: "FocalLength",
    37521: "SubsecTimeOriginal",
    40962: "ExifImageWidth",
    40963: "ExifImageHeight",
    41486: "FocalPlaneXResolution",
    41487: "FocalPlaneYResolution",
    41488: "FocalPlaneResolutionUnit",
    41988: "DigitalZoomRatio",
    41989: "FocalLengthIn35mmFilm",
}
_GPS_TAGS = {
    1: "GPSLatitudeRef",
    2: "GPSLatitude",
    3: "GPSLongitudeRef",
    4: "GPSLongitude",
    5: "GPSAltitudeRef",
    6: "GPSAltitude",
    7: "GPSTimeStamp",
    9: "GPSStatus",
    17: "GPSImgDirection",
    29: "GPSDateStamp",
    31: "GPSHPositioningError",
}
# TIFF's field types as struct codes. Two codes make a fraction.
_TYPES = {1: "s", 2: "s", 7: "s", 3: "H", 4: "I", 5: "II", 8: "h", 9: "i", 10: "ii", 11: "f"}
_TYPES |= {12: "d", 13: "I", 16: "Q", 18: "Q"}
_SIZES = {kind: struct.calcsize(f"<{code}") for kind, code in _TYPES.items()}
_JPEG_XMP = b"http://ns.adobe.com/xap/1.0/\0"
_PNG_TAGS = re.compile(rb"eXIf(II\*|MM\0|Exif)|iTXtXML:com")
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}

_Read = Callable[[int, int], bytes]  # from an offset, a number of bytes


class PhotoMetadata(NamedTuple):
    """What a picture file's header holds."""

    width_px: int
    height_px: int
    exif: dict[str, Any]
    xmp: bytes


def _too_large() -> PhotoError:
    return PhotoError(
        f"its header is past the limit of {MAX_HEADER_BYTES >> 20} MB or {_MAX_PARTS} parts"
    )


def read_contents(url: str, size_bytes: int) -> tuple[PhotoMetadata, bytes]:
    """Parse a picture file's header. Returns its contents, and the file's first bytes."""
    first = storage.read_bytes(url, 0, min(size_bytes, FIRST_BYTES))
    # Later blocks are larger, since some cameras put most of a megabyte before the picture's size.
    rest = io.BufferedReader(ranges := storage.RangedFile(url, size_bytes), 2 * FIRST_BYTES)

    def read(offset: int, count: int) -> bytes:
        if offset + count <= len(first):
            return first[offset : offset + count]
        if offset + count > size_bytes:
            raise PhotoError("the file is cut short within its header")
        if ranges.fetched_bytes + count > MAX_HEADER_BYTES:
            raise _too_large()
        rest.seek(offset)
        return rest.read(count)

    with suppress(struct.error, zlib.error, LookupError, TypeError, ValueError, OverflowError):
        if first.startswith(b"\xff\xd8"):
            return _jpeg(read), first
        if first.startswith(b"\x89PNG\r\n\x1a\n"):
            return _png(read, size_bytes), first
        if first.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
            tags = _tiff_tags(read)
            xmp = tags.pop("XMP", b"")
            size = int(tags["ImageWidth"]), int(tags["ImageLength"])
            return PhotoMetadata(*size, tags, xmp if isinstance(xmp, bytes) else b""), first
    raise PhotoError("not a readable JPEG, TIFF or PNG")


def _jpeg(read: _Read) -> PhotoMetadata:
    """Walk a JPEG's segments as far as the one that gives its size."""
    exif, xmp, offset = {}, b"", 2
    for _ in range(_MAX_PARTS):
        lead, marker, length = struct.unpack(">BBH", read(offset, 4))
        if lead != 0xFF or marker in (0, 0xFF):  # padding between segments
            offset += 1
            continue
        if marker in _JPEG_FRAMES:
            height, width = struct.unpack(">HH", read(offset + 5, 4))
            return PhotoMetadata(width, height, exif, xmp)
        if marker in (0xD9, 0xDA) or length < 2:
            raise ValueError
        if marker == 0xE1:
            body = read(offset + 4, length - 2)
            if body.startswith(b"Exif\0"):
                exif = _embedded_tags(body[6:]) | exif
            elif body.startswith(_JPEG_XMP) and len(xmp) < _MAX_XMP_BYTES:
                xmp += body[len(_JPEG_XMP) :]
        offset += 2 + length
        if offset > MAX_HEADER_BYTES:
            break
    raise _too_large()


def _png(read: _Read, size_bytes: int) -> PhotoMetadata:
    """Walk a PNG's chunks as far as its pixels, and look for tags after them."""
    width, height = struct.unpack(">II", read(16, 8))
    exif, xmp, offset = {}, b"", 8
    for _ in range(_MAX_PARTS):
        length, kind = struct.unpack(">I4s", read(offset, 8))
        if kind == b"IDAT" and not (exif or xmp):  # some programs put tags after the pixels
            start = max(offset + 8, size_bytes - FIRST_BYTES)
            if late := _PNG_TAGS.search(read(start, size_bytes - start), 4):
                offset = start + late.start() - 4
                continue
        if kind in (b"IDAT", b"IEND"):
            return PhotoMetadata(width, height, exif, xmp)
        if length > MAX_HEADER_BYTES:
            break
        if kind == b"eXIf":
            exif = _embedded_tags(read(offset + 8, length).removeprefix(b"Exif\0\0"))
        elif kind == b"iTXt" and not xmp:
            keyword, _, rest = read(offset + 8, min(length, _MAX_XMP_BYTES)).partition(b"\0")
            if keyword == b"XML:com.adobe.xmp":
                xmp = rest[2:].split(b"\0", 2)[2]
                xmp = zlib.decompressobj().decompress(xmp, _MAX_XMP_BYTES) if rest[0] else xmp
        offset += 12 + length
    raise _too_large()


def tiff_orientation(tiff: bytes) -> int:
    """Return a TIFF's orientation tag, from 1 to 8."""
    orientation = _embedded_tags(tiff).get("Orientation", 1)
    return orientation if orientation in range(1, 9) else 1


def _embedded_tags(block: bytes) -> dict[str, Any]:
    """Parse an EXIF block. Damage gives no tags, since a POS table may make up for them."""
    with suppress(struct.error):
        return _tiff_tags(lambda offset, count: block[offset : offset + count])
    return {}


def _tiff_tags(read: _Read) -> dict[str, Any]:
    """Read the known tags of a TIFF's first directory, and of its EXIF and GPS ones."""
    order = "<" if read(0, 2) == b"II" else ">"
    is_big = struct.unpack(f"{order}H", read(2, 2))[0] == 43
    word, counter = (struct.Struct(order + code) for code in ("QQ" if is_big else "IH"))
    entry = f"{order}HH{word.format[1]}{word.size}s"

    def directory(offset: int, names: dict[int, str]) -> dict[str, Any]:
        (count,) = counter.unpack(read(offset, counter.size))
        if count > _MAX_PARTS:
            raise struct.error
        entries = read(offset + counter.size, count * (4 + 2 * word.size))
        wanted = {e[0]: e for e in struct.iter_unpack(entry, entries) if e[0] in names}
        tags = {}
        for tag, kind, length, data in wanted.values():
            if kind in _TYPES and length:
                inline = length * _SIZES[kind] <= word.size
                length = min(length, _MAX_XMP_BYTES if tag == _XMP else 64)
                if not inline:
                    data = read(word.unpack(data)[0], length * _SIZES[kind])
                if len(data) >= length * _SIZES[kind]:
                    tags[names[tag]] = _value(order, _TYPES[kind], length, data)
        return tags

    tags = directory(word.unpack(read(word.size, word.size))[0], _TAGS)
    for pointer, names in (("ExifIFD", _TAGS), ("GPSIFD", _GPS_TAGS)):
        if isinstance(offset := tags.pop(pointer, None), int) and offset > 0:
            with suppress(struct.error):
                tags = directory(offset, names) | tags
    return tags


def _value(order: str, code: str, length: int, data: bytes) -> Any:
    """Unpack one tag as bytes, a number or a tuple."""
    if code == "s":
        return data[:length]
    values = struct.unpack_from(order + code * length, data)
    if len(code) == 2:
        pairs = zip(values[::2], values[1::2], strict=True)
        values = tuple(above / below if below else float("nan") for above, below in pairs)
    return values[0] if length == 1 else values
