"""The shipped surface, glance and clarity networks, on a CPU."""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np
from scipy.special import expit, softmax

from ....schemas.arrays import Array
from ..detect.cpu import CpuGraph
from ..networks.weights_file import CLARITY_PATCH_PX, GLANCE_SHRINK, SURFACE_CELL_PX, graph_paths
from ..pyramid import shrunk
from .cells import cell_statistics

HEAD_START = "BatchNormInference"  # the layer that standardises the backbone's features
_PATCH_PX = 2 * SURFACE_CELL_PX  # the backbone's
_BATCH = 16
# At this multiple of the network's width, nine in ten cracks drawn on real concrete are found.
_SURE_FACTOR = 1.4


@cache
def _surface_graph() -> CpuGraph:
    # Of any shape, since a fixed one takes seconds to compile.
    return CpuGraph(graph_paths().surface.read_bytes(), also_input_of=HEAD_START)


@cache
def _clarity_graph() -> CpuGraph:
    shape = (_BATCH, CLARITY_PATCH_PX, CLARITY_PATCH_PX)
    return CpuGraph(graph_paths().clarity.read_bytes(), shape)


@cache
def _glance_graph() -> CpuGraph:
    return CpuGraph(graph_paths().glance.read_bytes())


def load_networks() -> None:
    """Compile them now, so that the first photo need not wait."""
    for graph in (_surface_graph, _glance_graph, _clarity_graph):
        graph()


def shares_and_features(rgb: Array) -> tuple[Array, Array]:
    """Run the surface network. Features are rows x columns x numbers, on a grid half as fine."""
    shares, features = _surface_graph().run_all(rgb[None])
    return shares[0].copy(), np.moveaxis(features[0], 0, -1).astype(np.float32)


def material_shares(rgb: Array, model: Callable[[Array], Array] | None = None) -> Array:
    """For each cell of a shrunk photo: each material's probability, then the veil of glare.

    An owner's `model` answers in place of the shipped one.
    """
    padded = _padded(rgb, _PATCH_PX)
    return _own_cells(rgb, model(padded) if model else _surface_graph().run(padded[None])[0])


def glance_shares(rgb: Array) -> Array:
    """Give the same for a tenth of the work, and less surely."""
    padded = _padded(rgb, GLANCE_SHRINK * _PATCH_PX)
    _, features = _surface_graph().run_all(shrunk(padded, GLANCE_SHRINK)[None])
    logits = _glance_graph().run(features, cell_statistics(padded)[None])[0]
    return _own_cells(rgb, np.dstack([*softmax(logits[:-1], axis=0), expit(logits[-1])]))


def _padded(rgb: Array, step_px: int) -> Array:
    below, beside = (-side % step_px for side in rgb.shape[:2])
    return cv2.copyMakeBorder(rgb, 0, below, 0, beside, cv2.BORDER_REFLECT)


def _own_cells(rgb: Array, shares: Array) -> Array:
    rows, columns = (-(-side // SURFACE_CELL_PX) for side in rgb.shape[:2])
    return shares[:rows, :columns].copy()


def patch_clarity(rgb: Array, spacing_px: float, wanted: Array | None = None) -> Array:
    """On an even grid over a photo: the blur's sigma, and the thinnest crack that would nearly
    always be found, both in pixels.

    With a map of how `wanted` each part is, most patches of no interest are left as NaN.
    """
    side, green = CLARITY_PATCH_PX, rgb[..., 1]
    if min(green.shape) < side:
        green = np.pad(green, [(0, max(0, side - size)) for size in green.shape], "symmetric")
    corners = []
    for size in green.shape:
        count = max(1, round(size / max(spacing_px, side)))
        middles = (np.arange(count) + 0.5) * size / count
        corners.append((middles - side / 2).astype(int).clip(0, size - side))
    judged = np.ones([len(own) for own in corners], bool)
    if wanted is not None:
        judged = cv2.resize(wanted, judged.shape[::-1], interpolation=cv2.INTER_AREA) > 0.1
        judged[::2, ::2] = True  # so that every patch has a judged one beside it
    rows, columns = np.nonzero(judged)
    views = np.lib.stride_tricks.sliding_window_view(green, (side, side))
    patches = views[corners[0][rows], corners[1][columns]]
    batches = np.resize(patches, (-(-len(patches) // _BATCH), _BATCH, side, side))
    logs = np.concatenate([_clarity_graph().run(batch).copy() for batch in batches])
    sizes_px = np.full((*judged.shape, 2), np.nan, np.float32)
    sizes_px[judged] = np.exp(logs[: len(patches)]) * (1, _SURE_FACTOR)
    return sizes_px
