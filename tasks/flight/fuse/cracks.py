"""Turns the pieces from every view into rows: each once, placed, with its uncertainty."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import shapely
from scipy.spatial import KDTree
from shapely.geometry.base import BaseGeometry

from ....infra.clock import timed
from ....schemas.arrays import Array
from ....schemas.observations import Observations
from ...geometry.face import Face
from ...geometry.grid import SiteGrid
from ...geometry.lines import runs, vertex_lengths
from ...geometry.orientation import Orientation
from ..cracks import MAX_SLACK_M, NEAR_PX, Crack, Piece
from .jobs import crack_rows, joint_rows
from .merge import Vertices
from .strokes import join_strokes
from .tiles import tile_numbers
from .votes import count_votes

MIN_LENGTH_PX = 36  # shorter than this, a pit or a blade of grass looks the same
# A crack's ends fade, and the centre moves by half of whatever is missed.
_EXTENT_SIGMA_PX = 3.0


@timed("fuse")
def fuse(
    orientation: Orientation, observations: Observations, pieces: list[Piece], within: BaseGeometry
) -> list[Crack]:
    """Merge the pieces into rows, clipped to `within`, and have the photos vote on each."""
    block, reach = orientation.block, past_seams(orientation, within)
    merge = partial(fuse_rows, grid=block.grid, face=block.section.face, within=reach)
    rows, confirmed = list(merge(pieces)), []
    for row, (_, alone) in zip(rows, _votes(orientation, observations, rows), strict=True):
        own = _confirmed_pieces(row, alone)
        confirmed += [row] if len(own) == len(row.pieces) else merge(own)
    votes = _votes(orientation, observations, confirmed)
    rows = [
        replace(row, confidence=confidence, seen_once=_mostly(alone))
        for row, (confidence, alone) in zip(confirmed, votes, strict=True)
    ]
    return kept_rows(orientation, rows, within)


def kept_rows(orientation: Orientation, rows: Iterable[Crack], within: BaseGeometry) -> list[Crack]:
    """Keep the rows in `within` that are long enough, however faint, and give each its sigma."""
    shapely.prepare(within)
    return [
        replace(row, position_sigma_m=_position_sigma_m(orientation, row))
        for row in rows
        if row.length_m >= orientation.block.settings.detection.min_length_m
        and within.intersects(shapely.MultiLineString(row.branches_xyz))
    ]


def _votes(
    orientation: Orientation, observations: Observations, rows: list[Crack]
) -> Iterator[tuple[float, Array]]:
    return count_votes(
        orientation,
        observations,
        [row.pieces for row in rows],
        [r.line_samples_xyz() for r in rows],
    )


def _mostly(flags: Array) -> bool:
    return bool(flags.mean() > 1 / 2)


def _confirmed_pieces(row: Crack, alone: Array) -> list[Piece]:
    """Drop the twigs that one photo alone adds to a line that several agree on.
    They come and go with the light, and would pass for growth."""
    if _mostly(alone) or not alone.any():
        return row.pieces
    samples = KDTree(row.line_samples_xyz())
    return [p for p in row.pieces if not _mostly(alone[samples.query(p.line_xyz)[1]])]


def fuse_rows(
    pieces: list[Piece], grid: SiteGrid, face: Face, within: BaseGeometry | None = None
) -> Iterator[Crack]:
    """Merges, clips and divides lines. The rows have no confidence or sigma yet."""
    for joint in (True, False):
        if not (own := [piece for piece in pieces if piece.trace.joint == joint]):
            continue
        vertices = Vertices(own)
        if not (strokes := join_strokes(vertices, within, forks=not joint)):
            continue
        pattern = np.array([piece.in_pattern for piece in own])[vertices.piece]
        if joint:
            rows = joint_rows(vertices, strokes)
        else:
            tiles = tile_numbers(grid, face, vertices.xyz)
            rows, pattern = crack_rows(vertices, strokes, tiles, pattern)

        branches, parts, keeper = defaultdict(list), defaultdict(list), vertices.keeper
        for stroke in strokes:
            for row, span in _spans(rows[stroke], 1):
                branches[row].append(vertices.xyz[stroke[span]])
        for piece, numbers in zip(own, vertices.of_piece, strict=True):
            # A line that only crosses another lends it no width.
            for row, span in _spans(rows[keeper[numbers]], NEAR_PX // 2):
                in_pattern = bool(pattern[keeper[numbers[span.start]]])
                parts[row].append(replace(piece.part(span), in_pattern=in_pattern))
        for row in sorted(branches.keys() & parts.keys()):
            lines = branches[row]
            crack = Crack(parts[row], lines, centre_xyz(lines), site_lonlat=(grid.lon, grid.lat))
            if crack.length_m >= MIN_LENGTH_PX * crack.gsd_mm / 1000:
                yield crack


def centre_xyz(branches: list[Array]) -> Array:
    weights = np.concatenate([vertex_lengths(line) for line in branches])
    return np.average(np.concatenate(branches), axis=0, weights=weights)


def _spans(rows: Array, longer_than: int) -> Iterator[tuple[int, slice]]:
    for row in np.unique(rows[rows >= 0]).tolist():
        yield from ((row, run) for run in runs(rows == row) if run.stop > run.start + longer_than)


def past_seams(orientation: Orientation, within: BaseGeometry) -> BaseGeometry:
    """Add a strip of the next section to `within`, so that the parts of a crack overlap there."""
    if (cell := orientation.block.section.cell) is None:
        return within
    strip = (within & cell.boundary.buffer(MAX_SLACK_M / 2)).buffer(MAX_SLACK_M) - cell
    return within | (strip if orientation.site.area is None else strip & orientation.site.area)


def _position_sigma_m(orientation: Orientation, row: Crack) -> float:
    """Estimate the centre's sigma. More views earn nothing: photos share most of their error."""
    variances = []
    for piece in row.pieces:
        sight = piece.line_xyz.mean(axis=0) - orientation.cameras[piece.frame].centre_xyz
        lean = np.hypot(*sight[:2]) / max(-sight[2], piece.pixel_m)
        variances.append(
            orientation.sigma_m[piece.frame] ** 2 + (lean * piece.height_sigma_m) ** 2 / 2
        )
    variance = np.average(variances, weights=[len(piece.line_xyz) for piece in row.pieces])
    return float(np.sqrt(variance + (_EXTENT_SIGMA_PX * row.gsd_mm / 1000) ** 2))
