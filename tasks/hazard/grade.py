"""A crack's measurements and its hazard class."""

from collections.abc import Iterable
from dataclasses import dataclass

from ...schemas.hazard import Hazard, HazardSettings, Kind
from ..fuse.cracks import Crack
from ..locate.pieces import Piece
from ..site.centerline import Centerline
from .danger import Gap, assess
from .place import Place, place_crack
from .rules import classify_one
from .widths import measure_widths


@dataclass(frozen=True)
class Grade:
    """Each field is a column of the cracks layer."""

    kind: Kind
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
    chainage_m: float | None
    offset_m: float | None
    chainage: str | None
    bank: str | None
    direction: str | None
    direction_deg: float | None


def mean_width_mm(pieces: list[Piece]) -> float:
    return measure_widths(_gaps(pieces)).mean_mm


def _gaps(pieces: list[Piece]) -> list[Gap]:
    """Each photo's own line: the merged one has small steps where views hand over."""
    return [Gap(1000 * piece.line_xyz, piece.width_mm, 1000 * piece.pixel_m) for piece in pieces]


def grade_cracks(
    cracks: Iterable[Crack], settings: HazardSettings, centerline: Centerline | None
) -> list[tuple[Crack, Grade]]:
    """Joints within their limit are left out."""
    return [
        (crack, grade_crack(crack, settings, centerline))
        for crack in cracks
        if not crack.joint or mean_width_mm(crack.pieces) > settings.joint_limit_mm
    ]


def grade_crack(crack: Crack, settings: HazardSettings, centerline: Centerline | None) -> Grade:
    gaps, kind = _gaps(crack.pieces), "open_joint" if crack.joint else "crack"
    widths = measure_widths(gaps)
    danger = assess(gaps, settings)
    place = place_crack(crack.branches_xyz, crack.centre_xyz, centerline) if centerline else Place()
    hazard, rule = classify_one(
        settings.rules,
        kind=kind,
        width_mm=widths.mean_mm,
        max_width_mm=widths.greatest_mm,
        length_m=crack.length_m,
        danger_factor=danger.factor,
        direction=place.direction,
    )
    return Grade(kind, *widths, *danger[:4], hazard, rule, *place)
