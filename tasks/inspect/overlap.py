"""How much neighbouring photos share, along a strip and between strips."""

import numpy as np
from scipy.spatial import KDTree

from ...schemas.arrays import Array

_SAMPLE = 300
_STRAIGHT = np.cos(np.radians(20))


def overlaps(centres_xy: Array, outlines_xy: Array) -> tuple[list[float], list[float]]:
    """Forward and side overlap at a sample of photos, which are in the order of capture."""
    steps_xy = np.diff(centres_xy, axis=0)
    steps_m = np.linalg.norm(steps_xy, axis=1)
    ahead = steps_xy / np.maximum(steps_m, 1e-9)[:, None]
    # A step that neither of its neighbours carries on is a turn.
    in_line = np.sum(ahead[1:] * ahead[:-1], axis=1) > _STRAIGHT
    straight = np.flatnonzero(
        (np.r_[in_line, False] | np.r_[len(ahead) == 1, in_line])[: len(ahead)]
    )
    tree, forward, side = KDTree(centres_xy), [], []
    for photo in straight[:: 1 + len(straight) // _SAMPLE]:
        axes = np.array([ahead[photo], ahead[photo, ::-1] * [1, -1]]).T
        length_m, width_m = np.maximum(np.ptp(outlines_xy[photo] @ axes, axis=0), 1e-6)
        forward.append(max(0.0, 1 - steps_m[photo] / length_m))
        near = tree.query_ball_point(centres_xy[photo], 3 * width_m)
        along_m, across_m = np.abs((centres_xy[near] - centres_xy[photo]) @ axes).T
        abreast = (along_m < 0.75 * steps_m[photo]) & (across_m > 0.05 * width_m)
        if abreast.any():
            side.append(max(0.0, 1 - across_m[abreast].min() / width_m))
    return forward, side
