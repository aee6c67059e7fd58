"""Sightings joined into cracks, flight by flight in the order flown.

Each flight is compared once with what is remembered of its ground: the latest sight of every
stretch of every crack. So the work grows with the sightings, however often a place is flown.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ....schemas.arrays import Array
from ...geometry.earth import overlap
from .groups import greatest, means, sums
from .lines import Lines
from .match import Match, match_lines
from .shift import TIGHT_M, find_shift, nudged
from .sightings import Sightings

MOSTLY, _PARTLY = 0.8, 0.2  # shares of a line


@dataclass(frozen=True)
class Links:
    """What comparing the flights says of each sighting. Flights go by number, and -1 is none."""

    track: Array  # shared by the sightings of one physical crack
    gained_m: Array  # line where an earlier survey looked and saw none
    absent_in: Array  # the last earlier survey to inspect its place
    missed_in: Array  # the last flight to inspect it and find nothing
    passed_in: Array  # the last flight that was to inspect it

    def take(self, rows: Array) -> "Links":
        """Keep some sightings, and number their tracks from zero."""
        kept = Links(*(values[rows] for values in vars(self).values()))
        return replace(kept, track=np.unique(kept.track, return_inverse=True)[1])


def link_sightings(sightings: Sightings, survey_days: float) -> Links:
    """Link the sightings of flights. Each entry of a manual register is left on its own."""
    return _Linker(sightings, survey_days).links()


class _Linker:
    def __init__(self, sightings: Sightings, survey_days: float) -> None:
        self._sightings, self._survey_days = sightings, survey_days
        count, flights = len(sightings), len(sightings.flights)
        self.gained_m = np.zeros(count)
        self.absent_in, self.missed_in, self.passed_in = np.full((3, count), -1)
        self._parent = np.arange(count)
        self._live = np.ones(len(sightings.lines.chords_m), bool)
        self._remembered = [sightings.of(flight) for flight in range(flights)]
        self._frame = sightings.flight.copy()  # the flight whose positions it now follows
        self._moved_m = np.zeros((count, 3))
        self._drift_m = np.zeros((flights, 3))  # by flight: from the first that it is tied to

    def links(self) -> Links:
        for flight in np.flatnonzero(~self._sightings.manual).tolist():
            self._add(flight)
        track = self._roots(np.arange(len(self._sightings)))
        return Links(track, self.gained_m, self.absent_in, self.missed_in, self.passed_in)

    def _add(self, flight: int) -> None:
        seen, box = self._sightings, self._sightings.flight_boxes[flight]
        earlier = np.flatnonzero(overlap(seen.flight_boxes[:flight], box) & ~seen.manual[:flight])
        if not len(earlier):
            return
        olds, news = np.concatenate([self._remembered[n] for n in earlier]), seen.of(flight)
        olds = olds[overlap(seen.boxes[olds], box)]
        chords, new = seen.lines.chords_of(olds), seen.lines.take(news)
        live = self._live[chords]
        counts = seen.lines.counts[olds]
        whole = sums(np.repeat(np.arange(len(olds)), counts), live, len(olds)) > counts / 2
        tolerance_m, steps_m = self._align(flight, olds, whole, new)
        old = nudged(seen.lines.take(olds, self._moved_m[olds]), new, whole, tolerance_m)
        roots, groups = np.unique(self._roots(olds), return_inverse=True)
        match = match_lines(old, live, groups, tolerance_m, new)

        count = len(roots) + len(news)
        links = (np.ones(len(match.groups)), (match.groups, len(roots) + match.cracks))
        count, joined = connected_components(coo_array(links, (count, count)), directed=False)
        nodes = np.r_[roots, news]
        self._parent[nodes] = nodes[np.unique(joined, return_index=True)[1]][joined]
        was, now = joined[groups], joined[len(roots) :]

        before_m = self._look_back(flight, olds, old, live, was, match, np.unique(now), count)
        fresh = self._look_earlier(flight, earlier, steps_m, new, match)
        # Two measures must agree: the crack is longer, and there is line where there was none.
        slack_m = np.nan_to_num(greatest(was, tolerance_m, count), nan=TIGHT_M)
        fresh_m = sums(now[new.owners], new.weights_m * fresh, count)
        unseen_m = sums(now[new.owners], new.weights_m * ~(fresh | match.known), count)
        longer_m = sums(now, new.length_m, count) - before_m - unseen_m - slack_m * (unseen_m > 0)
        gained_m = np.clip(longer_m, 0, fresh_m + 2 * slack_m)
        firsts = np.unique(now, return_index=True)[1]
        self.gained_m[news[firsts]] = gained_m[now[firsts]]

        live &= ~match.found
        self._live[chords] = live
        spent = olds[old.by_crack(live.astype(int)) == 0]
        for n in np.unique(seen.flight[spent]):
            self._remembered[n] = np.setdiff1d(self._remembered[n], spent, assume_unique=True)

    def _align(
        self, flight: int, olds: Array, whole: Array, new: Lines
    ) -> tuple[Array, dict[int, Array]]:
        """Move the old cracks to where this flight would put them, one earlier frame at a time."""
        lines, frames = self._sightings.lines, self._frame[olds]
        tolerance_m, steps_m = np.zeros(len(olds)), {}
        for frame in np.unique(frames).tolist():
            own = olds[chosen := frames == frame]
            shift = find_shift(lines.take(own, self._moved_m[own]), new, whole[chosen])
            tolerance_m[chosen] = shift.tolerance_m
            if shift.measured:
                self._moved_m[own] += shift.step_m
                self._frame[own] = flight
                steps_m[frame] = np.median(shift.step_m, axis=0)
                self._drift_m[flight] = self._drift_m[frame] + steps_m[frame]
        return tolerance_m, steps_m

    def _look_back(
        self,
        flight: int,
        olds: Array,
        old: Lines,
        live: Array,
        was: Array,
        match: Match,
        seen_now: Array,
        count: int,
    ) -> Array:
        """Note the cracks that this flight missed. Returns each one's known length in its view."""
        seen, lost = self._sightings, live & ~match.found
        points_m, coverage = old.points_m()[lost], seen.coverages[flight]
        inspected, included = match.found.copy(), match.found.copy()
        inspected[lost] = coverage.inspects(points_m, seen.width_mm[olds][old.owners[lost]])
        included[lost] = coverage.includes(points_m)
        crack, weights_m = was[old.owners], old.weights_m * live
        missed = means(crack, inspected, weights_m, count) >= MOSTLY
        missed[seen_now] = False
        passed = (means(crack, included, weights_m, count) >= _PARTLY)[was]
        self.missed_in[olds[missed[was]]] = flight
        self.passed_in[olds[passed]] = flight
        return sums(crack, weights_m * inspected, count)

    def _look_earlier(
        self, flight: int, earlier: Array, steps_m: dict[int, Array], new: Lines, match: Match
    ) -> Array:
        """Mark the new chords that lie where an earlier survey looked and saw nothing."""
        seen, news = self._sightings, self._sightings.of(flight)
        looked_in, left = np.full(len(match.known), -1), np.flatnonzero(~match.known)
        points_m, widths_mm = new.points_m(), seen.width_mm[news][new.owners]
        surveys = earlier[seen.days[earlier] < seen.days[flight] - self._survey_days]
        for n in surveys[::-1].tolist():
            if not len(left):
                break
            step_m = steps_m.get(n, self._drift_m[flight] - self._drift_m[n])
            inside = seen.coverages[n].inspects(points_m[left] - step_m, widths_mm[left])
            looked_in[left[inside]], left = n, left[~inside]
        fresh = looked_in >= 0
        absent = new.by_crack(new.weights_m * fresh) >= MOSTLY * new.length_m
        self.absent_in[news[absent]] = greatest(new.owners, looked_in, len(new))[absent]
        return fresh

    def _roots(self, sightings: Array) -> Array:
        roots = self._parent[sightings]
        while ((parents := self._parent[roots]) != roots).any():
            roots = parents
        return roots
