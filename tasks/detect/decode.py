"""Stored pixels from a photo's bytes. EXIF orientation is not applied: pose describes these."""

import cv2
import numpy as np
import simplejpeg

from ...schemas.arrays import Array
from ...schemas.errors import PhotoError

cv2.utils.logging.setLogLevel(
    cv2.utils.logging.LOG_LEVEL_SILENT
)  # it warns of each unknown TIFF tag


def is_photo(path: str) -> bool:
    """By name. Hidden files, and what macOS and network drives leave behind, are not."""
    hidden = any(part.startswith((".", "__MACOSX", "@eaDir")) for part in path.split("/"))
    return path.lower().endswith((".jpg", ".jpeg", ".tif", ".tiff", ".png")) and not hidden


def decode_rgb(data: bytes) -> Array:
    if data.startswith(b"\xff\xd8"):
        try:
            # Strict: other decoders fill a cut or damaged JPEG with grey, which looks sound.
            return simplejpeg.decode_jpeg(data, "RGB", fastupsample=True, strict=True)
        except ValueError as error:
            raise PhotoError(f"the JPEG is cut short or damaged ({error})") from error
    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
    rgb = cv2.imdecode(np.frombuffer(data, np.uint8), flags) if data else None
    if rgb is None:
        raise PhotoError("its pixels cannot be decoded")
    return rgb
