"""Any segmentation model as a detector."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from ....schemas.arrays import Array
from ....schemas.photo_results import Window
from .detector import FLOOR, Box
from .tiles import Tiling


@dataclass(frozen=True)
class DenseDetector:
    predict: Callable[[Array], Array]  # H x W x 3 pixels to probabilities, at any resolution
    tiling: Tiling
    line_check: None = None

    def mark(self, rgb: Array, window: Window, probability: Array) -> list[Box]:
        for tile in self.tiling.cut(rgb, window):
            values = cv2.resize(self.predict(self.tiling.shrunk(tile)), tile.pixels.shape[1::-1])
            rows, columns = np.nonzero(values > FLOOR)
            tile.write(
                rows, columns, np.rint(255 * values[rows, columns]).astype(np.uint8), probability
            )
        return []
