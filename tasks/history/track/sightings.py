"""The cracks that flights saw, and registers list, within one window of the map."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ....infra.geoparquet import with_columns
from ....infra.store import Store
from ....schemas.arrays import Array
from ....schemas.hazard import HazardSettings
from ....schemas.layers import COVERAGE, CRACKS
from ...geometry.earth import box_shape, overlap
from .coverage import COVERAGE_COLUMNS, FlightCoverage, read_coverage
from .flights import Flown, hazard_settings, read_rows
from .groups import starts_of
from .lines import Lines, boxes_of, cut_into_chords


@dataclass(frozen=True)
class FlightRows:
    """What history reads of one result."""

    flown: Flown
    cracks: pa.Table
    coverage: pa.Table
    hazard: HazardSettings

    @classmethod
    def read(cls, store: Store, flown: Flown, drawn: pa.Table) -> "FlightRows":
        """Read a result, and add the cracks that reviewers drew on it."""
        drawn = drawn.filter(pc.field("flight") == flown.name)
        drawn = with_columns(drawn, {"run_id": pa.array([flown.run_id] * len(drawn), pa.string())})
        cracks = read_rows(store, flown.pointer, CRACKS, CRACKS.schema.names)
        coverage = read_rows(store, flown.pointer, COVERAGE, COVERAGE_COLUMNS)
        cracks = pa.concat_tables([cracks, drawn.cast(cracks.schema)])
        return cls(flown, cracks, coverage, hazard_settings(store, flown))

    def coverage_within(self, window: Array) -> FlightCoverage:
        """Give the coverage of the flight's own ground in a window, or of all of a wall."""
        near = overlap(boxes_of(self.coverage), window) | self.flown.on_wall
        within = box_shape(window) & box_shape(self.flown.box)
        return read_coverage(self.coverage.filter(near), within)

    def within(self, window: Array) -> Iterator["FlightRows"]:
        """Keep the cracks that reach into a window. A register counts as one flight a date."""
        cracks = self.cracks.filter(overlap(boxes_of(self.cracks), window))
        if not self.flown.is_register:
            yield replace(self, cracks=cracks)
            return
        for at in cracks["registered_at"].unique().to_pylist():
            own = cracks.filter(pc.field("registered_at") == at)
            yield replace(self, flown=self.flown.model_copy(update={"at": at}), cracks=own)


@dataclass(frozen=True)
class Sightings:
    """Rows of `cracks`, numbered by flight in the order flown, and then by row."""

    flights: list[Flown]
    coverages: list[FlightCoverage]  # by flight
    table: pa.Table
    flight: Array
    lines: Lines

    @classmethod
    def within(cls, results: Sequence[FlightRows], window: Array) -> "Sightings":
        parts = [part for result in results for part in result.within(window)]
        parts.sort(key=lambda part: (part.flown.at, part.flown.name))
        table = pa.concat_tables([CRACKS.schema.empty_table(), *(part.cracks for part in parts)])
        return cls(
            [part.flown for part in parts],
            [part.coverage_within(window) for part in parts],
            table,
            np.repeat(np.arange(len(parts)), np.array([len(part.cracks) for part in parts], int)),
            cut_into_chords(table),
        )

    def __len__(self) -> int:
        return len(self.flight)

    def take(self, rows: Array) -> "Sightings":
        if len(rows) == len(self):
            return self
        table, lines = self.table.take(rows), self.lines.take(rows)
        return replace(self, table=table, flight=self.flight[rows], lines=lines)

    def of(self, flight: int) -> Array:
        return np.arange(self._starts[flight], self._starts[flight + 1])

    def column(self, name: str) -> Array:
        return self.table[name].to_numpy()

    def by_flight(self, value: Callable[[Flown], object], flights: Array) -> Array:
        return np.array([value(flown) for flown in self.flights], object)[flights]

    def times(self, flights: Array) -> Array:
        """Give when each flight was flown. Flight -1 has no time."""
        return np.array([*(flown.at for flown in self.flights), "NaT"], "M8[us]")[flights]

    @cached_property
    def keys(self) -> pa.Array:
        """Names that mean the same row for ever."""
        parts = (self.table[name] for name in ("flight", "run_id", "crack_id"))
        return pc.binary_join_element_wise(*parts, "/").combine_chunks()  # pyright: ignore[reportAttributeAccessIssue]

    @cached_property
    def lonlat(self) -> Array:
        return np.column_stack([self.column("lon"), self.column("lat")])

    @cached_property
    def boxes(self) -> Array:
        return boxes_of(self.table)

    @cached_property
    def width_mm(self) -> Array:
        return self.column("width_mm")

    @cached_property
    def needs_check(self) -> Array:
        return self.table["needs_check"].fill_null(False).to_numpy()

    @cached_property
    def days(self) -> Array:
        return np.array([flown.day for flown in self.flights])

    @cached_property
    def manual(self) -> Array:
        """By flight, whether it is a register."""
        return np.array([flown.is_register for flown in self.flights], bool)

    @cached_property
    def flight_boxes(self) -> Array:
        return np.reshape([flown.box for flown in self.flights], (-1, 4))

    @cached_property
    def _starts(self) -> Array:
        return starts_of(np.bincount(self.flight, minlength=len(self.flights)))
