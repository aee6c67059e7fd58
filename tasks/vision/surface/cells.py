"""What the glance network is told of each cell of a shrunk photo."""

import cv2
import numpy as np

from ....schemas.arrays import Array
from ..networks.weights_file import SURFACE_CELL_PX
from ..pyramid import shrunk


def cell_statistics(rgb: Array) -> Array:
    """Give five planes: mean red, green and blue, and the spread and the grain of green."""
    values = rgb.astype(np.float32)
    green, means = cv2.extractChannel(values, 1), shrunk(values, SURFACE_CELL_PX)
    spread = np.sqrt(np.abs(shrunk(green * green, SURFACE_CELL_PX) - means[..., 1] ** 2))
    grain = shrunk(np.abs(green - cv2.blur(green, (3, 3))), SURFACE_CELL_PX)
    return np.array([*np.moveaxis(means, -1, 0), spread, grain])
