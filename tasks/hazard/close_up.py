"""The gap hazard method on a picture with a known scale and no pose."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...schemas.arrays import Array
from ...schemas.hazard import Hazard, HazardSettings
from ...schemas.looks import Trace
from ..geometry.lines import line_length
from .danger import Gap, assess
from .rules import classify_one
from .widths import measure_widths


@dataclass(frozen=True)
class CloseUp:
    kind: str  # crack, open_joint, or joint for one within its limit
    length_m: float
    width_mm: float
    max_width_mm: float
    width_sigma_mm: float
    width_resolved: bool
    gap_mm: float
    residual_mm: float
    ripple_mm: float
    danger_factor: float
    hazard: Hazard
    hazard_rule: str
    sides_px: Array  # the two lines fitted to the gauge that gave the factor, each as its two ends


def grade_close_up(traces: Sequence[Trace], mm_per_px: float, settings: HazardSettings) -> CloseUp:
    """`traces` are the branches of one crack: at least one, and usually those of one blob."""
    gaps = [Gap(t.line_px * mm_per_px, t.width_px * mm_per_px, mm_per_px) for t in traces]
    widths, danger = measure_widths(gaps), assess(gaps, settings)
    kind = "crack"
    if all(trace.joint for trace in traces):
        kind = "open_joint" if widths.mean_mm > settings.joint_limit_mm else "joint"
    values = {
        "kind": kind,
        "length_m": sum(line_length(gap.line_mm) for gap in gaps) / 1000,
        "width_mm": widths.mean_mm,
        "max_width_mm": widths.greatest_mm,
        "danger_factor": danger.factor,
    }
    hazard, rule = classify_one(settings.rules, **values)
    return CloseUp(
        **values,
        width_sigma_mm=widths.sigma_mm,
        width_resolved=widths.resolved,
        gap_mm=danger.gap_mm,
        residual_mm=danger.residual_mm,
        ripple_mm=danger.ripple_mm,
        hazard="low" if kind == "joint" else hazard,
        hazard_rule="joint within its limit" if kind == "joint" else rule,
        sides_px=danger.sides_mm / mm_per_px,
    )
