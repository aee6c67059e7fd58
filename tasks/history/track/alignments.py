"""What reaches are measured along: a canal's centreline, a wall, or else a grid."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import shapely
from shapely.geometry.base import BaseGeometry

from ....schemas.arrays import Array
from ....schemas.canals import StoredCenterline
from ....schemas.inventory import REACH_M
from ...geometry.centerline import Canals
from ...geometry.chainage import chainage_text
from ...geometry.earth import earth_centred_m, metres_per_degree, norms, overlap, padded
from .flights import Flown

_REDRAWN_M, _OTHER_CHAINAGE_M = 5.0, 10.0
_BESIDE_M = 100.0
_PROBES = 24
_BAND_DEG = REACH_M / 111_000
_OUTLINE_DEG = 5e-5


class Reach(NamedTuple):
    """The columns that name a reach."""

    alignment: str
    reach: str
    canal: str | None = None
    bank: str | None = None
    start_m: float | None = None
    end_m: float | None = None


class Alignment(ABC):
    name: str

    @abstractmethod
    def cut(self, region: BaseGeometry) -> dict[Reach, BaseGeometry]:
        """Cut a region into its reaches."""

    @abstractmethod
    def reaches_of(self, cracks: pa.Table) -> list[Reach]:
        """Name the reach of each crack's centre."""

    def place(self, cracks: pa.Table) -> dict[str, Any]:
        """Give the columns that say where each crack lies along this alignment."""
        return {}

    def span(self, shape: BaseGeometry) -> dict[str, Any]:
        """Give the columns that say how far a polygon reaches along this alignment."""
        return {}

    def _stretch(self, number: int, canal: str | None = None, bank: str | None = None) -> Reach:
        start_m, end_m = number * REACH_M, (number + 1) * REACH_M
        text = f"{chainage_text(start_m)} to {chainage_text(end_m)}"
        return Reach(self.name, text, canal, bank, start_m, end_m)


class AlongCanals(Alignment):
    def __init__(self, flown: Flown) -> None:
        self.name = flown.alignment or flown.centerlines[0].name
        self._canals = stored_canals(flown)

    def cut(self, region: BaseGeometry) -> dict[Reach, BaseGeometry]:
        cells = self._canals.reaches(region, REACH_M).items()
        return {self._stretch(n, canal, _bank(right)): shape for (canal, n, right), shape in cells}

    def reaches_of(self, cracks: pa.Table) -> list[Reach]:
        numbers = (cracks["chainage_m"].to_numpy() // REACH_M).astype(int).tolist()
        keys = list(zip(numbers, *(cracks[n].to_pylist() for n in ("canal", "bank")), strict=True))
        reaches = {key: self._stretch(*key) for key in set(keys)}
        return [reaches[key] for key in keys]

    def place(self, cracks: pa.Table) -> dict[str, Any]:
        """Measure the cracks along these lines. Their own figures stand wherever they agree."""
        names, measured_m = self._canals.measure(np.column_stack([cracks["lon"], cracks["lat"]]))
        own_m = np.column_stack([cracks["chainage_m"], cracks["offset_m"]])
        apart_m = np.abs(own_m - measured_m)
        same = (apart_m[:, 0] < _OTHER_CHAINAGE_M) & ~(apart_m[:, 1] >= _OTHER_CHAINAGE_M)
        chainage_m, offset_m = np.where(same[:, None], own_m, measured_m).T
        banks = np.where(offset_m >= 0, "right", "left").astype(object)
        return {
            "canal": names,
            "chainage_m": chainage_m,
            "offset_m": offset_m,
            "chainage": np.array([chainage_text(m) for m in chainage_m], object),
            "bank": np.where(np.isnan(offset_m), cracks["bank"].to_numpy(), banks),
        }

    def span(self, shape: BaseGeometry) -> dict[str, Any]:
        outline = shapely.simplify(shape, _OUTLINE_DEG / 100).segmentize(_OUTLINE_DEG)
        names, places_m = self._canals.measure(shapely.get_coordinates(outline))
        canal = max(dict.fromkeys(names), key=lambda name: (names == name).sum())
        along_m, offset_m = places_m[names == canal].T
        # An edge that follows the centreline must not claim the other bank.
        sides = np.unique(offset_m[np.abs(offset_m) > 0.02 * np.abs(offset_m).max()] > 0)
        bank = _bank(sides[0]) if len(sides) == 1 else None
        return {"canal": canal, "from_m": along_m.min(), "to_m": along_m.max(), "bank": bank}

    def serves(self, own: "AlongCanals | None", probes: Array) -> bool:
        """Say whether ground lies along these lines: its own, a copy, or its canal redrawn."""
        away_m = self._distances_m(probes)
        if own is None:
            return bool(np.median(away_m) < _BESIDE_M)
        return bool(np.abs(away_m - own._distances_m(probes)).max() < _REDRAWN_M)

    def _distances_m(self, lonlat: Array) -> Array:
        return np.min([line.distances_m(lonlat) for line in self._canals.lines], axis=0)


class AlongWall(Alignment):
    """Its shapes are in the wall's elevation."""

    def __init__(self, name: str) -> None:
        self.name = name

    def cut(self, region: BaseGeometry) -> dict[Reach, BaseGeometry]:
        first_m, low_m, last_m, high_m = region.bounds
        return {
            self._stretch(n): region & shapely.box(n * REACH_M, low_m, (n + 1) * REACH_M, high_m)
            for n in range(int(first_m // REACH_M), int(last_m // REACH_M) + 1)
        }

    def reaches_of(self, cracks: pa.Table) -> list[Reach]:
        return [self._stretch(int(m // REACH_M)) for m in cracks["station_m"].to_numpy()]

    def span(self, shape: BaseGeometry) -> dict[str, Any]:
        return {"from_m": shape.bounds[0], "to_m": shape.bounds[2]}


class OnGrid(Alignment):
    """Squares of a reach's length, which lie the same for every flight."""

    name = "grid"

    def cut(self, region: BaseGeometry) -> dict[Reach, BaseGeometry]:
        west, south, east, north = region.bounds
        cells = {}
        for band in range(int(south // _BAND_DEG), int(north // _BAND_DEG) + 1):
            step, low, high = float(_width_deg(band)), band * _BAND_DEG, (band + 1) * _BAND_DEG
            for column in range(int(west // step), int(east // step) + 1):
                box = shapely.box(column * step, low, (column + 1) * step, high)
                cells[_square(band, column)] = region & box
        return cells

    def reaches_of(self, cracks: pa.Table) -> list[Reach]:
        bands = (cracks["lat"].to_numpy() // _BAND_DEG).astype(int)
        columns = (cracks["lon"].to_numpy() // _width_deg(bands)).astype(int)
        return list(map(_square, bands.tolist(), columns.tolist()))


class Undivided(OnGrid):
    """The part of an area that lies far from every flight, which may be a province."""

    def cut(self, region: BaseGeometry) -> dict[Reach, BaseGeometry]:
        return {Reach(self.name, "far from any flight"): region}


GRID = OnGrid()


def stored_canals(flown: Flown) -> Canals:
    return _parsed(tuple(line.model_dump_json() for line in flown.centerlines))


@lru_cache(maxsize=64)
def _parsed(lines: tuple[str, ...]) -> Canals:
    return Canals.from_stored(map(StoredCenterline.model_validate_json, lines))


def _bank(is_right: bool) -> str:
    return "right" if is_right else "left"


def _width_deg(band: Array | int) -> Array:
    return REACH_M / metres_per_degree((band + 0.5) * _BAND_DEG)[..., 0]


@lru_cache(maxsize=1024)
def _square(band: int, column: int) -> Reach:
    lon, lat = (column + 0.5) * _width_deg(band), (band + 0.5) * _BAND_DEG
    return Reach(OnGrid.name, f"{lat:.4f}, {lon:.4f}")


def choose_alignments(flights: Sequence[Flown], places: Sequence[Array]) -> list[Alignment]:
    """Choose what each flight is measured along, given points of its ground in one window.

    Flights of one canal share the latest one's centreline, so that they share their reaches.
    """
    chosen: list[Alignment] = [GRID] * len(flights)
    shared: list[AlongCanals] = []
    walls: dict[str | None, Alignment] = {}
    ranks = [(not flown.centerlines, flown.is_register, -n) for n, flown in enumerate(flights)]
    for n in sorted(range(len(flights)), key=ranks.__getitem__):
        flown, probes = flights[n], _few(places[n])
        if flown.on_wall:
            chosen[n] = walls.setdefault(flown.alignment, AlongWall(str(flown.alignment)))
        elif len(probes):
            own = AlongCanals(flown) if flown.centerlines else None
            chosen[n] = next((line for line in shared if line.serves(own, probes)), own or GRID)
            shared += [own] if own and chosen[n] is own else []
    return chosen


def with_shared_walls(flights: Sequence[Flown]) -> list[Flown]:
    """Give the flights of each wall one `alignment`, which no other wall has.

    A wall is known by its file, or by where its stations lie.
    """
    walls: list[tuple[Flown, str]] = []  # each flight so far, and the name of its wall
    named = []
    for flown in flights:
        if flown.on_wall:
            name = next((name for other, name in walls if _one_wall(other, flown)), None)
            if name is None:
                count = 1 + len({name for other, name in walls if not other.alignment})
                name = flown.alignment or f"wall {count}".removesuffix(" 1")
            walls.append((flown, name))
            flown = flown.model_copy(update={"alignment": name})
        named.append(flown)
    return named


def _one_wall(a: Flown, b: Flown) -> bool:
    if a.alignment and a.alignment == b.alignment:
        return True
    if not overlap(np.array(a.box), padded(np.array(b.box), _BESIDE_M)):
        return False
    ours, theirs = np.array(a.wall_marks), _few(np.array(b.wall_marks))
    apart_m = norms(earth_centred_m(theirs[:, :2])[:, None] - earth_centred_m(ours[:, :2]))
    along_m, near = np.abs(theirs[:, 2:] - ours[:, 2]), apart_m < _BESIDE_M / 2
    return bool(near.any() and np.median(np.abs(apart_m - along_m)[near]) < _REDRAWN_M / 2)


def _few(rows: Array) -> Array:
    return rows[:: 1 + len(rows) // _PROBES]
