"""Which pieces are the same crack."""

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ...schemas.arrays import Array
from ..locate.pieces import Piece

# A crack fades, or passes under a joint or a tuft, for this far. A joint may be choked with silt.
_GAP_PX, _LEAST_GAP_M, _JOINT_GAP_M = 70, 0.15, 0.6
PARALLEL = np.cos(np.radians(20))
_SAME_PHOTO_PX = 8
_FACING = np.cos(np.radians(42))
_END_VERTICES = 14


class Tolerances:
    """How far apart two pieces of a list may lie and still be the same stretch."""

    def __init__(self, pieces: list[Piece]) -> None:
        self.frames = np.array([piece.frame for piece in pieces])
        self.blobs = np.unique([piece.blob for piece in pieces], axis=0, return_inverse=True)[1]
        self.pixel_m = np.array([piece.pixel_m for piece in pieces])
        self.slack_m = np.array([piece.slack_m for piece in pieces])
        self.joints = np.array([piece.trace.joint for piece in pieces])
        least_m = np.where(self.joints, _JOINT_GAP_M, _LEAST_GAP_M)
        self.gap_m = np.maximum(_GAP_PX * self.pixel_m, least_m)

    def between_m(self, a: Array | int, b: Array | int) -> Array:
        """Within one photo there is no pose error between two lines."""
        same_photo = self.frames[a] == self.frames[b]
        return np.where(
            same_photo, _SAME_PHOTO_PX * self.pixel_m[a], self.slack_m[a] + self.slack_m[b]
        )


def group_pieces(pieces: list[Piece]) -> list[list[Piece]]:
    if not pieces:
        return []
    tolerances = Tolerances(pieces)
    lines = np.array([shapely.LineString(piece.line_xyz[:, :2]) for piece in pieces])
    gap_m = tolerances.gap_m
    a, b = shapely.STRtree(lines).query(lines, "dwithin", np.maximum(2 * tolerances.slack_m, gap_m))
    linked = tolerances.blobs[a] == tolerances.blobs[b]
    linked |= shapely.distance(lines[a], lines[b]) < tolerances.between_m(a, b)

    # A scrap must not reach farther than it is long, or noise would chain into cracks.
    lengths_m = np.array([piece.length_m for piece in pieces])
    limit_m = np.minimum(gap_m[a], 0.6 * (lengths_m[a] + lengths_m[b]))
    tips = np.array([ends(piece.line_xyz) for piece in pieces])
    linked |= continues(tips[a][:, :, None], tips[b][:, None], limit_m[:, None, None]).any(
        axis=(1, 2)
    )

    # A joint is one with nothing that crosses it, or a grid of them would be a single row.
    chords = tips[:, 1, 0] - tips[:, 0, 0]
    chords /= np.linalg.norm(chords, axis=1, keepdims=True) + 1e-12
    parallel = np.abs(np.sum(chords[a] * chords[b], axis=1)) > PARALLEL
    joints = tolerances.joints
    linked &= (joints[a] == joints[b]) & (parallel | ~joints[a])

    links = coo_array((np.ones(linked.sum()), (a[linked], b[linked])), (len(pieces),) * 2)
    count, labels = connected_components(links, directed=False)
    groups: list[list[Piece]] = [[] for _ in range(count)]
    for piece, label in zip(pieces, labels, strict=True):
        groups[label].append(piece)
    return groups


def ends(line_xyz: Array) -> Array:
    """For each end: its point, and the unit direction in which the line leaves through it."""
    inner = min(_END_VERTICES, len(line_xyz) - 1)
    points = line_xyz[[0, -1]]
    ways = points - line_xyz[[inner, -1 - inner]]
    return np.stack([points, ways / (np.linalg.norm(ways, axis=1, keepdims=True) + 1e-12)], axis=1)


def continues(a: Array, b: Array, limit_m: Array | float) -> Array:
    """Whether ends point at each other. Those of parallel cracks do not."""
    gap = b[..., 0, :] - a[..., 0, :]
    gap_m = np.linalg.norm(gap, axis=-1)
    facing_m = np.minimum(np.sum(gap * a[..., 1, :], axis=-1), np.sum(-gap * b[..., 1, :], axis=-1))
    return (gap_m < limit_m) & (facing_m > _FACING * gap_m)
