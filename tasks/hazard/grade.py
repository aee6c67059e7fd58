"""A crack's measurements and its hazard class."""

from dataclasses import dataclass

import numpy as np

from ...schemas.hazard import Hazard, HazardRule, HazardSettings
from ..fuse.cracks import Crack
from ..geometry.lines import vertex_lengths
from ..locate.pieces import Piece
from ..site.centerline import Centerline
from .danger import gauge_factors

# The crack floor's darkness and the camera's tone curve are assumed, not measured.
_ASSUMPTION_SHARE = 0.2
_NOISE_PX = 0.1
# Nearly the worst gauge: the very worst is mostly where a joint crosses or a branch leaves.
_WORST_GAUGE = 0.9


@dataclass(frozen=True)
class Grade:
    """Each field is a column of the cracks layer."""

    kind: str
    width_mm: float
    width_sigma_mm: float
    danger_factor: float
    hazard: Hazard
    hazard_rule: str
    chainage_m: float | None
    offset_m: float | None


def mean_width_mm(pieces: list[Piece]) -> float:
    weights = np.concatenate([vertex_lengths(piece.line_xyz) for piece in pieces])
    return float(np.average(np.concatenate([piece.width_mm for piece in pieces]), weights=weights))


def classify(
    rules: tuple[HazardRule, ...], width_mm: float, length_m: float, danger_factor: float
) -> tuple[Hazard, str]:
    """The first rule that holds."""
    for rule in rules:
        pairs = (
            (width_mm, rule.width_mm),
            (length_m, rule.length_m),
            (danger_factor, rule.danger_factor),
        )
        if all(limit is None or value > limit for value, limit in pairs):
            return rule.hazard, rule.name
    return "low", "no rule holds"


def grade_crack(crack: Crack, settings: HazardSettings, centerline: Centerline | None) -> Grade:
    width_mm = mean_width_mm(crack.pieces)
    sigma_mm = float(np.hypot(_ASSUMPTION_SHARE * width_mm, _NOISE_PX * crack.gsd_mm))
    # From each photo's own line: the merged one has small steps where views hand over.
    factors = np.concatenate(
        [gauge_factors(1000 * p.line_xyz, p.width_mm, settings) for p in crack.pieces]
    )
    factor = float(np.quantile(factors, _WORST_GAUGE)) if len(factors) else 0.0
    hazard, rule = classify(settings.rules, width_mm, crack.length_m, factor)
    place_m = centerline.measure(crack.centre_xyz) if centerline else (None, None)
    return Grade("crack", width_mm, sigma_mm, factor, hazard, rule, *place_m)
