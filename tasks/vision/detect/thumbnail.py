"""The small grey copy of a photo that tie points and the quality check work from."""

from dataclasses import dataclass

import cv2

from ....schemas.arrays import Array
from ...readers.photos.decode import decode_reduced, decode_rgb, jpeg_shape
from ..pyramid import Pyramid, quick_shrink, shrunk

_LONG_SIDE_PX = 600


@dataclass(frozen=True)
class Thumbnail:
    """A photo in grey, about 600 px wide."""

    grey: Array
    scale: int  # photo pixels to one of these

    def to_photo_px(self, points_px: Array) -> Array:
        """Convert this copy's pixels to the photo's."""
        return points_px * self.scale + (self.scale - 1) / 2


def make_thumbnail(photo: Pyramid) -> Thumbnail:
    scale = quick_shrink(photo.rgb.shape, _scale(photo.rgb.shape))
    start = 2 - scale % 2
    grey = cv2.cvtColor(photo.shrunk(start), cv2.COLOR_RGB2GRAY)
    return Thumbnail(shrunk(grey, scale // start), scale)


def decode_thumbnail(data: bytes) -> Thumbnail:
    """Decode a thumbnail directly, which for a JPEG skips the full picture."""
    shape = jpeg_shape(data)
    if shape is None or min(shape) < _LONG_SIDE_PX:
        return make_thumbnail(Pyramid(decode_rgb(data)))
    scale = quick_shrink(shape, _scale(shape))
    factor = max(n for n in (1, 2, 4, 8) if n <= scale)
    grey, shrink = decode_reduced(data, factor), factor / scale
    grey = cv2.resize(grey, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    return Thumbnail(grey[: shape[0] // scale, : shape[1] // scale], scale)


def _scale(shape: tuple[int, ...]) -> int:
    return max(1, round(max(shape) / _LONG_SIDE_PX))
