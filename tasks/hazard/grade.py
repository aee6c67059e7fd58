"""A crack's measurements and its hazard class."""

from collections.abc import Iterable
from dataclasses import dataclass

from ...schemas.hazard import HazardSettings
from ..fuse.cracks import Crack
from ..locate.pieces import Piece
from ..site.centerline import Centerline
from .danger import Gap
from .measure import Measured, measure
from .place import Place, place_crack
from .widths import measure_widths


@dataclass(frozen=True)
class Grade(Place, Measured):
    """Each field is a column of the cracks layer."""


def mean_width_mm(pieces: list[Piece]) -> float:
    return measure_widths(_gaps(pieces)).mean_mm


def _gaps(pieces: list[Piece]) -> list[Gap]:
    """Each photo's own line: the merged one has small steps where views hand over."""
    return [Gap(1000 * piece.line_xyz, piece.width_mm, 1000 * piece.pixel_m) for piece in pieces]


def grade_cracks(
    cracks: Iterable[Crack], settings: HazardSettings, centerline: Centerline | None
) -> list[tuple[Crack, Grade]]:
    """Joints within their limit are left out."""
    graded = ((crack, grade_crack(crack, settings, centerline)) for crack in cracks)
    return [(crack, grade) for crack, grade in graded if grade.kind != "joint"]


def grade_crack(crack: Crack, settings: HazardSettings, centerline: Centerline | None) -> Grade:
    place = place_crack(crack.branches_xyz, crack.centre_xyz, centerline) if centerline else Place()
    measured, _ = measure(
        _gaps(crack.pieces), crack.joint, crack.length_m, place.direction, settings
    )
    return Grade(**vars(measured), **vars(place))
