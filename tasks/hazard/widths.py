"""A crack's widths, from every line that shows it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..geometry.lines import vertex_lengths
from .danger import Gap

# The crack floor's darkness and the camera's tone curve are assumed, not measured.
_ASSUMED_SHARE, _RESOLVED_SHARE = 0.2, 0.05
_NOISE_PX = 0.1
_RESOLVED_PX = 4.0
_GREATEST = 0.98  # the very widest vertex is a pit, or where another line crosses


class Widths(NamedTuple):
    mean_mm: float
    greatest_mm: float
    sigma_mm: float
    resolved: bool  # wide enough in the picture for its floor to show


def measure_widths(gaps: Sequence[Gap]) -> Widths:
    weights = np.concatenate([vertex_lengths(gap.line_mm) for gap in gaps]) + 1e-9
    widths_mm = np.concatenate([gap.width_mm for gap in gaps]).astype(float)
    pixels_mm = np.repeat([gap.pixel_mm for gap in gaps], [len(gap.width_mm) for gap in gaps])
    mean_mm, pixel_mm = (float(np.average(v, weights=weights)) for v in (widths_mm, pixels_mm))
    greatest_mm = float(np.quantile(widths_mm, _GREATEST, weights=weights, method="inverted_cdf"))
    share = np.interp(mean_mm / pixel_mm, [_RESOLVED_PX, 8], [_ASSUMED_SHARE, _RESOLVED_SHARE])
    sigma_mm = float(np.hypot(share * mean_mm, _NOISE_PX * pixel_mm))
    return Widths(mean_mm, max(greatest_mm, mean_mm), sigma_mm, mean_mm >= _RESOLVED_PX * pixel_mm)
