"""Counts how far the photos that looked at a row agree that it is there."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ....schemas.arrays import Array
from ....schemas.observations import Observations
from ...geometry.orientation import Orientation
from ..cracks import Piece, median_gsd_mm
from ..sights import inspections_of

_TOO_COARSE = 1.6  # times the pixel of the photos that show it


def count_votes(
    orientation: Orientation,
    observations: Observations,
    rows: list[list[Piece]],
    samples_xyz: list[Array],
) -> Iterator[tuple[float, Array]]:
    """Give each row's mean probability in the photos that searched it, a miss counting as
    zero; and whether each sample shows in one photo alone, though another looked."""
    starts = np.cumsum([0, *map(len, samples_xyz)])
    looked: dict[int, dict[int, tuple[Array, float]]] = defaultdict(dict)
    for sight in inspections_of(
        orientation, observations, np.concatenate([np.empty((0, 3)), *samples_xyz])
    ):
        owners = np.searchsorted(starts, sight.points, "right") - 1
        for n, own in ndimage.value_indices(owners).items() if len(owners) else ():
            looked[int(n)][sight.frame] = sight.points[own], float(np.median(sight.gsd_m[own]))

    for n, (pieces, points) in enumerate(zip(rows, samples_xyz, strict=True)):
        frames = sorted({piece.frame for piece in pieces} | set(looked[n]))
        probability = np.zeros((len(frames), len(points)))
        searched, fair = np.zeros((2, *probability.shape), bool)
        coarse_m = _TOO_COARSE * median_gsd_mm(pieces) / 1000
        for row, frame in enumerate(frames):
            if frame in looked[n]:
                seen, gsd_m = looked[n][frame]
                searched[row, seen - starts[n]] = True
                # A photo that may be misplaced, or is much coarser, cannot speak against a crack.
                fair[row] = orientation.tie_counts[frame] and gsd_m < coarse_m
            if own := [piece for piece in pieces if piece.frame == frame]:
                tree = KDTree(np.concatenate([piece.line_xyz[:, :2] for piece in own]))
                apart_m, nearest = tree.query(points[:, :2])
                values = np.concatenate([piece.trace.probability for piece in own])[nearest]
                probability[row] = values * (apart_m < 2 * own[0].slack_m)
        shows = probability > 0
        votes = np.maximum((shows | searched & fair).sum(axis=0), 1)
        alone = (shows.sum(axis=0) < 2) & (searched & ~shows).any(axis=0)
        yield float(np.mean(probability.sum(axis=0) / votes)), alone
