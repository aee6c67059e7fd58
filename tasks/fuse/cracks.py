"""Pieces from every window and view, as cracks: each once, placed, with its uncertainty."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import KDTree

from ...schemas.arrays import Array
from ..cover.footprints import area_to_inspect
from ..cover.sights import inspections_of
from ..geometry.lines import line_length, resample, vertex_lengths
from ..locate.pieces import Piece
from ..survey import Survey
from .grouping import group_pieces
from .merge import merge_pieces
from .stretches import even_stretches

_MIN_LENGTH_PX = 36  # shorter than this, a pit or a blade of grass looks the same
_SAMPLE_PX = 10
_WIDE_JOINT_MM = 42.0
_SURE, _AGREED = 0.9, 0.75
# A crack's ends fade, and the centre moves by half of whatever is missed.
_EXTENT_SIGMA_PX = 3.0


@dataclass(frozen=True)
class Crack:
    pieces: list[Piece]
    branches_xyz: list[Array]
    centre_xyz: Array
    position_sigma_m: float
    confidence: float

    @property
    def length_m(self) -> float:
        return sum(map(line_length, self.branches_xyz))

    @property
    def gsd_mm(self) -> float:
        return _gsd_mm(self.pieces)

    @property
    def joint(self) -> bool:
        return self.pieces[0].trace.joint

    @property
    def disputed(self) -> bool:
        """Some photo is sure of it, and another saw little or nothing."""
        return mean_probability(self.pieces) > _SURE and self.confidence < _AGREED

    def samples_xyz(self) -> Array:
        """Where a second look is wanted. Every joint of a site may be a candidate, so a joint gets
        one only where it is wide."""
        if self.joint:
            wide = [p.line_xyz[p.width_mm > _WIDE_JOINT_MM][::2] for p in self.pieces]
            return np.concatenate(wide)
        return _samples_xyz(self.branches_xyz, self.pieces)


def fuse_cracks(survey: Survey, pieces: list[Piece]) -> list[Crack]:
    """Those that reach into the area and are long enough, however faint."""
    area, paper = area_to_inspect(survey), survey.settings.method == "paper"
    shapely.prepare(area)
    found = []
    for group in _groups(pieces):
        group = _one_photo(group) if paper else group
        branches = merge_pieces(group)
        shortest_m = max(
            survey.settings.detection.min_length_m, _MIN_LENGTH_PX * _gsd_mm(group) / 1000
        )
        long_enough = sum(map(line_length, branches)) >= shortest_m
        if long_enough and area.intersects(shapely.MultiLineString(branches)):
            found.append((group, branches))
    return [
        Crack(
            group,
            branches,
            _box_centre(survey, group) if paper else centre_xyz(branches),
            _position_sigma_m(survey, group),
            mean_probability(group) if paper else confidence,
        )
        for (group, branches), confidence in zip(found, _confidences(survey, found), strict=True)
    ]


def _groups(pieces: list[Piece]) -> Iterator[list[Piece]]:
    for group in group_pieces(pieces):
        yield from even_stretches(group) if group[0].trace.joint else [group]


def mean_probability(pieces: list[Piece]) -> float:
    return float(np.concatenate([piece.trace.probability for piece in pieces]).mean())


def _gsd_mm(pieces: list[Piece]) -> float:
    return float(np.median(np.concatenate([piece.gsd_mm for piece in pieces])))


def _samples_xyz(branches: list[Array], pieces: list[Piece]) -> Array:
    return np.concatenate(
        [resample(line, _SAMPLE_PX * _gsd_mm(pieces) / 1000) for line in branches]
    )


def centre_xyz(branches: list[Array]) -> Array:
    weights = np.concatenate([vertex_lengths(line) for line in branches])
    return np.average(np.concatenate(branches), axis=0, weights=weights)


def _one_photo(group: list[Piece]) -> list[Piece]:
    vertices = np.bincount([p.frame for p in group], [len(p.line_xyz) for p in group])
    return [piece for piece in group if piece.frame == vertices.argmax()]


def _box_centre(survey: Survey, group: list[Piece]) -> Array:
    pixels, frame = np.concatenate([piece.trace.line_px for piece in group]), group[0].frame
    middle = (pixels.min(axis=0) + pixels.max(axis=0)) / 2
    return survey.cameras[frame].to_ground(middle[None], survey.surface(frame))[0]


def _position_sigma_m(survey: Survey, group: list[Piece]) -> float:
    """More views earn nothing here, since calibrated photos share most of their error."""
    variances = []
    for piece in group:
        sight = piece.line_xyz.mean(axis=0) - survey.cameras[piece.frame].centre_xyz
        lean = np.hypot(*sight[:2]) / max(-sight[2], 1e-3)
        pose_m = survey.sigma_m[piece.frame]
        variances.append(pose_m**2 + (lean * piece.height_sigma_m) ** 2 / 2)
    variance = np.average(variances, weights=[len(piece.line_xyz) for piece in group])
    return float(np.sqrt(variance + (_EXTENT_SIGMA_PX * _gsd_mm(group) / 1000) ** 2))


def _confidences(survey: Survey, found: list[tuple[list[Piece], list[Array]]]) -> list[float]:
    """Along each crack, the mean probability in the photos that looked; a miss counts as zero."""
    if not found:
        return []
    samples = [_samples_xyz(branches, group) for group, branches in found]
    owners = np.repeat(np.arange(len(found)), [len(points) for points in samples])
    starts = np.searchsorted(owners, np.arange(len(found)))
    looked: dict[int, dict[int, Array]] = defaultdict(dict)
    for sight in inspections_of(survey, np.concatenate(samples)):
        for n in np.unique(owners[sight.points]).tolist():
            own = owners[sight.points] == n
            # A photo that may be misplaced, or is much coarser, cannot speak against a crack.
            sharp = np.median(sight.gsd_m[own]) * 1000 < 1.6 * _gsd_mm(found[n][0])
            if sharp and survey.tie_counts[sight.frame]:
                looked[n][sight.frame] = sight.points[own] - starts[n]

    confidences = []
    for n, ((group, _), points) in enumerate(zip(found, samples, strict=True)):
        frames = sorted({piece.frame for piece in group} | set(looked[n]))
        probability, votes = np.zeros((2, len(frames), len(points)))
        for row, frame in enumerate(frames):
            votes[row, looked[n].get(frame, [])] = 1
            if own := [piece for piece in group if piece.frame == frame]:
                apart_m, nearest = KDTree(np.concatenate([p.line_xyz[:, :2] for p in own])).query(
                    points[:, :2]
                )
                values = np.concatenate([piece.trace.probability for piece in own])[nearest]
                probability[row] = values * (apart_m < 2 * own[0].slack_m)
        votes = np.maximum(votes, probability > 0)
        confidences.append(float(np.mean(probability.sum(0) / np.maximum(votes.sum(0), 1))))
    return confidences
