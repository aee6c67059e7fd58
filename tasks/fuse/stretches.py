"""A joint as stretches of even width."""

import numpy as np

from ...schemas.arrays import Array
from ..geometry.lines import runs
from ..locate.pieces import Piece
from .grouping import PARALLEL

_BIN_M = 0.1
_LEAST_BINS = 4
_EVEN = np.log(1.12)


def even_stretches(joint: list[Piece]) -> list[list[Piece]]:
    """A joint may run for the whole flight and be open at one slab, which its mean would hide.
    No limit is used here, so that a new one needs only grading again."""
    axis = _axis(joint)
    bins = [np.floor(piece.line_xyz @ axis / _BIN_M) for piece in joint]
    places, owners = np.unique(np.concatenate(bins), return_inverse=True)
    widths_mm = np.bincount(owners, np.concatenate([p.width_mm for p in joint])) / np.bincount(
        owners
    )
    starts = places[_segment_starts(np.log(widths_mm))]
    stretches: list[list[Piece]] = [[] for _ in starts]
    for piece, own in zip(joint, bins, strict=True):
        numbers = np.searchsorted(starts, own, "right") - 1
        for number in np.unique(numbers):
            spans = runs(numbers == number)
            stretches[number] += [piece.part(s) for s in spans if s.stop - s.start > 2]
    return [stretch for stretch in stretches if stretch]


def same_stretch(a: list[Piece], b: list[Piece]) -> bool:
    """Whether two stretches that touch are one: parallel, and equally wide."""
    a_mm, b_mm = (np.concatenate([piece.width_mm for piece in own]).mean() for own in (a, b))
    return bool(abs(_axis(a) @ _axis(b)) > PARALLEL and abs(np.log(a_mm / b_mm)) < _EVEN)


def _axis(pieces: list[Piece]) -> Array:
    return np.linalg.eigh(np.cov(np.concatenate([p.line_xyz for p in pieces]).T))[1][:, -1]


def _segment_starts(values: Array) -> Array:
    """Joins the most alike neighbours first, until all differ and none is a scrap."""
    sums, counts = values, np.ones(len(values), int)
    while len(sums) > 1:
        steps = np.abs(np.diff(sums / counts))
        if steps.min() > _EVEN:
            scraps = np.minimum(counts[:-1], counts[1:]) < _LEAST_BINS
            if not scraps.any():
                break
            steps[~scraps] = np.inf
        kept = np.delete(np.arange(len(sums)), steps.argmin() + 1)
        sums, counts = np.add.reduceat(sums, kept), np.add.reduceat(counts, kept)
    return np.cumsum(counts) - counts
