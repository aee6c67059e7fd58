"""Earth-centred metres, in which one search serves a canal of any length."""

from collections.abc import Sequence

import numpy as np
import shapely
from pyproj import Transformer

from ...schemas.arrays import Array
from .centerline import GEOD

# Ground is taken at height zero, since flights may disagree about its datum. Walls keep their
# heights and are lifted clear of it, so that the two never meet.
WALL_LIFT_M = 20_000.0
_TO_EARTH = Transformer.from_crs("EPSG:4979", "EPSG:4978", always_xy=True)


def earth_centred_m(lonlat: Array, height_m: Array | float = 0.0) -> Array:
    return _transformed(np.c_[lonlat, np.broadcast_to(height_m, len(lonlat))], "FORWARD")


def ground_lonlat(points_m: Array) -> Array:
    return _transformed(points_m, "INVERSE")[:, :2]


def _transformed(points: Array, direction: str) -> Array:
    # pyproj takes an array of one number for a scalar, which NumPy objects to.
    axes = points.T.tolist() if len(points) == 1 else points.T
    return np.column_stack(_TO_EARTH.transform(*axes, direction=direction))


def is_on_wall(points_m: Array) -> Array:
    return norms(points_m / (1, 1, GEOD.b / GEOD.a)) > GEOD.a + WALL_LIFT_M / 2


def metres_per_degree(lat: Array | float) -> Array:
    """Give the length of a degree of longitude and of latitude, in the last axis."""
    radians = np.radians(lat)
    flattened = 1 - GEOD.es * np.sin(radians) ** 2
    scales = [np.cos(radians) / np.sqrt(flattened), (1 - GEOD.es) / flattened**1.5]
    return np.radians(GEOD.a) * np.stack(scales, axis=-1)


def padded(box: Array, margin_m: float) -> Array:
    """Widen a box of longitude and latitude on every side."""
    pad = margin_m / metres_per_degree(box[1])
    return np.r_[box[:2] - pad, box[2:] + pad]


def box_around(boxes: Array) -> Array:
    """Give the box that holds all the boxes. It is NaN if there are none."""
    boxes = np.vstack([np.full(4, np.nan), boxes])
    return np.r_[np.fmin.reduce(boxes[:, :2]), np.fmax.reduce(boxes[:, 2:])]


def box_shape(box: Array | Sequence[float]) -> shapely.Polygon:
    west, south, east, north = map(float, box)
    return shapely.box(west, south, east, north)


def overlap(boxes: Array, box: Array) -> Array:
    west, south, east, north = boxes.T
    return (west <= box[2]) & (south <= box[3]) & (east >= box[0]) & (north >= box[1])


def dots(a: Array, b: Array) -> Array:
    return np.einsum("...i,...i", a, b)


def norms(vectors: Array) -> Array:
    return np.sqrt(dots(vectors, vectors))
