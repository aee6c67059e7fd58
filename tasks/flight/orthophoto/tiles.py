"""The orthophoto's tiles, packed as its file stores them."""

import zlib

import cv2
import numpy as np
import simplejpeg

from ....schemas.arrays import Array
from ....schemas.ortho import OrthoTile

TILE_PX = 512
_QUALITY = 85


def pack_tile(column: int, row: int, rgba: Array) -> OrthoTile:
    """Pack pixels whose colours are multiplied by their alpha, which may be any float weight."""
    alpha = cv2.extractChannel(rgba, 3)
    painted = (alpha > 0).view(np.uint8)
    plain = cv2.divide(rgba, cv2.merge([alpha] * 4), scale=255, dtype=cv2.CV_32F)
    plain = cv2.convertScaleAbs(plain)
    # Blank pixels take the mean colour, since an edge against black would ring.
    filled = np.full_like(plain, cv2.mean(plain, painted))
    cv2.copyTo(plain, painted, filled)
    jpeg = simplejpeg.encode_jpeg(filled, _QUALITY, "RGBX", "420", fastdct=True)
    return OrthoTile(column, row, jpeg, zlib.compress(np.packbits(painted).tobytes()))


def unpack_tile(tile: OrthoTile) -> Array:
    """Give RGBA, all zero where the tile is blank."""
    painted = np.unpackbits(np.frombuffer(zlib.decompress(tile.mask), np.uint8))
    rgba = simplejpeg.decode_jpeg(tile.jpeg, "RGBA")
    return cv2.bitwise_and(rgba, rgba, mask=painted.reshape(TILE_PX, TILE_PX))
