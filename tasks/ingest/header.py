"""A photo's tags, read without its pixels."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from typing import Any

from PIL import ExifTags, Image

from ...infra import storage
from ...schemas.errors import CanalscanError, PhotoError

MAX_PIXELS = 175_000_000
_GEOTIFF_KEYS_TAG = 34735
# Properties come as attributes or as elements, and makers reuse DJI's names under other prefixes.
_XMP_PROPERTY = re.compile(
    r""":(\w{1,64})\s{0,8}(?:=\s{0,8}["']([^"']{0,512})["']|>([^<]{1,512})<)"""
)


@dataclass(frozen=True)
class Header:
    width_px: int
    height_px: int
    exif: dict[str, Any]  # by tag name, GPS tags included
    xmp: dict[str, str]  # by property name, without its prefix
    digest: str  # of the file's first bytes
    is_map: bool  # a GeoTIFF, such as a DSM or an orthophoto

    def number(self, *names: str) -> float | None:
        """The first of these tags that holds a finite number."""
        for name in names:
            with suppress(KeyError, TypeError, ValueError, ZeroDivisionError):
                value = float(self.xmp[name] if name in self.xmp else self.exif[name])
                if math.isfinite(value):
                    return value
        return None

    def text(self, name: str) -> str:
        return str(self.exif.get(name) or self.xmp.get(name, "")).strip("\0 ")

    def captured_at(self) -> datetime | None:
        with suppress(ValueError):
            return datetime.strptime(self.text("DateTimeOriginal"), "%Y:%m:%d %H:%M:%S")
        return None


def read_header(url: str, size_bytes: int) -> Header:
    if size_bytes == 0:
        raise PhotoError("the file is empty")
    try:
        with storage.open_header(url, size_bytes) as file:
            digest = sha256(file.peek()).hexdigest()
            with Image.open(file, formats=("JPEG", "TIFF", "PNG")) as image:
                if image.width * image.height > MAX_PIXELS:
                    raise Image.DecompressionBombError
                main = image.getexif()
                tags = {**main, **main.get_ifd(ExifTags.IFD.Exif)}
                gps = main.get_ifd(ExifTags.IFD.GPSInfo)
                xmp = image.info.get("xmp", b"")
                # For a TIFF, Pillow reports the size after EXIF orientation.
                size = (tags[256], tags[257]) if image.format == "TIFF" else image.size
    except CanalscanError:
        raise
    except Image.DecompressionBombError as error:
        raise PhotoError(f"more than the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except Exception as error:  # Pillow's parsers raise many kinds on damaged files
        raise PhotoError("not a readable JPEG, TIFF or PNG") from error
    exif = {ExifTags.TAGS.get(tag, ""): value for tag, value in tags.items()}
    exif |= {ExifTags.GPSTAGS.get(tag, ""): value for tag, value in gps.items()}
    text = xmp.decode(errors="replace") if isinstance(xmp, bytes) else str(xmp)
    found = ((name, (a or b).strip()) for name, a, b in _XMP_PROPERTY.findall(text))
    properties = {name: value for name, value in found if value}
    return Header(*size, exif, properties, digest, _GEOTIFF_KEYS_TAG in tags)
