"""The records that carry cracks from stage to stage: pieces from each photo, and fused rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...schemas.arrays import Array
from ...schemas.coverage import WIDEST_CRACK_MM
from ...schemas.photo_results import Trace
from ..geometry.lines import line_length, resample
from ..vision.measure.danger import Gap
from ..vision.measure.widths import Widths, measure_widths

MAX_SLACK_M = 0.75
NEAR_PX = 14  # lines closer than this touch, or are the same line


@dataclass(frozen=True)
class Piece:
    """One trace on the ground. The arrays have a row for each vertex."""

    frame: int
    blob: tuple[int, int]  # shared by the branches that were joined in the picture
    trace: Trace
    line_xyz: Array
    gsd_mm: Array  # across the line
    height_sigma_m: float
    slack_m: float  # how far it may lie from the same crack in another photo
    in_pattern: bool = False  # set once it is part of a row of map cracking

    @property
    def width_mm(self) -> Array:
        return self.trace.width_px * self.gsd_mm

    @cached_property
    def pixel_m(self) -> float:
        return float(np.median(self.gsd_mm)) / 1000

    @cached_property
    def length_m(self) -> float:
        return line_length(self.line_xyz)

    def part(self, span: slice) -> "Piece":
        trace = self.trace.part(span)
        return replace(self, trace=trace, line_xyz=self.line_xyz[span], gsd_mm=self.gsd_mm[span])


def mean_probability(pieces: list[Piece]) -> float:
    return float(np.concatenate([piece.trace.probability for piece in pieces]).mean())


def median_gsd_mm(pieces: list[Piece]) -> float:
    return float(np.median(np.concatenate([piece.gsd_mm for piece in pieces])))


def gaps_of(pieces: list[Piece]) -> list[Gap]:
    """Give each photo's own line to be measured: the merged one has steps between views."""
    return [
        Gap(
            1000 * p.line_xyz,
            p.width_mm,
            1000 * p.pixel_m,
            p.frame,
            p.trace.width_doubt,
            p.trace.poor,
        )
        for p in pieces
    ]


@dataclass(frozen=True)
class Crack:
    """One row: a crack, a patch of map cracking, a stretch of joint, or an opening."""

    pieces: list[Piece]
    branches_xyz: list[Array]
    centre_xyz: Array
    position_sigma_m: float = 0.0
    confidence: float = 1.0
    seen_once: bool = False  # one photo alone shows most of it, though others looked
    site_lonlat: tuple[float, float] = (0.0, 0.0)  # the centre of its flight's site grid

    @property
    def length_m(self) -> float:
        return sum(map(line_length, self.branches_xyz))

    @property
    def gsd_mm(self) -> float:
        return median_gsd_mm(self.pieces)

    @cached_property
    def widths(self) -> Widths:
        return measure_widths(gaps_of(self.pieces), self.line_samples_xyz())

    @property
    def joint(self) -> bool:
        return self.pieces[0].trace.joint

    @property
    def is_opening(self) -> bool:
        """Whether it is too wide to be a crack."""
        return not self.joint and self.widths.mean_mm > WIDEST_CRACK_MM

    def line_samples_xyz(self) -> Array:
        step_m = NEAR_PX * self.gsd_mm / 1000
        return np.concatenate([resample(line, step_m) for line in self.branches_xyz])


def moved(crack: Crack, move: Callable[[Array], Array]) -> Crack:
    return replace(
        crack,
        pieces=[replace(piece, line_xyz=move(piece.line_xyz)) for piece in crack.pieces],
        branches_xyz=[move(line) for line in crack.branches_xyz],
        centre_xyz=move(crack.centre_xyz),
    )
