"""From a probability map to centrelines."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import cv2
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from skimage.morphology import skeletonize

from ...schemas.arrays import Array
from ...schemas.looks import Request, Trace, Window
from ..geometry.lines import resample, smooth
from .blobs import find_blobs
from .crossings import bridge_crossings
from .follow import follow_on
from .joints import find_joints, is_ruled, off_joints
from .lookalikes import is_stain, vertices_on_joint
from .profile import measure_across
from .thumbnail import Thumbnail, make_thumbnail

_MIN_LINE_PX = 10
_MIN_BRANCH_PX = 16
_VERTEX_PX = 2.0


def trace_photo(
    rgb: Array, probability: Array, thumbnail: Thumbnail, request: Request
) -> tuple[Trace, ...]:
    """Every line in the windows of one photo of a flight."""
    joints = find_joints(rgb, thumbnail, request.gsd_mm, request.windows)
    return (*off_joints(follow_on(rgb, trace_cracks(rgb, probability)), joints), *joints)


def trace_picture(rgb: Array, probability: Array, mm_per_px: float | None) -> list[list[Trace]]:
    """The branches of each crack in a picture with no pose, and with a scale each joint too."""
    traces, joints = trace_cracks(rgb, probability), []
    if mm_per_px:
        whole = Window(0, 0, rgb.shape[1], rgb.shape[0])
        joints = find_joints(rgb, make_thumbnail(rgb), mm_per_px, [whole])
    groups = [list(own) for _, own in groupby(off_joints(traces, joints), lambda t: t.blob)]
    for group in groups:
        if mm_per_px and len(group) == 1 and is_ruled(group[0], mm_per_px):
            group[0] = replace(group[0], joint=True)
    return groups + [[joint] for joint in joints]


def trace_cracks(rgb: Array, probability: Array) -> tuple[Trace, ...]:
    traces = []
    for number, blob in enumerate(find_blobs(probability)):
        mask = cv2.morphologyEx(
            np.pad(blob.mask, 2).view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3))
        )
        half_width_px = cv2.distanceTransform(mask, cv2.DIST_L2, 3)
        for path in _branches(skeletonize(mask), half_width_px):
            pixels = (path[:, ::-1] - 2 + blob.corner_px).clip(0, np.array(rgb.shape[1::-1]) - 1)
            line = smooth(pixels, 1.2)
            along = np.column_stack(
                [line, half_width_px[tuple(path.T)], probability[pixels[:, 1], pixels[:, 0]] / 255]
            )
            values = resample(line, _VERTEX_PX, along)
            line_px, width_px, darkness, _ = measure_across(rgb, values[:, :2], values[:, 2])
            start, cut = (vertices_on_joint(rgb, way) for way in (line_px[::-1], line_px))
            own = slice(start, len(line_px) - cut)
            long_enough = len(line_px[own]) >= _MIN_LINE_PX / _VERTEX_PX
            if long_enough and not is_stain(rgb, line_px[own], darkness[own]):
                parts = *bridge_crossings(rgb, line_px[own], width_px[own]), values[own, 3]
                line_px, width_px, sureness = (part.astype(np.float32) for part in parts)
                traces.append(Trace(number, line_px, width_px, sureness))
    return tuple(traces)


def _branches(skeleton: Array, half_width_px: Array) -> Iterator[Array]:
    """(row, column) paths: the longest through the skeleton, then each branch long enough to be
    more than a bump on the outline."""
    pixels = np.argwhere(skeleton)
    if len(pixels) < _MIN_LINE_PX / 2:
        return
    graph = _neighbour_graph(pixels, skeleton.shape[1])
    shortest_px = max(_MIN_BRANCH_PX, 5 * float(np.median(half_width_px[skeleton])))
    reached = [int(np.nan_to_num(dijkstra(graph, False, 0), posinf=-1).argmax())]
    while True:
        distance, previous, _ = dijkstra(graph, False, reached, True, min_only=True)
        path = [int(np.nan_to_num(distance, posinf=-1).argmax())]
        if distance[path[0]] < (shortest_px if len(reached) > 1 else _MIN_LINE_PX):
            return
        while previous[path[-1]] >= 0:
            path.append(int(previous[path[-1]]))
        reached += path
        yield pixels[path[::-1]]


def _neighbour_graph(pixels: Array, width: int) -> csr_array:
    """`pixels` are in row order, and none touches the array's edge."""
    keys = pixels[:, 0] * width + pixels[:, 1]
    wanted = keys[:, None] + [1, width, width - 1, width + 1]
    targets = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    sources, ways = np.nonzero(keys[targets] == wanted)
    lengths = np.where(ways < 2, 1, np.sqrt(2))
    return csr_array((lengths, (sources, targets[sources, ways])), (len(keys),) * 2)
