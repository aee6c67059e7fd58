"""How cracks are graded. docs/hazard.md explains each key."""

from typing import Literal

from pydantic import Field

from .section import Section

Hazard = Literal["low", "moderate", "high", "critical"]


class HazardRule(Section):
    """Holds for a crack that exceeds every limit given."""

    name: str
    hazard: Hazard
    width_mm: float | None = None
    length_m: float | None = None
    danger_factor: float | None = None


class HazardSettings(Section):
    # The gap paper's limits, at its 4 px a millimetre: 120 px, 250 px over 600 rows, and 40 px.
    gauge_mm: float = Field(default=150.0, ge=50)
    max_width_mm: float = Field(default=30.0, gt=0)
    max_residual_mm: float = Field(default=250 / 4 / 600**0.5, gt=0)
    max_ripple_mm: float = Field(default=10.0, gt=0)
    rules: tuple[HazardRule, ...] = (
        HazardRule(name="wider than 50 mm", hazard="critical", width_mm=50),
        HazardRule(
            name="dangerous and over 20 mm", hazard="critical", width_mm=20, danger_factor=1
        ),
        HazardRule(name="danger factor above 1", hazard="high", danger_factor=1),
        HazardRule(name="wider than 12 mm", hazard="high", width_mm=12),
        HazardRule(name="wider than 5 mm and over 4 m", hazard="high", width_mm=5, length_m=4),
        HazardRule(name="wider than 5 mm", hazard="moderate", width_mm=5),
        HazardRule(name="over 2 m", hazard="moderate", length_m=2),
    )
