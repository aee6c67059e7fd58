"""Which cracks of a new flight lie along which older ones."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ....schemas.arrays import Array
from ...geometry.earth import dots, norms
from .groups import greatest, sums
from .lines import Lines

_CANDIDATES = 3
_PARALLEL = 0.7  # cosine
_RIVAL_M = 0.1  # a chord yields to one that is nearer by this much
_SHARE, _ENOUGH_M = 0.5, 0.4
_BATCH = 200_000


@dataclass(frozen=True)
class Match:
    groups: Array  # with `cracks`, the pairs of an old group and a new crack that are one
    cracks: Array
    known: Array  # for each new chord, whether an older one lay there
    found: Array  # for each old chord, whether it was seen again


def match_lines(old: Lines, live: Array, groups: Array, tolerance_m: Array, new: Lines) -> Match:
    """Pair new cracks with the old ones that they run along.

    `live` marks the old chords that count. `groups` numbers the old cracks from zero.
    """
    known, found = np.zeros(len(new.chords_m), bool), np.zeros(len(live), bool)
    if not live.any() or not len(new):
        return Match(np.empty(0, int), np.empty(0, int), known, found)
    near, apart_m = _candidates(old, np.flatnonzero(live), tolerance_m, new)

    # Of two cracks side by side, an old line goes to the nearer alone.
    nearest_m = np.full(len(live), np.inf, np.float32)
    np.minimum.at(nearest_m, near.ravel(), apart_m.ravel())
    rows, best = np.arange(len(near)), apart_m.argmin(axis=1)
    partner, partner_m = near[rows, best], apart_m[rows, best]
    chords = np.flatnonzero(np.isfinite(partner_m) & (partner_m <= nearest_m[partner] + _RIVAL_M))

    chord_groups, count = groups[old.owners], groups.max() + 1
    pairs, pair = np.unique(
        chord_groups[partner[chords]] * len(new) + new.owners[chords], return_inverse=True
    )
    group, crack = np.divmod(pairs, len(new))
    shared_m = sums(pair, new.weights_m[chords], len(pairs))
    shorter_m = np.minimum(
        sums(chord_groups, old.weights_m * live, count)[group], new.length_m[crack]
    )
    enough_m = np.maximum(_ENOUGH_M, 2 * greatest(groups, tolerance_m, count)[group])
    one = shared_m >= np.minimum(_SHARE * shorter_m, enough_m)

    chords = chords[one[pair]]
    known[chords] = True
    same = chord_groups[near[chords]] == chord_groups[partner[chords], None]
    found[near[chords][same & np.isfinite(apart_m[chords])]] = True
    tiled = (sums(groups, old.pattern, count) > 0)[group] | new.pattern[crack]
    linked = _unchained(group[one], count + crack[one], shared_m[one], tiled[one])
    return Match(group[one][linked], crack[one][linked], known, found)


def _unchained(olds: Array, news: Array, shared_m: Array, tiled: Array) -> Array:
    """Choose the pairs to keep, so that rows of map cracking do not chain a bank into one.

    Such a row shares some line with its neighbours in another flight. So they are paired off, those
    that share most first, and one that is left over goes with its best partner.
    """
    kept, taken = ~tiled, set(np.r_[olds[~tiled], news[~tiled]].tolist())
    order = np.flatnonzero(tiled)[np.argsort(-shared_m[tiled], kind="stable")]
    for free in (2, 1):
        for n in order.tolist():
            if len((pair := {int(olds[n]), int(news[n])}) - taken) == free:
                kept[n] = True
                taken |= pair
    return kept


def _candidates(old: Lines, chords: Array, tolerance_m: Array, new: Lines) -> tuple[Array, Array]:
    """Find the old chords nearest to each new one, and how far: infinite if they cannot be one."""
    origin_m = new.centres_m[0]
    tree = KDTree(old.points_m()[chords] - origin_m, balanced_tree=False, compact_nodes=False)
    points_m, reach_m = new.points_m() - origin_m, tolerance_m.max() + 0.15
    steps_m, limits_m = old.chords_m[chords, 3:], tolerance_m[old.owners[chords]]
    near = np.zeros((len(points_m), _CANDIDATES), int)
    apart_m = np.full(near.shape, np.inf, np.float32)
    for at in range(0, len(points_m), _BATCH):
        hits = tree.query(points_m[at : at + _BATCH], _CANDIDATES, distance_upper_bound=reach_m)[1]
        row, rank = np.nonzero(hits < len(chords))
        hit, row = hits[row, rank], row + at  # pyright: ignore[reportIndexIssue]
        step, own = steps_m[hit], new.chords_m[row, 3:]
        offset = (points_m[row] - tree.data[hit]).astype(np.float32)
        squared = dots(step, step) + 1e-12
        away_m = norms(offset - step * np.clip(dots(offset, step) / squared, -0.5, 0.5)[:, None])
        parallel = dots(step, own) ** 2 >= _PARALLEL**2 * squared * dots(own, own)
        near[row, rank] = chords[hit]
        apart_m[row, rank] = np.where(parallel & (away_m < limits_m[hit]), away_m, np.inf)
    return near, apart_m
