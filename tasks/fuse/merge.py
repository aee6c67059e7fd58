"""One set of branches from the overlapping pieces of a crack."""

import numpy as np
import shapely
from scipy.spatial import KDTree

from ...schemas.arrays import Array
from ..geometry.lines import runs, smooth, unit_normals
from ..locate.pieces import Piece
from .grouping import Tolerances, continues, ends


def merge_pieces(pieces: list[Piece]) -> list[Array]:
    """The best piece whole, then whatever each other adds, so that no stretch counts twice."""
    pieces = sorted(pieces, key=lambda p: -float(p.trace.probability.sum()))
    tolerances = Tolerances(pieces)
    lines = _averaged(pieces, tolerances)
    shapes = [shapely.LineString(line[:, :2]) for line in lines]
    index = shapely.STRtree(shapes)
    kept: list[list[Array]] = []  # the stretches that each piece adds
    for number, line in enumerate(lines):
        near = index.query(
            shapes[number], "dwithin", tolerances.slack_m[number] + tolerances.slack_m.max()
        )
        earlier = [(n, part) for n in sorted(near[near < number].tolist()) for part in kept[n]]
        if not earlier:
            kept.append([line])
            continue
        owners = np.concatenate([np.full(len(part), n) for n, part in earlier])
        # Branches of one blob meet at a fork, and are never the same stretch.
        limits_m = tolerances.between_m(owners, number) * (
            tolerances.blobs[owners] != tolerances.blobs[number]
        )
        kept.append(_new_stretches(line, np.concatenate([part for _, part in earlier]), limits_m))
    branches = [part for parts in kept for part in parts]
    merged = shapely.line_merge(
        shapely.MultiLineString(branches + _bridges(branches, tolerances.gap_m[0]))
    )
    return [shapely.get_coordinates(part, include_z=True) for part in shapely.get_parts(merged)]


def _new_stretches(line: Array, kept: Array, limits_m: Array) -> list[Array]:
    """The parts of `line` away from the kept vertices, each joined to them where it leaves."""
    apart_m, nearest = map(np.asarray, KDTree(kept[:, :2]).query(line[:, :2]))
    stretches = []
    for run in runs(apart_m >= limits_m[nearest]):
        if run.stop - run.start >= 3:
            before = kept[nearest[[run.start]]] if run.start else kept[:0]
            after = kept[nearest[[run.stop - 1]]] if run.stop < len(line) else kept[:0]
            stretches.append(np.concatenate([before, line[run], after]))
    return stretches


def _averaged(pieces: list[Piece], tolerances: Tolerances) -> list[Array]:
    """Each line, moved sideways to the mean of the photos that show the same stretch."""
    points = np.concatenate([piece.line_xyz[:, :2] for piece in pieces])
    owners = np.repeat(np.arange(len(pieces)), [len(piece.line_xyz) for piece in pieces])
    frames = tolerances.frames[owners]
    pulls_xy, votes = np.zeros_like(points), np.ones(len(points))
    for frame in np.unique(frames):
        own, others = np.flatnonzero(frames == frame), np.flatnonzero(frames != frame)
        apart_m, nearest = KDTree(points[own]).query(points[others])
        same = apart_m < tolerances.between_m(owners[others], owners[own[nearest]])
        pulls_xy[others] += same[:, None] * (points[own[nearest]] - points[others])
        votes[others] += same
    lines, starts = [], np.flatnonzero(np.diff(owners)) + 1
    for piece, pull_xy in zip(pieces, np.split(pulls_xy / votes[:, None], starts), strict=True):
        line = piece.line_xyz.copy()
        if pull_xy.any():
            normals = unit_normals(line[:, :2], 4)
            line[:, :2] += smooth(normals * np.sum(pull_xy * normals, axis=1, keepdims=True), 4)
        lines.append(line)
    return lines


def _bridges(branches: list[Array], limit_m: float) -> list[Array]:
    """Straight links over the gaps between ends that face each other, the shortest first."""
    tips = np.concatenate([ends(branch) for branch in branches])
    points = tips[:, 0]
    tree = KDTree(points)
    free = tree.query_ball_point(points, 1e-9, return_length=True) == 1
    pairs = tree.query_pairs(limit_m, output_type="ndarray")
    pairs = pairs[
        (pairs[:, 0] // 2 != pairs[:, 1] // 2)
        & continues(tips[pairs[:, 0]], tips[pairs[:, 1]], limit_m)
    ]
    bridges = []
    for pair in pairs[
        np.argsort(np.linalg.norm(points[pairs[:, 0]] - points[pairs[:, 1]], axis=1))
    ]:
        if free[pair].all():
            bridges.append(points[pair])
            free[pair] = False
    return bridges
