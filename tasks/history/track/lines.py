"""Cracks as short chords, which is all that matching needs of their lines."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import shapely

from ....schemas.arrays import Array
from ...geometry.earth import WALL_LIFT_M, earth_centred_m, metres_per_degree, norms
from .groups import spans, starts_of

LINE_COLUMNS = ("geometry", "kind", "face_wkt", "length_m", "position_sigma_m")
_CHORD_M = 0.2
_BATCH = 5_000  # cracks decoded at a time


@dataclass(frozen=True)
class Lines:
    centres_m: Array  # earth-centred
    length_m: Array
    sigma_m: Array
    counts: Array  # of chords
    chords_m: Array  # float32 rows: the middle, from the crack's centre; then end minus start
    pattern: Array = field(default_factory=lambda: np.empty(0, bool))  # none, if not given

    def __post_init__(self) -> None:
        if not len(self.pattern):
            object.__setattr__(self, "pattern", np.zeros(len(self), bool))

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def starts(self) -> Array:
        return starts_of(self.counts)

    @cached_property
    def owners(self) -> Array:
        return np.repeat(np.arange(len(self)), self.counts)

    @cached_property
    def weights_m(self) -> Array:
        """Give how much of its crack's length over the surface each chord stands for."""
        chord_m = norms(self.chords_m[:, 3:]) + 1e-9
        return chord_m * (self.length_m / self.by_crack(chord_m))[self.owners]

    def by_crack(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts[:-1])

    def points_m(self) -> Array:
        return self.centres_m[self.owners] + self.chords_m[:, :3]

    def chords_of(self, cracks: Array) -> Array:
        return spans(self.starts[cracks], self.counts[cracks])

    def take(self, cracks: Array, moved_m: Array | float = 0.0) -> "Lines":
        return Lines(
            self.centres_m[cracks] + moved_m,
            self.length_m[cracks],
            self.sigma_m[cracks],
            self.counts[cracks],
            self.chords_m[self.chords_of(cracks)],
            self.pattern[cracks],
        )

    def spreads_m2(self) -> Array:
        """Give each crack's second moments: its size and direction, wherever it lies."""
        middles, steps = self.chords_m[:, :3], self.chords_m[:, 3:]
        a, b = np.triu_indices(3)
        moments = middles[:, a] * middles[:, b] + steps[:, a] * steps[:, b] / 12
        # Each mixed moment stands for two, so that distances are the same in every direction.
        mixed = np.where(a == b, 1, 2**0.5)
        shares = self.weights_m / self.length_m[self.owners]
        return (self.by_crack(moments * shares[:, None]) * mixed).astype(np.float32)


NO_LINES = Lines(
    np.empty((0, 3)), np.empty(0), np.empty(0), np.empty(0, int), np.empty((0, 6), np.float32)
)


def join_lines(parts: Sequence[Lines]) -> Lines:
    fields = ("centres_m", "length_m", "sigma_m", "counts", "chords_m", "pattern")
    return Lines(*(np.concatenate([getattr(p, f) for p in (NO_LINES, *parts)]) for f in fields))


def shapes_of(column: pa.ChunkedArray | pa.Array) -> Array:
    return np.asarray(shapely.from_wkb(column.to_numpy(zero_copy_only=False)))


def boxes_of(table: pa.Table) -> Array:
    """Give each row's west, south, east and north; NaN with no geometry."""
    return np.column_stack([side.to_numpy() for side in table["bbox"].flatten()])


def cut_into_chords(cracks: pa.Table) -> Lines:
    return join_lines([_cut(cracks.slice(at, _BATCH)) for at in range(0, len(cracks), _BATCH)])


def _cut(cracks: pa.Table) -> Lines:
    branches, crack = shapely.get_parts(shapes_of(cracks["geometry"]), return_index=True)
    vertices = shapely.get_coordinates(branches, include_z=True)
    sizes = shapely.get_num_coordinates(branches)
    bounds = starts_of(sizes)
    on_wall = cracks["face_wkt"].is_valid().to_numpy()[crack]

    scales = np.column_stack([metres_per_degree(vertices[bounds[:-1], 1]), on_wall])
    vertices[:, 2] = np.nan_to_num(vertices[:, 2])
    steps_m = norms(np.diff(vertices, axis=0) * np.repeat(scales, sizes, axis=0)[1:])
    steps_m[bounds[1:-1] - 1] = 1  # from one branch to the next
    along_m = np.r_[0, np.cumsum(steps_m)]
    first_m, last_m = along_m[bounds[:-1]], along_m[bounds[1:] - 1]

    counts = np.maximum(2, np.ceil((last_m - first_m) / _CHORD_M)).astype(int)
    branch = np.repeat(np.arange(len(counts)), counts + 1)
    step = spans(np.zeros_like(counts), counts + 1)
    at_m = first_m[branch] + step * ((last_m - first_m) / counts)[branch]
    lon, lat, height_m = (np.interp(at_m, along_m, axis) for axis in vertices.T)
    ends_m = earth_centred_m(
        np.column_stack([lon, lat]), on_wall[branch] * (height_m + WALL_LIFT_M)
    )
    inside = step[1:] > 0
    chords_m = np.diff(ends_m, axis=0)[inside]
    middles_m = ends_m[1:][inside] - chords_m / 2

    counts = np.bincount(crack, counts).astype(int)
    firsts, weights = starts_of(counts)[:-1], norms(chords_m)[:, None] + 1e-9
    centres_m = np.add.reduceat(middles_m * weights, firsts) / np.add.reduceat(weights, firsts)
    return Lines(
        centres_m,
        np.fmax(cracks["length_m"].to_numpy(), 1e-3),
        np.nan_to_num(cracks["position_sigma_m"].to_numpy()),
        counts,
        np.hstack([middles_m - np.repeat(centres_m, counts, axis=0), chords_m], dtype=np.float32),
        cracks["kind"].to_numpy() == "pattern",
    )
