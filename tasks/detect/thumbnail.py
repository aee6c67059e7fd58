"""The small grey copy of a photo that tie points and the quality check work from."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...schemas.arrays import Array

_LONG_SIDE_PX = 600


@dataclass(frozen=True)
class Thumbnail:
    grey: Array
    scale: int  # photo pixels to one of these
    skip: int

    def to_photo_px(self, points_px: Array) -> Array:
        return points_px * self.scale + (self.scale - self.skip) / 2


def make_thumbnail(rgb: Array) -> Thumbnail:
    """Averages the green of whole blocks, from every second pixel where blocks are large."""
    scale = max(1, round(max(rgb.shape[:2]) / _LONG_SIDE_PX))
    skip = 2 if scale >= 6 else 1
    scale -= scale % skip
    rows, columns = max(1, rgb.shape[0] // scale), max(1, rgb.shape[1] // scale)
    green = np.ascontiguousarray(rgb[: rows * scale : skip, : columns * scale : skip, 1])
    return Thumbnail(cv2.resize(green, (columns, rows), interpolation=cv2.INTER_AREA), scale, skip)
