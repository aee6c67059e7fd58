"""Which pieces are the same crack."""

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ...schemas.arrays import Array
from ..geometry.lines import line_length
from ..locate.pieces import Piece

# A crack fades, or passes under a joint or a tuft, for up to this many pixels.
GAP_PX = 70
_FACING = np.cos(np.radians(42))
_END_VERTICES = 14


def group_pieces(pieces: list[Piece]) -> list[list[Piece]]:
    if not pieces:
        return []
    lines = [shapely.LineString(piece.line_xyz[:, :2]) for piece in pieces]
    reach_m = np.array([max(2 * piece.slack_m, gap_limit_m(piece)) for piece in pieces])
    near = shapely.STRtree(lines).query(lines, "dwithin", reach_m)
    links = [
        (a, b)
        for a, b in np.unique(np.sort(near, axis=0), axis=1).T.tolist()
        if a != b and _same_crack(pieces[a], pieces[b], lines[a], lines[b])
    ]
    rows, columns = np.array(links, int).reshape(-1, 2).T
    count, labels = connected_components(
        coo_array((np.ones(len(links)), (rows, columns)), (len(pieces),) * 2), directed=False
    )
    groups: list[list[Piece]] = [[] for _ in range(count)]
    for piece, label in zip(pieces, labels, strict=True):
        groups[label].append(piece)
    return groups


def gap_limit_m(piece: Piece) -> float:
    return GAP_PX * float(np.median(piece.gsd_mm)) / 1000


def tolerance_m(a: Piece, b: Piece) -> float:
    """Within one photo there is no pose error between two lines."""
    if a.frame == b.frame:
        return 8 * float(np.median(a.gsd_mm)) / 1000
    return a.slack_m + b.slack_m


def _same_crack(a: Piece, b: Piece, line_a: shapely.LineString, line_b: shapely.LineString) -> bool:
    if a.blob == b.blob or line_a.distance(line_b) < tolerance_m(a, b):
        return True
    # A scrap must not reach farther than it is long, or noise would chain into cracks.
    limit_m = min(gap_limit_m(a), 0.6 * (line_length(a.line_xyz) + line_length(b.line_xyz)))
    return any(
        continues(end_a, end_b, limit_m) for end_a in ends(a.line_xyz) for end_b in ends(b.line_xyz)
    )


def ends(line_xyz: Array) -> list[tuple[Array, Array]]:
    """Each end's point, and the unit direction in which the line leaves through it."""
    inner = min(_END_VERTICES, len(line_xyz) - 1)
    tips = [(line[0], line[0] - line[inner]) for line in (line_xyz, line_xyz[::-1])]
    return [(point, way / (np.linalg.norm(way) + 1e-12)) for point, way in tips]


def continues(a: tuple[Array, Array], b: tuple[Array, Array], limit_m: float) -> bool:
    """Two ends that point at each other. Those of parallel cracks do not."""
    gap = b[0] - a[0]
    gap_m = float(np.linalg.norm(gap))
    return gap_m < limit_m and min(gap @ a[1], -gap @ b[1]) > _FACING * gap_m
