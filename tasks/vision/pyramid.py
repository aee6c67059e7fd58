"""Shrunk copies of a picture."""

import cv2

from ...schemas.arrays import Array


def shrunk(picture: Array, shrink: int) -> Array:
    """Average whole blocks of pixels."""
    rows, columns = (side // shrink for side in picture.shape[:2])
    part = picture[: rows * shrink, : columns * shrink]
    return cv2.resize(part, (columns, rows), interpolation=cv2.INTER_AREA)


class Pyramid:
    """A photo, and each shrunk copy that has been asked for. Halving is far quicker than any
    other step, so copies start from a halved one where they can."""

    def __init__(self, rgb: Array) -> None:
        self.rgb, self._copies = rgb, {1: rgb}

    def shrunk(self, shrink: int) -> Array:
        if shrink not in self._copies:
            source = min(shrink & -shrink, shrink // 2)  # the power of two that divides it
            self._copies[shrink] = shrunk(self.shrunk(source), shrink // source)
        return self._copies[shrink]


def quick_shrink(shape: tuple[int, ...], wanted: float) -> int:
    """Round a shrink down to one that is quick to make, and that leaves some pixels."""
    shrink = max(1, min(int(wanted), *shape[:2]))
    return shrink - shrink % 2 * (shrink > 5)
