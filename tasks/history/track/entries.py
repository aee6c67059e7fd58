"""Joins the entries of manual registers to the cracks that flights saw.

An entry is a rough place, with no shape to go by. So each is paired with at most one crack, the
best by distance, length and width; and how rough the places are is measured from the pairs.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from ....schemas.arrays import Array
from ...geometry.earth import earth_centred_m, metres_per_degree, norms
from .alignments import stored_canals
from .groups import leaders, sums
from .lines import shapes_of
from .links import MOSTLY, Links
from .sightings import Sightings

_SIGMAS = 3.0
_LEAST_SIGMA_M = 0.3
_ENOUGH_PAIRS, _ROUNDS = 6, 5
_LENGTH_SPREAD, _WIDTH_SPREAD = 0.5, 0.7  # of the logarithm of two measures' ratio
_MOST_UNLIKE = 4.0  # a crack may have grown, so a size never rules a pair out alone
_BANK_M = 60.0  # how far from the centreline an entry with no offset may lie
_RING = np.c_[np.cos(np.arange(8) * np.pi / 4), np.sin(np.arange(8) * np.pi / 4)]


def join_entries(seen: Sightings, links: Links) -> Links:
    """Put each entry on the track of its crack, and note the flights that missed the others."""
    manual = seen.manual[seen.flight]
    if not manual.any():
        return links
    scale_m = metres_per_degree(seen.lonlat[0, 1])
    shapes = shapely.transform(_search_shapes(seen), lambda xy: (xy - seen.lonlat[0]) * scale_m)
    track, done = links.track.copy(), ~manual
    names = seen.by_flight(lambda flown: flown.name, seen.flight)
    for name in dict.fromkeys(names[manual]):
        rows = np.flatnonzero(names == name)
        # The inspections of one id are one crack, and the latest stands for it.
        ids = seen.table["register_id"].fill_null(seen.table["crack_id"].combine_chunks())
        crack = pd.factorize(ids.to_numpy()[rows])[0]
        entries = rows[leaders(crack, seen.flight[rows])]
        partners = _pair(seen, shapes, entries, np.flatnonzero(done), track)
        track[rows] = np.where(partners < 0, track[entries], partners)[crack]
        done[rows] = True
    alone = np.flatnonzero(manual & ~np.isin(track, track[~manual]))
    return _looked_for(seen, replace(links, track=track), alone)


def _search_shapes(seen: Sightings) -> Array:
    """Give each sighting's line; for an entry with no offset, one across its bank."""
    shapes = shapely.force_2d(shapes_of(seen.table["geometry"]))
    chainage_m, bank = seen.column("chainage_m"), seen.column("bank")
    for flight in np.flatnonzero(seen.manual).tolist():
        rows = seen.of(flight)
        rows = rows[_lacks_offset(seen)[rows]]
        for line in stored_canals(seen.flights[flight]).lines if len(rows) else ():
            own = rows[seen.column("canal")[rows] == line.name]
            left = line.locate(chainage_m[own], np.where(bank[own] == "right", 0, -_BANK_M))
            right = line.locate(chainage_m[own], np.where(bank[own] == "left", 0, _BANK_M))
            ends = np.stack([left, right], axis=1)
            found = np.isfinite(ends).all(axis=(1, 2))
            shapes[own[found]] = shapely.linestrings(ends[found])
    return shapes


def _lacks_offset(seen: Sightings) -> Array:
    return np.isfinite(seen.column("chainage_m")) & np.isnan(seen.column("offset_m"))


def _pair(seen: Sightings, shapes: Array, entries: Array, others: Array, track: Array) -> Array:
    """Find each entry's track among those of `others`, or -1."""
    partners, sigma_m = np.full(len(entries), -1), seen.lines.sigma_m
    # Each crack is taken where the best-placed flight put it, the latest among equals.
    rank = np.lexsort((seen.flight[others], -sigma_m[others].round(1)))
    best = others[rank][leaders(track[others][rank], np.arange(len(others)))]
    flight_of = dict(zip(track[best], seen.flight[best], strict=True))
    cracks = others[seen.flight[others] == [flight_of[n] for n in track[others]]]
    if not len(cracks):
        return partners
    reach_m = _SIGMAS * np.hypot(sigma_m[entries], sigma_m[cracks].max())
    entry, near = shapely.STRtree(shapes[cracks]).query(shapes[entries], "dwithin", reach_m)
    crack = cracks[near]
    stated_m = np.hypot(sigma_m[entries[entry]], sigma_m[crack])
    unlike = _unlikeness(seen, entries[entry], crack)

    spread_m, shift_m, chosen = stated_m, np.zeros(2), entry[:0]
    for _ in range(_ROUNDS):
        moved = shapely.transform(shapes[entries[entry]], lambda xy, by=shift_m: xy + by)
        ends = shapely.get_coordinates(shapely.shortest_line(moved, shapes[crack]))
        steps_m = ends[1::2] - ends[::2]
        chosen = _assign(entry, track[crack], norms(steps_m) / spread_m, unlike, len(entries))
        if len(chosen) < _ENOUGH_PAIRS:
            break
        # A step to a line is square to it, so on average it shows half of a common shift.
        middle_m = np.median(norms(steps_m[chosen]))
        usual = chosen[norms(steps_m[chosen]) <= _SIGMAS * middle_m]
        shift_m = shift_m + 1.5 * steps_m[usual].mean(axis=0)
        spread_m = np.minimum(stated_m, max(2 * middle_m, _LEAST_SIGMA_M))
    partners[entry[chosen]] = track[crack[chosen]]
    return partners


def _unlikeness(seen: Sightings, entries: Array, cracks: Array) -> Array:
    """Score how far each pair's sizes differ, in squared spreads. An equal id outweighs them."""
    score = np.zeros(len(entries))
    for name, spread in (("length_m", _LENGTH_SPREAD), ("width_mm", _WIDTH_SPREAD)):
        sizes = np.log(np.maximum(seen.column(name), 1e-3))
        score += np.minimum(
            np.nan_to_num((sizes[entries] - sizes[cracks]) / spread) ** 2, _MOST_UNLIKE
        )
    ids = seen.column("register_id")
    return np.where(pd.notna(ids[entries]) & (ids[entries] == ids[cracks]), -(_SIGMAS**2), score)


def _assign(entry: Array, track: Array, sigmas: Array, unlike: Array, count: int) -> Array:
    """Choose the candidate pairs of least total cost in which no entry or track comes twice."""
    cost, alone = sigmas**2 + unlike, _SIGMAS**2 + _MOST_UNLIKE
    rows = np.flatnonzero((sigmas < _SIGMAS) | (unlike < 0))
    tracks, column = np.unique(track[rows], return_inverse=True)
    cheapest = leaders(entry[rows] * len(tracks) + column, -cost[rows])  # of a crack's pieces
    rows, column, own = rows[cheapest], column[cheapest], np.arange(count)
    weights = np.r_[cost[rows], np.full(count, alone)] + _SIGMAS**2 + 1  # above zero
    graph = coo_array((weights, (np.r_[entry[rows], own], np.r_[column, len(tracks) + own])))
    columns = min_weight_full_bipartite_matching(graph.tocsr())[1]
    return rows[columns[entry[rows]] == column]


def _looked_for(seen: Sightings, links: Links, alone: Array) -> Links:
    """Note the flights over unmatched entries. One missed an entry if it inspected all round it."""
    missed_in, passed_in = links.missed_in.copy(), links.passed_in.copy()
    owners = np.repeat(np.arange(len(alone)), len(_RING))
    ring_m = np.tile(_RING, (len(alone), 1)) * seen.lines.sigma_m[alone][owners, None] / 2
    lonlat = seen.lonlat[alone][owners]
    points_m = earth_centred_m(lonlat + ring_m / metres_per_degree(lonlat[:, 1]))
    for flight in np.flatnonzero(~seen.manual):
        coverage = seen.coverages[flight]
        inspected = coverage.inspects(points_m, seen.width_mm[alone][owners])
        missed = sums(owners, inspected, len(alone)) >= MOSTLY * len(_RING)
        missed_in[alone[missed & ~_lacks_offset(seen)[alone]]] = flight
        passed_in[alone[owners[coverage.includes(points_m)]]] = flight
    return replace(links, missed_in=missed_in, passed_in=passed_in)
