"""The gap paper's danger factor. docs/hazard.md derives the limits in millimetres."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...schemas.arrays import Array
from ...schemas.hazard import HazardSettings
from ..geometry.lines import line_length, resample, smooth

_STEP_MM = 5.0
# Every line is judged at this one sharpness, so that flying lower does not raise its grade.
_SMOOTH_MM = 10.0


def danger_factor(
    width_mm: Array | float,
    residual_mm: Array | float,
    ripple_mm: Array | float,
    limits: HazardSettings,
) -> Array:
    """Eq. 34: D, R and H, each over its limit."""
    return (
        np.divide(width_mm, limits.max_width_mm)
        * np.divide(residual_mm, limits.max_residual_mm)
        * np.divide(ripple_mm, limits.max_ripple_mm)
    )


def gauge_factors(line_mm: Array, width_mm: Array, limits: HazardSettings) -> Array:
    """The factor of each gauge length along a line. A shorter line is one gauge."""
    if line_length(line_mm) < 4 * _STEP_MM:
        return np.empty(0)
    values = resample(line_mm, _STEP_MM, np.column_stack([line_mm, width_mm]))
    values = smooth(values, _SMOOTH_MM / _STEP_MM)
    size = min(len(values), round(limits.gauge_mm / _STEP_MM) + 1)
    gauges = sliding_window_view(values, size, axis=0)[:: max(1, size // 4)].swapaxes(1, 2)
    points, widths = (
        gauges[..., :-1] - gauges[..., :-1].mean(axis=1, keepdims=True),
        gauges[..., -1],
    )
    # Principal axes, not y against x, so that turning the photo changes nothing.
    axes = np.linalg.svd(points, full_matrices=False)[2]
    along, across = ((points @ axes[:, n, :, None])[..., 0] for n in (0, 1))
    sides = across + np.array([-0.5, 0.5])[:, None, None] * widths
    sides -= sides.mean(axis=2, keepdims=True)
    slopes = np.sum(sides * along, axis=2, keepdims=True) / np.sum(along**2, axis=1, keepdims=True)
    residuals = sides - slopes * along
    spread_mm = np.abs((slopes[1] - slopes[0]) * along).max(axis=1)
    return danger_factor(
        np.minimum(widths.mean(axis=1) + spread_mm, widths.max(axis=1)),
        np.sqrt(np.mean(residuals**2, axis=(0, 2))),
        np.ptp(residuals, axis=2).mean(axis=0),
        limits,
    )
