"""A second pass over a shrunk copy, for photos taken from very near."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...schemas.arrays import Array
from ...schemas.looks import Window
from .blobs import find_blobs
from .detector import Detector

_USUAL_MM_PER_PX = 4.8
_MOST_SHRINK = 6
_LEAST_SIDE_PX = 32


def mark_from_afar(
    rgb: Array, windows: Sequence[Window], mm_per_px: float, detector: Detector, probability: Array
) -> None:
    """Adds to `probability`. From near, the network sees so little of a crack at once that a smooth
    stretch looks like a joint, and the crack would be shorter than from higher up."""
    shrink = min(int(_USUAL_MM_PER_PX / mm_per_px), _MOST_SHRINK) if mm_per_px else 1
    for left, top, right, bottom in windows if shrink > 1 else ():
        columns, rows = (right - left) // shrink, (bottom - top) // shrink
        if min(columns, rows) < _LEAST_SIDE_PX:
            continue
        part = rgb[top : top + rows * shrink, left : left + columns * shrink]
        small = cv2.resize(part, (columns, rows), interpolation=cv2.INTER_AREA)
        found = np.zeros((rows, columns), np.uint8)
        detector.mark(small, Window(0, 0, columns, rows), found)
        for blob in find_blobs(found):
            (x, y), (tall, wide) = blob.corner_px, blob.mask.shape
            own = found[y : y + tall, x : x + wide] * blob.mask
            own = cv2.resize(own, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_LINEAR)
            target = probability[top + y * shrink :, left + x * shrink :][
                : len(own), : own.shape[1]
            ]
            np.maximum(target, own, out=target)
