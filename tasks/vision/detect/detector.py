"""The interface that every model sits behind."""

from typing import NamedTuple, Protocol

from ....schemas.arrays import Array
from ....schemas.photo_results import Window

# Below this probability a pixel is reported as 0, so that most of a map is never touched.
FLOOR = 0.2


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float
    label: str
    score: float


class Detector(Protocol):
    @property
    def line_check(self) -> bytes | None:
        """The ONNX graph of a check that has learnt this network's mistakes, if there is one."""
        ...

    def mark(self, rgb: Array, window: Window, probability: Array) -> list[Box]:
        """Write crack probability, 0 to 255, into the window of a zeroed map the size of `rgb`.

        A box model writes the line inside each box, and returns the boxes as well.
        """
        ...
