"""Plans each further round of photos, and draws the final map of coverage."""

from dataclasses import replace

import numpy as np
import shapely
from scipy.spatial import KDTree

from ....infra.clock import timed
from ....schemas.arrays import Array
from ....schemas.observations import Observations
from ....schemas.photo_results import Request
from ...geometry.lines import resample
from ...geometry.orientation import Orientation
from ..cracks import NEAR_PX, Crack, Piece
from ..findings import Tract
from .coverage import CoverageMap, with_openings
from .plan import plan_cover, plan_second_look

_OVERLAP_M = 0.5
_WIDE_JOINT_MM = 42.0
_SURE = 0.9
_FINENESS = 2


def look_again(
    orientation: Orientation, observations: Observations, coverage: CoverageMap, pieces: list[Piece]
) -> list[Request]:
    """Plan windows on the ground not yet seen, and a second view of each piece of crack."""
    points_xyz, views = _wanted_views(pieces)
    # What lies past the section's border is the next one's.
    own = shapely.contains_xy(coverage.lining().buffer(_OVERLAP_M, 1), *points_xyz[:, :2].T)
    points_xyz, views = points_xyz[own], views[own]
    wanted = plan_cover(orientation, observations, coverage.worth_another_look())
    with timed("cover"):
        return wanted + plan_second_look(orientation, observations, points_xyz, views)


def _wanted_views(pieces: list[Piece]) -> tuple[Array, Array]:
    """Give points along the cracks and the wide parts of joints, and how many photos should
    look at each. One may have had glare or a shadow on it, so a third settles a contradiction."""
    samples = [
        piece.line_xyz[piece.width_mm > _WIDE_JOINT_MM][::2]
        if piece.trace.joint
        else resample(piece.line_xyz, NEAR_PX * piece.pixel_m)
        for piece in pieces
    ]
    points_xyz = np.concatenate([np.empty((0, 3)), *samples])
    owners = np.repeat(np.arange(len(pieces)), [len(own) for own in samples])
    frames = np.array([piece.frame for piece in pieces], int)[owners]
    reach_m = np.array([2 * piece.slack_m for piece in pieces])[owners]
    tree, shared = KDTree(points_xyz[:, :2]), np.zeros(len(owners), bool)
    a, b = tree.query_pairs(np.median(reach_m) if len(owners) else 0, output_type="ndarray").T
    shared[np.r_[a, b][np.tile(frames[a] != frames[b], 2)]] = True

    # Branches go with their blob, or each twig that one photo misses would cost a third photo.
    blobs = np.unique([piece.blob for piece in pieces], axis=0, return_inverse=True)[1][owners]
    sure = np.array([piece.trace.probability.mean() for piece in pieces])[owners]
    counts = np.bincount(blobs)
    disputed = (2 * np.bincount(blobs, shared) < counts) & (
        np.bincount(blobs, sure) > _SURE * counts
    )
    return points_xyz, 2 + disputed[blobs]


def map_coverage(
    orientation: Orientation, observations: Observations, coverage: CoverageMap, cracks: list[Crack]
) -> list[Tract]:
    """Cut the final pieces: finer where the ground is not all alike, and with openings cut out."""
    outlines = [
        shapely.LineString(piece.line_xyz[:, :2]).buffer(float(piece.width_mm.mean()) / 2000, 2)
        for crack in cracks
        if crack.is_opening
        for piece in crack.pieces
    ]
    if not coverage.is_plain:
        coverage = CoverageMap(orientation, observations, _FINENESS)
    with timed("map_coverage"):
        return with_openings(coverage.tracts(), shapely.union_all(outlines))


def by_photo(requests: list[Request]) -> list[Request]:
    """Add each photo's later windows to its first request, so that none is decoded twice."""
    merged: dict[int, Request] = {}
    for request in requests:
        if first := merged.get(request.frame):
            request = replace(first, windows=first.windows + request.windows)
        merged[request.frame] = request
    return list(merged.values())
