"""The shrunk copy of a photo that the orthophoto is painted from."""

from math import ceil

import numpy as np
import simplejpeg

from ...schemas.photo_results import Preview
from .pyramid import Pyramid, quick_shrink

_MOST_PX = 2000  # a section holds the previews of all its photos at once


def make_preview(photo: Pyramid, gsd_mm: float, wanted_mm: float) -> Preview:
    """Shrink a photo whose pixels are `gsd_mm` until they are nearly `wanted_mm`."""
    least = ceil(max(photo.rgb.shape) / _MOST_PX)
    shrink = quick_shrink(photo.rgb.shape, max(wanted_mm / max(gsd_mm, 0.01), least))
    small = np.ascontiguousarray(photo.shrunk(shrink))
    return Preview(shrink, simplejpeg.encode_jpeg(small, 88, "RGB", "420", fastdct=True))
