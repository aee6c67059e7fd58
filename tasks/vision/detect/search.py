"""The search for cracks in a picture, which `run`, `detect` and `evaluate` all share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

import cv2
import numpy as np

from ....schemas.arrays import Array
from ....schemas.photo_results import Trace, Window
from ..pyramid import Pyramid
from .blobs import Blob, find_blobs
from .detector import Box, Detector
from .joints import find_joints, is_ruled, off_joints
from .line_check import TracedLine, checked
from .profile import Clarity
from .thumbnail import Thumbnail, make_thumbnail
from .trace import trace_blob

_USUAL_MM_PER_PX = 4.8
_MOST_SHRINK = 6


@dataclass(frozen=True)
class Detections:
    probability: Array
    blobs: list[Blob]  # numbered as the cracks' traces are
    traces: tuple[Trace, ...]  # cracks, then wide joints
    boxes: list[Box]  # a box model's own; none for a segmenter

    @cached_property
    def mask(self) -> Array:
        """The pixels of every crack that was traced."""
        mask = np.zeros(self.probability.shape, bool)
        for number in {trace.blob for trace in self.traces if trace.blob >= 0}:
            blob = self.blobs[number]
            (left, top), (tall, wide) = blob.corner_px, blob.mask.shape
            mask[top : top + tall, left : left + wide] |= blob.mask
        return mask

    def line_mask(self) -> Array:
        """The cracks' centrelines, one pixel wide."""
        lines = [t.line_px.round().astype(np.int32) for t in self.traces if not t.joint]
        return cv2.polylines(np.zeros_like(self.probability), lines, False, 1) > 0

    def groups(self) -> list[list[Trace]]:
        """The branches of each crack or joint."""
        return [list(own) for _, own in groupby(self.traces, lambda trace: trace.blob)]


def search_windows(
    rgb: Array,
    detector: Detector,
    windows: Sequence[Window],
    mm_per_px: float,
    thumbnail: Thumbnail | None = None,
    clarity_at: Callable[[Array], Clarity] = lambda _: Clarity(),
) -> Detections:
    """Mark and trace the cracks in the windows and, given a scale above 0, the wide joints."""
    probability = np.zeros(rgb.shape[:2], np.uint8)
    boxes = [box for window in windows for box in detector.mark(rgb, window, probability)]
    # From near, the network sees so little of a crack at once that a smooth stretch is a joint.
    if mm_per_px and (shrink := min(int(_USUAL_MM_PER_PX / mm_per_px), _MOST_SHRINK)) > 1:
        for window in windows:
            _mark_shrunk(rgb, window, shrink, detector, probability)
    blobs = list(find_blobs(probability))
    candidates = [
        TracedLine(trace, blob.evidence, clarity.softness)
        for number, blob in enumerate(blobs)
        for trace, clarity in trace_blob(rgb, probability, blob, number, clarity_at)
    ]
    cracks = [candidate.trace for candidate in candidates]
    if detector.line_check:
        cracks = list(checked(detector.line_check, rgb, probability, candidates))
    joints = []
    if mm_per_px:
        joints = find_joints(rgb, thumbnail or make_thumbnail(Pyramid(rgb)), mm_per_px, windows)
    return Detections(probability, blobs, (*off_joints(cracks, joints), *joints), boxes)


def detect_picture(rgb: Array, detector: Detector, mm_per_px: float | None = None) -> Detections:
    """Search all of a picture that has no pose. With a scale, a ruler-straight line is a joint."""
    found = search_windows(rgb, detector, [Window(0, 0, *rgb.shape[1::-1])], mm_per_px or 0)
    traces = [
        replace(trace, joint=True)
        if mm_per_px and len(group) == 1 and is_ruled(trace, mm_per_px)
        else trace
        for group in found.groups()
        for trace in group
    ]
    return replace(found, traces=tuple(traces))


def _mark_shrunk(
    rgb: Array, window: Window, shrink: int, detector: Detector, probability: Array
) -> None:
    left, top, right, bottom = window
    columns, rows = (right - left) // shrink, (bottom - top) // shrink
    if not columns * rows:
        return
    part = np.s_[top : top + rows * shrink, left : left + columns * shrink]
    small = cv2.resize(rgb[part], (columns, rows), interpolation=cv2.INTER_AREA)
    found = np.zeros((rows, columns), np.uint8)
    detector.mark(small, Window(0, 0, columns, rows), found)
    for blob in find_blobs(found):
        (x, y), (tall, wide) = blob.corner_px, blob.mask.shape
        own = found[y : y + tall, x : x + wide] * blob.mask
        target = probability[part][
            y * shrink : (y + tall) * shrink, x * shrink : (x + wide) * shrink
        ]
        np.maximum(target, cv2.resize(own, None, fx=shrink, fy=shrink), out=target)
