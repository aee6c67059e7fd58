"""How far one flight's positions lie from another's, from the cracks that both saw.

Each pair of like-shaped cracks votes for the step between them. True pairs agree with their
neighbours and false ones do not. Only nearby votes count, so the shift may drift along a flight.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree
from scipy.special import gammainc

from ....schemas.arrays import Array
from ...geometry.earth import norms
from .groups import leaders, sums
from .lines import Lines

FARTHEST_SHIFT_M = 8.0
TIGHT_M, _LOOSEST_M = 0.15, 4.0
_SIGMAS = 3
_UNLIKE = 0.4  # second moments apart, as a share: a fifth in length, or 16 degrees
_AGREE_M, _ROUGHLY_M = 0.15, 0.6
_DRIFT_OVER_M = 200.0
_MOST_GROWTH = 2.5
_VOTERS, _MOST_STRIDE = 200, 12
_PATTERN_VOTERS, _PATTERN_CHORDS = 50, 40
_NEIGHBOURS, _ANCHORS = 16, 7
_CHANCE = 0.02
_CROWDING = 3  # along a narrow bank, false votes bunch more than they would over a disc
_HEIGHT_WEIGHT = 0.1  # on a wall, a height datum can differ by tens of metres


@dataclass(frozen=True)
class Shift:
    """How to move each old crack on to a new flight."""

    step_m: Array  # takes it to where the new flight would put it
    tolerance_m: Array  # how far it may still be off
    measured: bool


@dataclass(frozen=True)
class _Votes:
    voter: Array  # the old crack
    partner: Array
    steps_m: Array
    likeness: Array


def find_shift(old: Lines, new: Lines, whole: Array) -> Shift:
    """Measure the shift from old cracks to new ones. Only those marked `whole` vote."""
    stated_m = np.hypot(old.sigma_m, np.median(new.sigma_m) if len(new) else 0)
    votes = _votes(old, new, np.flatnonzero(whole))
    sure = _sure(votes, old, stated_m, _AGREE_M)
    if 2 * len(sure) < len(np.unique(votes.voter)):  # the shift may drift between sparse cracks
        rough = _sure(votes, old, stated_m, _ROUGHLY_M)
        sure = rough if len(rough) > 2 * len(sure) else sure

    step_m, tolerance_m = np.zeros((len(old), 3)), _SIGMAS * stated_m
    if len(sure):
        tree = KDTree(old.centres_m[votes.voter[sure]])
        around = tree.query(tree.data, min(_ANCHORS, len(sure)))[1]
        around_m = votes.steps_m[sure][np.reshape(around, (len(sure), -1))]
        local_m = np.median(around_m, axis=1)
        scatter_m = np.median(norms(around_m - local_m[:, None]), axis=1)
        away_m, nearest = tree.query(old.centres_m)
        # Far from any sure pair, the flights' own errors come back.
        unknown_m = tolerance_m * np.clip(away_m / _DRIFT_OVER_M, 0, 1)
        step_m = local_m[nearest]
        tolerance_m = np.maximum(np.minimum(_SIGMAS * scatter_m[nearest], 1), unknown_m)
    tolerance_m = np.clip(tolerance_m, TIGHT_M, _LOOSEST_M)
    return Shift(step_m, tolerance_m, len(sure) > 0)


def _sure(votes: _Votes, old: Lines, stated_m: Array, agree_m: float) -> Array:
    """Pick the votes, at most one a voter, that their neighbours back more than chance would."""
    voter, steps_m = votes.voter, votes.steps_m
    if not len(voter):
        return voter
    places_m = old.centres_m[np.unique(voter)]
    last = min(_NEIGHBOURS + 1, len(places_m))
    away_m = np.reshape(KDTree(places_m).query(places_m, last)[0], (-1, last))[:, -1]
    reach_m = max(1.0, float(np.median(away_m)) * (3 if last == len(places_m) else 1))
    tree = KDTree(np.hstack([old.centres_m[voter] / reach_m, steps_m / agree_m]))
    a, b = tree.query_pairs(1, output_type="ndarray").T
    others = (voter[a] != voter[b]) & (votes.partner[a] != votes.partner[b])
    backed, backer = np.r_[a[others], b[others]], np.r_[b[others], a[others]]
    backers = np.bincount(backed, minlength=len(voter))
    support = votes.likeness + sums(backed, votes.likeness[backer], len(voter))
    # Where cracks repeat, as at every slab, the step that the stated errors allow is preferred.
    sigmas = norms(steps_m) / np.maximum(stated_m[voter], TIGHT_M)
    best = leaders(voter, support * (0.6 + 0.4 * np.exp(-(sigmas**2) / 2)))

    rivals = len(voter) / len(places_m) * last
    by_chance = rivals * _CROWDING * (agree_m / FARTHEST_SHIFT_M) ** 2
    # A step within the stated errors was one of few to be tried, and so needs less backing.
    tried = len(voter) * np.minimum(1, (_SIGMAS * stated_m[voter[best]] / FARTHEST_SHIFT_M) ** 2)
    tried = np.where(sigmas[best] < _SIGMAS, np.maximum(tried, 1), len(voter))
    sure = best[gammainc(np.maximum(backers[best], 1e-9), by_chance) * tried < _CHANCE]
    return sure[backers[sure] >= 0.25 * np.quantile(backers[best], 0.75)]


def nudged(old: Lines, new: Lines, whole: Array, tolerance_m: Array) -> Lines:
    """Move old cracks, within a loose tolerance, on to new ones of their shape.

    A short crack may be off by more than its length, and so lie along no part of itself.
    """
    votes = _votes(old, new, np.flatnonzero(whole & (tolerance_m > 2 * TIGHT_M)), growing=True)
    gained_m = np.abs(new.length_m[votes.partner] - old.length_m[votes.voter])
    away_m, limit_m = norms(votes.steps_m), tolerance_m[votes.voter] + gained_m / 2
    score = votes.likeness - away_m / limit_m - gained_m / new.length_m[votes.partner]
    score[away_m > limit_m] = -np.inf
    mutual = np.intersect1d(leaders(votes.voter, score), leaders(votes.partner, score))
    mutual = mutual[np.isfinite(score[mutual])]
    centres_m = old.centres_m.copy()
    centres_m[votes.voter[mutual]] += votes.steps_m[mutual]
    return replace(old, centres_m=centres_m)


def _votes(old: Lines, new: Lines, voters: Array, growing: bool = False) -> _Votes:
    """List the steps that might take each voter to its place in the new flight."""
    tiled = old.pattern[voters]
    both = _shape_votes(old, new, voters[~tiled], growing), _line_votes(old, new, voters[tiled])
    return _Votes(*map(np.concatenate, zip(*(vars(votes).values() for votes in both), strict=True)))


def _line_votes(old: Lines, new: Lines, voters: Array) -> _Votes:
    """Find the step that lays most chords on new ones, for a sample of pattern rows.

    Such a row's outline is that of its tile, and says nothing of where its lines went.
    """
    if not len(voters) or not len(new):
        return _Votes(voters[:0], voters[:0], np.empty((0, 3)), np.empty(0))
    tree, ways = (
        KDTree(new.points_m()),
        new.chords_m[:, 3:] / (norms(new.chords_m[:, 3:])[:, None] + 1e-9),
    )
    voted, partners, steps = [], [], []
    for voter in voters[:: -(-len(voters) // _PATTERN_VOTERS)].tolist():
        chords = old.chords_m[old.chords_of(np.array([voter]))]
        chords = chords[:: -(-len(chords) // _PATTERN_CHORDS)]
        near = np.array(tree.query_ball_point(old.centres_m[voter], FARTHEST_SHIFT_M), int)
        own, other = np.nonzero(
            np.abs(chords[:, 3:] @ ways[near].T) > 0.95 * norms(chords[:, 3:])[:, None]
        )
        if not len(own):
            continue
        steps_m = tree.data[near[other]] - old.centres_m[voter] - chords[own, :3]
        crowd = KDTree(steps_m)
        best = np.argmax(crowd.query_ball_point(steps_m, _AGREE_M * 2 / 3, return_length=True))
        backers = crowd.query_ball_point(steps_m[best], _AGREE_M)
        if len(np.unique(own[backers])) > len(chords) / 2:
            voted.append(voter)
            partners.append(np.bincount(new.owners[near[other[backers]]]).argmax())
            steps.append(steps_m[backers].mean(axis=0))
    return _Votes(
        np.array(voted, int),
        np.array(partners, int),
        np.reshape(steps, (-1, 3)),
        np.ones(len(voted)),
    )


def _shape_votes(old: Lines, new: Lines, voters: Array, growing: bool) -> _Votes:
    """Pair a sample of voters with cracks of like shape; if `growing`, all, and with longer too."""
    if not len(voters) or not len(new):
        return _Votes(voters[:0], voters[:0], np.empty((0, 3)), np.empty(0))
    origin_m = new.centres_m[0]
    up = origin_m / norms(origin_m)
    squash = np.eye(3) - (1 - _HEIGHT_WEIGHT) * np.outer(up, up)
    tree = KDTree((new.centres_m - origin_m) @ squash, balanced_tree=False)
    places_m = (old.centres_m[voters] - origin_m) @ squash
    near = np.flatnonzero(tree.query(places_m)[0] < FARTHEST_SHIFT_M)
    near = near[:: 1 if growing else np.clip(len(near) // _VOTERS, 1, _MOST_STRIDE)]
    pairs = KDTree(places_m[near]).sparse_distance_matrix(
        tree, FARTHEST_SHIFT_M, output_type="ndarray"
    )
    voter, partner = voters[near[pairs["i"]]], pairs["j"]
    ratio = new.length_m[partner] / old.length_m[voter]
    alike = (ratio > 1 / (1 + _UNLIKE)) & (ratio < (_MOST_GROWTH if growing else 1 + _UNLIKE))
    voter, partner = voter[alike], partner[alike]
    before = old.take(voters[near]).spreads_m2()[pairs["i"][alike]]
    partners, which = np.unique(partner, return_inverse=True)
    after = new.take(partners).spreads_m2()[which]
    if growing:
        before *= ratio[alike, None] ** 2
    unlike = norms(before - after) / (np.maximum(norms(before), norms(after)) + 1e-3) / _UNLIKE
    like = unlike < 1
    steps_m = new.centres_m[partner[like]] - old.centres_m[voter[like]]
    return _Votes(voter[like], partner[like], steps_m, 1 - 0.8 * unlike[like])
