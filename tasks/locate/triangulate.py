"""A crack's height from the crack itself, where two photos show it."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import shapely
from scipy.spatial import KDTree

from ...schemas.arrays import Array
from ..survey import Survey
from .pieces import Piece, piece_slack_m

_CHUNK_VERTICES = 70
_MIN_VERTICES = 15
_MATCH_PX = 2.5
_MIN_PARALLAX = 0.08
_POSE_ERROR_PX = 3.0  # what two calibrated photos may still disagree by


def triangulate_pieces(survey: Survey, pieces: list[Piece]) -> list[Piece]:
    """Slide each piece along its rays to where its shape fits another photo's best."""
    tied = [piece for piece in pieces if survey.tie_counts[piece.frame]]
    by_frame: dict[int, list[Array]] = defaultdict(list)
    for piece in tied:
        by_frame[piece.frame].append(piece.trace.line_px)
    traced = {frame: KDTree(np.concatenate(lines)) for frame, lines in by_frame.items()}
    index = shapely.STRtree([shapely.LineString(piece.line_xyz[:, :2]) for piece in tied])

    moved = []
    for piece in pieces:
        search_m = float(np.clip(4 * piece.height_sigma_m, 0.6, 4))
        near = index.query(shapely.LineString(piece.line_xyz[:, :2]), "dwithin", search_m)
        others = sorted({tied[n].frame for n in near} - {piece.frame})
        if survey.tie_counts[piece.frame] and others and len(piece.line_xyz) >= _MIN_VERTICES:
            piece = _slid(survey, piece, {frame: traced[frame] for frame in others}, search_m)
        moved.append(piece)
    return moved


def _slid(survey: Survey, piece: Piece, others: dict[int, KDTree], search_m: float) -> Piece:
    sight = piece.line_xyz - survey.cameras[piece.frame].centre_xyz
    per_metre_up = sight / np.minimum(sight[:, 2:], -1e-3)
    count, found = len(sight), []
    for chunk in np.array_split(np.arange(count), max(1, count // _CHUNK_VERTICES)):
        points, ways = piece.line_xyz[chunk[::2]], per_metre_up[chunk[::2]]
        fits = (
            _best_rise(survey, f, traced, points, ways, search_m) for f, traced in others.items()
        )
        if best := min((fit for fit in fits if fit), key=lambda fit: fit[1], default=None):
            found.append((chunk.mean(), *best))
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
    slack_m = piece_slack_m(survey, piece.frame, float(np.median(gsd_mm)), sigma_m)
    return replace(piece, line_xyz=line_xyz, gsd_mm=gsd_mm, height_sigma_m=sigma_m, slack_m=slack_m)


def _best_rise(
    survey: Survey, frame: int, traced: KDTree, points_xyz: Array, ways: Array, search_m: float
) -> tuple[float, float] | None:
    """The rise that lays the points on a line traced in `frame`, and its sigma."""
    camera = survey.cameras[frame]
    pixels = camera.to_pixels(points_xyz)
    px_per_m = (camera.to_pixels(points_xyz + 0.1 * ways) - pixels) / 0.1
    rate = float(np.linalg.norm(px_per_m.mean(axis=0)))
    range_m = float(np.linalg.norm(points_xyz[0] - camera.centre_xyz))
    if not rate > _MIN_PARALLAX * camera.lens.fx_px / range_m:
        return None
    rises_m = np.arange(-search_m, search_m, 1.5 / rate)
    tried = camera.to_pixels((points_xyz + rises_m[:, None, None] * ways).reshape(-1, 3))
    apart_px = traced.query(np.nan_to_num(tried, nan=-1e6), distance_upper_bound=2 * _MATCH_PX)[0]
    misfit_px = np.minimum(apart_px, 2 * _MATCH_PX).reshape(len(rises_m), -1).mean(axis=1)
    if misfit_px.min() > _MATCH_PX:
        return None
    # A straight stretch along the baseline fits at many heights, and so does a twin beside it.
    plausible_m = rises_m[misfit_px < misfit_px.min() + 0.8]
    return float(plausible_m.mean()), float(np.hypot(plausible_m.std(), _POSE_ERROR_PX / rate))
