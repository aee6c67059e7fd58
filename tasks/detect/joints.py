"""Where a crack runs into a joint at a shallow angle, the network follows the joint for a while."""

import numpy as np

from ...schemas.arrays import Array
from .profile import measure_across

_TAIL_VERTICES = 8
_AHEAD_PX = np.arange(2.0, 64, 2)
_STRAIGHT_PX = 0.3
_ON_LINE_PX = 1.2
_MIN_WIDTH_PX = 1.0


def vertices_on_joint(rgb: Array, line_px: Array) -> int:
    """How many of the line's last vertices lie on a ruler-straight dark line that carries on."""
    tail = line_px[-_TAIL_VERTICES:]
    way = tail[-1] - tail[0]
    ahead = tail[-1] + np.outer(_AHEAD_PX, way / (np.linalg.norm(way) + 1e-9))
    if len(tail) < _TAIL_VERTICES or ahead.min() < 0 or (ahead >= rgb.shape[1::-1]).any():
        return 0
    for _ in range(3):  # each pass pulls the guess up to 2 px toward the dark centre
        ahead, width_px = measure_across(rgb, ahead, np.full(len(ahead), 3.0))
        if np.quantile(width_px, 0.25) < _MIN_WIDTH_PX:
            return 0
    middle = ahead.mean(axis=0)
    normal = np.linalg.svd(ahead - middle, full_matrices=False)[2][1]
    if np.std((ahead - middle) @ normal) > _STRAIGHT_PX:
        return 0
    off_line = np.abs((line_px[::-1] - middle) @ normal) > _ON_LINE_PX
    return int(off_line.argmax()) if off_line.any() else len(line_px)
