"""Measures a crack's height from the crack itself, where two photos show it."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import shapely
from scipy.spatial import KDTree

from ....infra.clock import timed
from ....schemas.arrays import Array
from ...geometry.camera import Camera
from ...geometry.lines import resample, unit_normals
from ...geometry.orientation import Orientation
from ..cracks import Piece
from .locate import piece_slack_m

_CHUNK_VERTICES, _MOST_CHUNKS = 70, 12
_MIN_VERTICES = 15
_MATCH_PX = 2.5
_SEARCH_SIGMAS = 4
_MIN_PARALLAX = 0.08
_POSE_ERROR_PX = 3.0  # what two calibrated photos may still disagree by


@timed("locate")
def triangulate(orientation: Orientation, pieces: list[Piece]) -> list[Piece]:
    """Slide each piece along its rays to where its shape fits another photo's best."""
    cracks, joints = (
        iter(_triangulated(orientation, [piece for piece in pieces if piece.trace.joint == joint]))
        for joint in (False, True)
    )
    return [next(joints if piece.trace.joint else cracks) for piece in pieces]


def _triangulated(orientation: Orientation, pieces: list[Piece]) -> list[Piece]:
    tied = [piece for piece in pieces if orientation.tie_counts[piece.frame]]
    by_frame: dict[int, list[Array]] = defaultdict(list)
    for piece in tied:
        line_px = piece.trace.line_px
        by_frame[piece.frame].append(resample(line_px, 2) if piece.trace.joint else line_px)
    traced = {frame: KDTree(np.concatenate(lines)) for frame, lines in by_frame.items()}
    index = shapely.STRtree([shapely.LineString(piece.line_xyz[:, :2]) for piece in tied])

    moved = []
    for piece in pieces:
        search_m = float(np.clip(_SEARCH_SIGMAS * piece.height_sigma_m, 0.6, 4))
        near = index.query(shapely.LineString(piece.line_xyz[:, :2]), "dwithin", search_m)
        others = sorted({tied[n].frame for n in near} - {piece.frame})
        if orientation.tie_counts[piece.frame] and others and len(piece.line_xyz) >= _MIN_VERTICES:
            piece = _slid(orientation, piece, {frame: traced[frame] for frame in others}, search_m)
        moved.append(piece)
    return moved


def _slid(
    orientation: Orientation, piece: Piece, others: dict[int, KDTree], search_m: float
) -> Piece:
    sight = piece.line_xyz - orientation.cameras[piece.frame].centre_xyz
    per_metre_up = sight / np.minimum(sight[:, 2:], -1e-3)
    borne_out = [
        _bears_out(orientation.cameras[frame], traced, piece, per_metre_up)
        for frame, traced in others.items()
    ]
    if 2 * sum(borne_out) >= len(borne_out):
        return piece
    count, found = len(sight), []
    chunks = np.array_split(np.arange(count), max(1, count // _CHUNK_VERTICES))
    for chunk in chunks[:: len(chunks) // _MOST_CHUNKS + 1]:
        points, ways = piece.line_xyz[chunk[::2]], per_metre_up[chunk[::2]]
        fits = (
            _best_rise(orientation.cameras[f], traced, points, ways, search_m, piece.trace.joint)
            for f, traced in others.items()
        )
        if usable := [fit for fit in fits if fit]:
            found.append((chunk.mean(), *_agreed(usable, piece.height_sigma_m)))
    if not found:
        return piece
    at, rises_m, sigmas_m = np.array(found).T
    sigma_m, rise_m = float(np.median(sigmas_m)), float(np.median(rises_m))
    # The terrain stands unless the crack clearly contradicts it or is surer than it.
    if abs(rise_m) < 3 * sigma_m and piece.height_sigma_m < 2 * sigma_m:
        return piece
    rises_m = np.clip(rises_m, *(rise_m + np.array([-2, 2]) * max(piece.height_sigma_m, sigma_m)))
    line_xyz = piece.line_xyz + per_metre_up * np.interp(np.arange(count), at, rises_m)[:, None]
    gsd_mm = piece.gsd_mm * (1 + rise_m / sight[:, 2])
    slack_m = piece_slack_m(orientation, piece.frame, piece.trace, gsd_mm, sigma_m)
    return replace(piece, line_xyz=line_xyz, gsd_mm=gsd_mm, height_sigma_m=sigma_m, slack_m=slack_m)


def _bears_out(camera: Camera, traced: KDTree, piece: Piece, per_metre_up: Array) -> bool:
    """Whether a photo shows the piece where it lies already, and could not place it much better.
    Raised a little, it must then fit no longer, or the photo says nothing of its height."""
    points_xyz, ways = piece.line_xyz[::4], per_metre_up[::4]
    raised_xyz = points_xyz + _SEARCH_SIGMAS * piece.height_sigma_m * ways
    here, raised = (np.nan_to_num(camera.to_pixels(p), nan=-1e6) for p in (points_xyz, raised_xyz))
    if np.abs(raised - here).max() / _SEARCH_SIGMAS > 2 * _POSE_ERROR_PX:
        return False  # the photo is surer than the terrain
    apart_px = traced.query([here, raised], distance_upper_bound=2 * _MATCH_PX)[0]
    now_px, then_px = np.minimum(apart_px, 2 * _MATCH_PX).mean(axis=1)
    return bool(now_px < _MATCH_PX < then_px)


def _agreed(fits: list[tuple[float, float]], terrain_sigma_m: float) -> tuple[float, float]:
    """Pick the surest of the fits that most others agree with. A short piece can fit the wrong
    stretch in one photo. The terrain has half a vote."""
    rises_m, sigmas_m = np.array([*fits, (0, terrain_sigma_m)]).T
    agree = np.abs(rises_m[:, None] - rises_m) < 2.5 * np.hypot(sigmas_m[:, None], sigmas_m)
    # A vague fit agrees with everything, so it may vote but cannot win.
    votes = np.where(sigmas_m < 3 * sigmas_m[:-1].min(), agree.sum(axis=1) - agree[:, -1] / 2, 0)
    return fits[np.lexsort((sigmas_m[:-1], -votes[:-1]))[0]]


def _best_rise(
    camera: Camera, traced: KDTree, points_xyz: Array, ways: Array, search_m: float, straight: bool
) -> tuple[float, float] | None:
    """Find the rise that lays the points on a line traced in this photo, and its sigma."""
    pixels = camera.to_pixels(points_xyz)
    px_per_m = (camera.to_pixels(points_xyz + 0.1 * ways) - pixels) / 0.1
    rate = float(np.linalg.norm(px_per_m.mean(axis=0)))
    if straight:  # sliding along itself says nothing, however well its ends then fit
        rate = abs(float(px_per_m.mean(axis=0) @ unit_normals(pixels[[0, -1]], 1)[0]))
    range_m = float(np.linalg.norm(points_xyz[0] - camera.centre_xyz))
    if not rate > _MIN_PARALLAX * camera.lens.fx_px / range_m:
        return None
    rises_m = np.arange(-search_m, search_m, 1.5 / rate)

    def misfits_px(rises_m: Array, stride: int) -> Array:
        tried_xyz = points_xyz[::stride] + rises_m[:, None, None] * ways[::stride]
        tried = np.nan_to_num(camera.to_pixels(tried_xyz.reshape(-1, 3)), nan=-1e6)
        apart_px = traced.query(tried, distance_upper_bound=2 * _MATCH_PX)[0]
        return np.minimum(apart_px, 2 * _MATCH_PX).reshape(len(rises_m), -1).mean(axis=1)

    # A few of the points rule out most heights.
    rises_m = rises_m[misfits_px(rises_m, -(-len(points_xyz) // 6)) < 1.8 * _MATCH_PX]
    if not len(rises_m) or (misfit_px := misfits_px(rises_m, 1)).min() > _MATCH_PX:
        return None
    # A straight stretch along the baseline fits at many heights, and so does a twin beside it.
    plausible_m = rises_m[misfit_px < misfit_px.min() + 0.8]
    return float(plausible_m.mean()), float(np.hypot(plausible_m.std(), _POSE_ERROR_PX / rate))
