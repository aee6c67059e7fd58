"""One set of branches from the overlapping pieces of a crack."""

import numpy as np
import shapely
from scipy.spatial import KDTree

from ...schemas.arrays import Array
from ..geometry.lines import line_length, runs, smooth, unit_normals
from ..locate.pieces import Piece
from .grouping import continues, ends, gap_limit_m, tolerance_m


def merge_pieces(pieces: list[Piece]) -> list[Array]:
    """The best piece whole, then whatever each other adds, so that no stretch counts twice."""
    pieces = sorted(pieces, key=lambda p: -float(p.trace.probability.sum()))
    lines = _averaged(pieces)
    branches, owners = [lines[0]], [pieces[0]]
    for piece, line in zip(pieces[1:], lines[1:], strict=True):
        kept = np.concatenate(branches)
        limits_m = np.repeat(
            # Branches of one blob meet at a fork, and are never the same stretch.
            [0 if o.blob == piece.blob else tolerance_m(o, piece) for o in owners],
            [len(branch) for branch in branches],
        )
        apart_m, nearest = map(np.asarray, KDTree(kept[:, :2]).query(line[:, :2]))
        for run in runs(apart_m >= limits_m[nearest]):
            if run.stop - run.start < 3:
                continue
            before = kept[[nearest[run.start - 1]]] if run.start else kept[:0]
            after = kept[[nearest[run.stop]]] if run.stop < len(line) else kept[:0]
            branches.append(_joined(np.r_[before, line[run], after], kept, len(before), len(after)))
            owners.append(piece)
    branches += _bridges(branches, gap_limit_m(pieces[0]))
    merged = shapely.line_merge(shapely.MultiLineString(branches))
    return [shapely.get_coordinates(part, include_z=True) for part in shapely.get_parts(merged)]


def _joined(line: Array, kept: Array, starts_on: int, ends_on: int) -> Array:
    """A stretch that carries on past an end must start at that very end, or the two overlap."""
    for index, inner, joins in ((0, 1, starts_on), (-1, -2, ends_on)):
        if joins:
            line[index] = kept[np.linalg.norm(kept[:, :2] - line[inner, :2], axis=1).argmin()]
    return line


def _averaged(pieces: list[Piece]) -> list[Array]:
    """Each line, moved sideways to the mean of the photos that show the same stretch."""
    trees = [KDTree(piece.line_xyz[:, :2]) for piece in pieces]
    boxes = shapely.STRtree([shapely.box(*tree.mins, *tree.maxes) for tree in trees])
    lines = []
    for piece, box in zip(pieces, boxes.geometries, strict=True):
        line = piece.line_xyz
        normals = unit_normals(line[:, :2], 4)
        pull_m, votes = np.zeros(len(line)), np.ones(len(line))
        for n in sorted(boxes.query(box, "dwithin", 2 * piece.slack_m).tolist()):
            if pieces[n].frame != piece.frame:
                apart_m, nearest = trees[n].query(line[:, :2])
                same = apart_m < tolerance_m(piece, pieces[n])
                pull_m += same * np.sum(
                    (pieces[n].line_xyz[nearest] - line)[:, :2] * normals, axis=1
                )
                votes += same
        shift = np.column_stack([normals * (pull_m / votes)[:, None], np.zeros(len(line))])
        lines.append(line + smooth(shift, 4))
    return lines


def _bridges(branches: list[Array], limit_m: float) -> list[Array]:
    """Straight links over the gaps between ends that face each other, the shortest first."""
    tips = [(n, tip) for n, branch in enumerate(branches) for tip in ends(branch)]
    points = np.array([tip[0] for _, tip in tips])
    tree = KDTree(points)
    free = tree.query_ball_point(points, 1e-9, return_length=True) == 1
    pairs = tree.query_pairs(limit_m)
    bridges = []
    for a, b in sorted(pairs, key=lambda pair: (line_length(points[list(pair)]), pair)):
        if (
            free[a]
            and free[b]
            and tips[a][0] != tips[b][0]
            and continues(tips[a][1], tips[b][1], limit_m)
        ):
            bridges.append(points[[a, b]])
            free[[a, b]] = False
    return bridges
