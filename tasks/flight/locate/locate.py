"""The locating stage: from lines in photos to pieces on the ground."""

from dataclasses import replace

import numpy as np

from ....infra.clock import timed
from ....schemas.arrays import Array
from ....schemas.observations import Observations
from ....schemas.photo_results import PhotoResult, Trace
from ...geometry.lines import line_length, smooth, unit_normals
from ...geometry.orientation import Orientation
from ..cracks import MAX_SLACK_M, Piece

_SURFACE_SMOOTH_M = 0.15


@timed("locate")
def locate(orientation: Orientation, observations: Observations) -> list[Piece]:
    """Cast the traces onto the ground. Those of a photo whose place is in doubt count as poor."""
    return [
        piece
        for number, search in enumerate(observations.searches)
        if search.traces
        for piece in _locate_traces(orientation, number, search)
    ]


def _locate_traces(orientation: Orientation, number: int, search: PhotoResult) -> list[Piece]:
    camera, lines_px = orientation.cameras[search.frame], [trace.line_px for trace in search.traces]
    pixels = np.concatenate(lines_px).astype(float)
    points = camera.to_ground(pixels, orientation.surface(search.frame))

    # A step of one pixel each way, carried to the surface's tangent plane, gives the scale
    # across the line however the photo and the slope are turned.
    up = orientation.normals_xyz(points)
    facing_m = np.sum((points - camera.centre_xyz) * up, axis=1)
    across_px = np.concatenate([unit_normals(line, 3) for line in lines_px])
    steps = []
    for step_px in (across_px, across_px[:, ::-1] * [1, -1]):
        rays = camera.rays_xyz(pixels + step_px)
        steps.append(
            camera.centre_xyz + rays * (facing_m / np.sum(rays * up, axis=1))[:, None] - points
        )
    gsd_mm = 1000 * np.linalg.norm(np.cross(*steps), axis=1) / np.linalg.norm(steps[1], axis=1)

    pieces, splits = [], np.cumsum([len(line) for line in lines_px])[:-1]
    for trace, line_xyz, gsd, line_up in zip(
        search.traces, *(np.split(values, splits) for values in (points, gsd_mm, up)), strict=True
    ):
        if np.isfinite(line_xyz).all():  # else it is on the horizon
            height_sigma_m = float(orientation.terrain.sigma_m(line_xyz).mean())
            slack_m = piece_slack_m(orientation, search.frame, trace, gsd, height_sigma_m)
            line_xyz = _on_smooth_surface(camera.centre_xyz, line_xyz, line_up)
            blob = (number, trace.blob)
            trace = replace(trace, poor=True) if orientation.untrusted[search.frame] else trace
            pieces.append(Piece(search.frame, blob, trace, line_xyz, gsd, height_sigma_m, slack_m))
    return pieces


def _on_smooth_surface(centre_xyz: Array, line_xyz: Array, up: Array) -> Array:
    """Slides each point along its ray. A fine DSM's noise would lengthen and roughen the line."""
    step_m = max(line_length(line_xyz) / (len(line_xyz) - 1), 1e-3)
    anchors = smooth(line_xyz, _SURFACE_SMOOTH_M / step_m)
    sight = line_xyz - centre_xyz
    share = np.sum((anchors - centre_xyz) * up, axis=1) / np.minimum(
        np.sum(sight * up, axis=1), -1e-3
    )
    return centre_xyz + sight * share.clip(0.98, 1.02)[:, None]


def piece_slack_m(
    orientation: Orientation, frame: int, trace: Trace, gsd_mm: Array, height_sigma_m: float
) -> float:
    # Tied photos agree with each other even where all of them are off together.
    pose_m = 0.0 if orientation.tie_counts[frame] else 2 * float(orientation.sigma_m[frame])
    slack_px = max(7, 0.6 * float(np.median(trace.width_px)))
    return slack_px * float(np.median(gsd_mm)) / 1000 + min(
        MAX_SLACK_M, pose_m + 0.6 * height_sigma_m
    )
