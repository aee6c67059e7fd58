"""Long dark ridges in a small copy of the picture: the places where a wide joint may be."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ...schemas.arrays import Array

CELL_MM = 45.0  # the widest joint is then four cells across, however low the flight
# Width times darkness, over a cell's width, is what a thin line takes from its cell's brightness.
_LEAST_DARKNESS_MM = 14.0
_KEPT_BY_BLUR = 0.35
_FLANK_CELLS = 3
_AHEAD_CELLS = np.array([-7, -3, 1, 2, 5, 8])  # the long steps pass over a crossing joint
_ALIGNED = np.cos(np.radians(12))
_PAD = 9


class Ridges(NamedTuple):
    """A row for each point."""

    points: Array
    normals: Array
    lines: Array  # points on one line share a number


def find_ridges(grey: Array, cell_mm: float, least_cells: float) -> Ridges:
    """Points are linked only where they run the same way, so crossing joints stay apart."""
    least = _KEPT_BY_BLUR * _LEAST_DARKNESS_MM / cell_mm
    padded = cv2.copyMakeBorder(grey, _PAD, _PAD, _PAD, _PAD, cv2.BORDER_REPLICATE)
    soft = cv2.GaussianBlur(padded.astype(np.float32), (5, 5), 1.0)
    rough = cv2.convertScaleAbs(soft)
    around = cv2.morphologyEx(rough, cv2.MORPH_CLOSE, np.ones((2 * _FLANK_CELLS + 1,) * 2))
    dark = rough < cv2.convertScaleAbs(around, alpha=1 - least)
    dark[:_PAD] = dark[-_PAD:] = dark[:, :_PAD] = dark[:, -_PAD:] = False

    values, stride, at = soft.ravel(), soft.shape[1], np.flatnonzero(dark)
    xx, yy, falling, rising = (
        values[at - step] + values[at + step] - 2 * values[at]
        for step in (1, stride, stride + 1, stride - 1)
    )
    angles = np.arctan2((falling - rising) / 2, xx - yy) / 2
    cos, sin = np.cos(angles), np.sin(angles)

    def cells(right: Array, down: Array) -> Array:
        return np.rint(right).astype(int) + stride * np.rint(down).astype(int)

    near, far, here = cells(cos, sin), cells(_FLANK_CELLS * cos, _FLANK_CELLS * sin), values[at]
    before, after = values[at - near], values[at + near]
    on = (here < before) & (here <= after)
    on &= here < (1 - least) * np.minimum(values[at - far], values[at + far])
    at, cos, sin = at[on], cos[on], sin[on]

    numbers = np.full(len(values), -1, np.int32)
    for side in (-1, 1, 0):  # a step ahead may land a cell beside the line
        numbers[at + side * near[on]] = np.arange(len(at))
    others = numbers[at[:, None] + cells(np.outer(-sin, _AHEAD_CELLS), np.outer(cos, _AHEAD_CELLS))]
    a, b = np.nonzero(others >= 0)[0], others[others >= 0]
    aligned = np.abs(cos[a] * cos[b] + sin[a] * sin[b]) > _ALIGNED
    links = coo_array((np.ones(aligned.sum()), (a[aligned], b[aligned])), (len(at),) * 2)
    lines = connected_components(links, directed=False)[1]
    long = np.bincount(lines)[lines] >= 0.6 * least_cells
    points = np.column_stack(np.divmod(at[long], stride)[::-1]) - _PAD
    return Ridges(points.astype(float), np.column_stack([cos[long], sin[long]]), lines[long])


def band_axes(grey: Array) -> list[Array]:
    """The two ends of each long dark band, for a close-up that a joint fills much of."""
    soft = cv2.medianBlur(grey, 5)
    dark = soft < 0.6 * np.quantile(soft, 0.8)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(dark.view(np.uint8))
    axes = []
    for label in 1 + np.flatnonzero(stats[1:, 2:4].max(axis=1) > 0.7 * min(grey.shape)):
        band = labels == label
        # From its edges, since the frame cuts a slanting band's ends askew.
        field = cv2.GaussianBlur(band.astype(np.float32), (0, 0), 3)
        slopes = np.stack(np.gradient(field)[::-1]).reshape(2, -1)
        way = np.linalg.eigh(slopes @ slopes.T)[1][:, 0]
        points = np.argwhere(band)[:, ::-1]
        along = (points - points.mean(axis=0)) @ way
        axes.append(points.mean(axis=0) + np.outer([along.min(), along.max()], way))
    return axes
