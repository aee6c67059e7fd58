"""The interface that every model sits behind."""

from typing import Protocol

from ...schemas.arrays import Array
from ...schemas.looks import Window

CELL_PX = 4  # the shipped network answers for a cell of this many pixels squared at once
# Below this probability a pixel is reported as 0, so that most of a map is never touched.
FLOOR = 0.2


class Detector(Protocol):
    def mark(self, rgb: Array, window: Window, probability: Array) -> None:
        """Write crack probability, 0 to 255, into the window of a zeroed map the size of `rgb`."""
        ...
