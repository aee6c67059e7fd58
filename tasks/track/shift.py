"""How far one flight's positions lie from another's, from the cracks that both saw.

Each pair of like-shaped cracks votes for the step between them. True pairs agree with their
neighbours and false ones do not. Only nearby votes count, so the shift may drift along a flight.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.special import gammainc

from ...schemas.arrays import Array
from .earth import norms
from .groups import leaders, sums
from .lines import Lines
from .sightings import FARTHEST_SHIFT_M

TIGHT_M, _LOOSEST_M = 0.15, 2.0
_SIGMAS = 3
_UNLIKE = 0.4  # second moments apart, as a share: a fifth in length, or 16 degrees
_AGREE_M = 0.15
_VOTERS, _MOST_STRIDE = 200, 12
_NEIGHBOURS, _ANCHORS = 16, 7
_CHANCE = 0.02
_CROWDING = 3  # along a narrow bank, false votes bunch more than they would over a disc
_HEIGHT_WEIGHT = 0.1  # on a wall, a height datum can differ by tens of metres


@dataclass(frozen=True)
class Shift:
    """For each old crack."""

    step_m: Array  # takes it to where the new flight would put it
    tolerance_m: Array  # how far it may still be off
    measured: bool


def find_shift(old: Lines, new: Lines, whole: Array | None = None) -> Shift:
    """Only the old cracks marked `whole` vote."""
    stated_m = np.hypot(old.sigma_m, np.median(new.sigma_m) if len(new) else 0)
    voters = np.arange(len(old)) if whole is None else np.flatnonzero(whole)
    anchors, steps_m = _anchors(old, new, voters, stated_m)
    if not len(anchors):
        tolerance_m = np.clip(_SIGMAS * stated_m, TIGHT_M, _LOOSEST_M)
        return Shift(np.zeros((len(old), 3)), tolerance_m, False)

    tree, ranks = KDTree(old.centres_m[anchors]), range(1, min(_ANCHORS, len(anchors)) + 1)
    around_m = steps_m[tree.query(tree.data, ranks)[1]]
    local_m = np.median(around_m, axis=1)
    scatter_m = np.median(norms(around_m - local_m[:, None]), axis=1)
    away_m, nearest = tree.query(old.centres_m)
    # Far from any anchor, the flights' own errors come back.
    unknown_m = _SIGMAS * stated_m * np.clip(away_m / 200, 0, 1)
    tolerance_m = np.maximum(np.minimum(_SIGMAS * scatter_m[nearest], 0.5), unknown_m)
    return Shift(local_m[nearest], np.clip(tolerance_m, TIGHT_M, _LOOSEST_M), True)


def _anchors(old: Lines, new: Lines, voters: Array, stated_m: Array) -> tuple[Array, Array]:
    """Old cracks whose partner is sure, and the step to it."""
    nothing = np.empty(0, int), np.empty((0, 3))
    if not len(voters) or not len(new):
        return nothing
    voter, steps_m, likeness = _votes(old, new, voters)
    if not len(voter):
        return nothing

    places_m = old.centres_m[np.unique(voter)]
    last = min(_NEIGHBOURS + 1, len(places_m))
    away_m = KDTree(places_m).query(places_m, [last])[0]
    reach_m = max(1.0, float(np.median(away_m)) * (3 if last == len(places_m) else 1))
    a, b = (
        KDTree(np.hstack([old.centres_m[voter] / reach_m, steps_m / _AGREE_M]))
        .query_pairs(1, output_type="ndarray")
        .T
    )
    others = voter[a] != voter[b]
    backed, backer = np.r_[a[others], b[others]], np.r_[b[others], a[others]]
    backers = np.bincount(backed, minlength=len(voter))
    support = likeness + sums(backed, likeness[backer], len(voter))
    # Where cracks repeat, as at every slab, the step that the stated errors allow is preferred.
    sigmas = norms(steps_m) / np.maximum(stated_m[voter], TIGHT_M)
    best = leaders(voter, support * (0.6 + 0.4 * np.exp(-(sigmas**2) / 2)))

    rivals = len(voter) / len(places_m) * last
    by_chance = rivals * _CROWDING * (_AGREE_M / FARTHEST_SHIFT_M) ** 2
    # A step within the stated errors was one of few to be tried, and so needs less backing.
    tried = np.where(sigmas[best] < _SIGMAS, 1, rivals * len(places_m) / last)
    sure = best[gammainc(np.maximum(backers[best], 1e-9), by_chance) * tried < _CHANCE]
    sure = sure[backers[sure] >= 0.25 * np.quantile(backers[best], 0.75)]
    return voter[sure], steps_m[sure]


def _votes(old: Lines, new: Lines, voters: Array) -> tuple[Array, Array, Array]:
    origin_m = new.centres_m[0]
    up = origin_m / norms(origin_m)
    squash = np.eye(3) - (1 - _HEIGHT_WEIGHT) * np.outer(up, up)
    tree = KDTree((new.centres_m - origin_m) @ squash, balanced_tree=False)
    places_m = (old.centres_m[voters] - origin_m) @ squash
    near = np.flatnonzero(tree.query(places_m)[0] < FARTHEST_SHIFT_M)
    near = near[:: np.clip(len(near) // _VOTERS, 1, _MOST_STRIDE)]
    pairs = KDTree(places_m[near]).sparse_distance_matrix(
        tree, FARTHEST_SHIFT_M, output_type="ndarray"
    )
    ratio = old.length_m[voters[near[pairs["i"]]]] / new.length_m[pairs["j"]]
    pairs = pairs[(ratio > 1 / (1 + _UNLIKE)) & (ratio < 1 + _UNLIKE)]
    voter, partner = voters[near[pairs["i"]]], pairs["j"]
    before, after = old.take(voters[near]).spreads_m2()[pairs["i"]], new.spreads_m2()[partner]
    unlike = norms(before - after) / (np.maximum(norms(before), norms(after)) + 1e-3) / _UNLIKE
    like = unlike < 1
    steps_m = new.centres_m[partner[like]] - old.centres_m[voter[like]]
    return voter[like], steps_m, 1 - 0.8 * unlike[like]
