"""From a blob of likely pixels to measured centrelines."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, dijkstra
from skimage.morphology import skeletonize

from ....schemas.arrays import Array
from ....schemas.photo_results import Trace
from ...geometry.lines import resample, smooth
from .blobs import Blob
from .crossings import bridge_crossings
from .profile import Clarity, measure_across

_MIN_BRANCH_PX = 16
_VERTEX_PX = 2.0
_AROUND = np.delete(np.argwhere(np.ones((3, 3))) - 1, 4, axis=0)


def trace_blob(
    rgb: Array, probability: Array, blob: Blob, number: int, clarity_at: Callable[[Array], Clarity]
) -> Iterator[tuple[Trace, Clarity]]:
    """Thin a blob to branches, move each onto the dark centre, and measure its width."""
    mask = cv2.morphologyEx(np.pad(blob.mask, 2).view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3)))
    half_width_px = cv2.distanceTransform(mask, cv2.DIST_L2, 3)
    for path in _branches(skeletonize(mask), half_width_px):
        pixels = (path[:, ::-1] - 2 + blob.corner_px).clip(0, np.array(rgb.shape[1::-1]) - 1)
        line, clarity = smooth(pixels, 1.2), clarity_at(pixels)
        along = np.column_stack(
            [line, half_width_px[tuple(path.T)], probability[pixels[:, 1], pixels[:, 0]] / 255]
        )
        values = resample(line, _VERTEX_PX, along)
        line_px, width_px = measure_across(rgb, values[:, :2], values[:, 2], clarity)
        parts = *bridge_crossings(rgb, line_px, width_px), values[:, 3]
        line_px, width_px, sureness = (part.astype(np.float32) for part in parts)
        yield Trace(number, line_px, width_px, sureness, width_doubt=clarity.width_doubt), clarity


def _branches(skeleton: Array, half_width_px: Array) -> Iterator[Array]:
    """(row, column) paths: the longest through the skeleton, then each branch long enough to be
    more than a bump on the outline."""
    pixels = np.argwhere(skeleton)
    if not len(pixels):
        return
    graph = _neighbour_graph(pixels, skeleton.shape[1])
    shortest_px = max(_MIN_BRANCH_PX, 5 * float(np.median(half_width_px[skeleton])))
    end = int(breadth_first_order(graph, 0, return_predecessors=False)[-1])
    distance, previous = dijkstra(graph, indices=end, return_predecessors=True)
    tips = np.setdiff1d(np.flatnonzero(previous >= 0), previous)
    steps, reached = previous.tolist(), {end}
    for tip in tips[np.argsort(-distance[tips], kind="stable")].tolist():
        path = [tip]
        while path[-1] not in reached:
            path.append(steps[path[-1]])
        if distance[tip] - distance[path[-1]] >= (
            shortest_px if len(reached) > 1 else _MIN_BRANCH_PX
        ):
            yield pixels[path[::-1]]
        reached.update(path)


def _neighbour_graph(pixels: Array, width: int) -> csr_array:
    """`pixels` are in row order, and none touches the array's edge."""
    keys = pixels[:, 0] * width + pixels[:, 1]
    wanted = keys[:, None] + _AROUND @ (width, 1)
    targets = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    linked = keys[targets] == wanted
    starts = np.concatenate([[0], np.cumsum(linked.sum(axis=1))])
    lengths = np.hypot(*_AROUND.T)[linked.nonzero()[1]]
    return csr_array((lengths, targets[linked], starts), (len(keys),) * 2)
