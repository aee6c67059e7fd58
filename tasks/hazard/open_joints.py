"""The stretches of a joint that are past its width limit."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ...schemas.arrays import Array
from ..fuse.cracks import Crack, centre_xyz
from ..geometry.lines import line_length, resample
from ..locate.pieces import Piece

_STEP_M = 0.04
_AVERAGE_M = 0.25  # each way
_BREAK_M = 1.0  # open stretches nearer than this are one repair
_SHORTEST_M = 0.4


def open_stretches(joint: Crack, limit_mm: float) -> list[Crack]:
    """A joint may run for the whole flight and be open at one slab, which its mean would hide."""
    branches = [resample(line, _STEP_M) for line in joint.branches_xyz]
    tree = KDTree(np.concatenate(branches))
    nearest = [np.asarray(tree.query(piece.line_xyz)[1]) for piece in joint.pieces]
    widths_mm = np.concatenate([piece.width_mm for piece in joint.pieces])
    excess_mm = np.bincount(np.concatenate(nearest), widths_mm - limit_mm, tree.n)
    is_open = _within(tree, _AVERAGE_M) @ excess_mm > 0
    if not is_open.any():
        return []
    labels = np.full(tree.n, -1)
    labels[is_open] = connected_components(_within(KDTree(tree.data[is_open]), _BREAK_M))[1]

    lines: dict[int, list[Array]] = defaultdict(list)
    starts = np.cumsum([len(line) for line in branches])[:-1]
    for line, own in zip(branches, np.split(labels, starts), strict=True):
        for label, span in _spans(own):
            lines[label].append(line[span])
    pieces: dict[int, list[Piece]] = defaultdict(list)
    for piece, samples in zip(joint.pieces, nearest, strict=True):
        for label, span in _spans(labels[samples]):
            pieces[label].append(piece.part(span))
    return [
        replace(joint, pieces=pieces[label], branches_xyz=own, centre_xyz=centre_xyz(own))
        for label, own in sorted(lines.items())
        if pieces[label] and sum(map(line_length, own)) >= _SHORTEST_M
    ]


def _within(tree: KDTree, reach_m: float) -> coo_array:
    pairs = tree.sparse_distance_matrix(tree, reach_m, output_type="ndarray")
    return coo_array((np.ones(len(pairs)), (pairs["i"], pairs["j"])), (tree.n, tree.n))


def _spans(labels: Array) -> list[tuple[int, slice]]:
    """For each label, from its first vertex to its last."""
    places = ((label, np.flatnonzero(labels == label)) for label in np.unique(labels[labels >= 0]))
    return [(int(label), slice(at[0], at[-1] + 1)) for label, at in places if len(at) > 1]
