"""The true lines of a labelled photo. It shares nothing with the tracer that it tests."""

from collections import Counter

import numpy as np
import shapely
from scipy.ndimage import binary_closing
from skimage.morphology import skeletonize

from ...schemas.arrays import Array

_SPUR_PX = 12  # a shorter dead end is a bump on the mask's outline


def mask_lines(mask: Array) -> list[shapely.LineString]:
    """Thin a mask to lines of (column, row), which end at forks."""
    # Mirrored at the edge, or a crack that leaves the picture would fork there.
    padded = binary_closing(np.pad(mask > 0, _SPUR_PX, "symmetric"), iterations=2)
    thin = skeletonize(padded)[_SPUR_PX:-_SPUR_PX, _SPUR_PX:-_SPUR_PX]
    pixels = {(x, y) for y, x in np.argwhere(thin).tolist()}
    steps = [
        ((x, y), (x + dx, y + dy))
        for x, y in sorted(pixels)
        for dx, dy in ((1, 0), (0, 1), (1, 1), (-1, 1))
        if (x + dx, y + dy) in pixels and not (dx and dy and {(x + dx, y), (x, y + dy)} & pixels)
    ]
    lines = _merged(steps)
    ends = Counter(line.coords[end] for line in lines for end in (0, -1))
    kept = [
        line
        for line in lines
        if line.length >= _SPUR_PX or min(ends[line.coords[0]], ends[line.coords[-1]]) > 1
    ]
    return list(shapely.simplify(_merged(kept), 1.0))


def _merged(lines: list) -> list[shapely.LineString]:
    return list(shapely.get_parts(shapely.line_merge(shapely.MultiLineString(lines))))
