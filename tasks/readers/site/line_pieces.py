"""The lines of a centreline file, and how they join into canals."""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree
from shapely.geometry.base import BaseGeometry

from ....schemas.arrays import Array
from ....schemas.errors import InputError
from ...geometry.centerline import geodesic_along_m
from ...geometry.chainage import parse_station
from ...geometry.earth import earth_centred_m
from ...geometry.lines import line_ends
from ..tables.numbers import parse_number
from .landxml import STATIONS
from .stationing import measured_chainage_m
from .vectors import MEASURES, field_named, field_text

CANAL_FIELDS = "canal canalname canalnam 渠道名称 渠道 渠名"
_START_FIELDS = "chainagestart startchainage fromchainage chainagefrom startch fromch chfrom "
_START_FIELDS += "startstation stastart startm fromm startkm fromkm 起点桩号 起始桩号"
_END_FIELDS = "chainageend endchainage tochainage chainageto endch toch chto "
_END_FIELDS += "endstation staend endm tom endkm tokm 终点桩号 终止桩号"
_JOINED_M, _SIPHON_M, _DOUBTFUL_M = 20.0, 500.0, 2000.0
_STRAIGHT_ON = np.cos(np.radians(30))
_NO_NAME = re.compile(
    r"(untitled|unnamed|no ?name|未命名|无标题).*|((poly)?line|path)[ _]?\d*", re.IGNORECASE
)
_PART_NUMBER = re.compile(r"(^|[\s,_-]+)(part|piece|reach|section|seg(ment)?)[ _]?\d+$", re.I)
_EDGE = re.compile(
    r"((left|right|north|south|east|west|top of|toe of) )*(bank|edge|toe|crest)|[左右]岸线?", re.I
)
_AXIS_WORDS = re.compile(
    r"cent(?:er|re).?line|(?<![a-z])(?:cl|axis)(?![a-z])|中心?线|轴线", re.IGNORECASE
)


@dataclass(frozen=True)
class LinePiece:
    lonlat: Array
    name: str  # of its canal; empty where the file gives none
    stations_m: Array | None  # of its vertices, from LandXML
    measures: Array | None  # of its vertices, in any unit
    ends: tuple[str, str]  # the chainage of each, as its fields have it
    width_m: float
    backward: bool = False  # whether `lonlat` has been turned round from the file's order

    def turned(self) -> "LinePiece":
        return replace(self, lonlat=self.lonlat[::-1], backward=not self.backward)

    def chainage_m(self, url: str) -> Array | None:
        """Give the chainage that the file states for each vertex, if it states any."""
        if self.backward:
            own_m = self.turned().chainage_m(url)
            return None if own_m is None else own_m[::-1]
        if self.stations_m is not None:
            return self.stations_m
        if self.measures is not None:
            own_m = measured_chainage_m(self.lonlat, self.measures, f"The M values of {url}")
            if own_m is not None:
                return own_m
        if not self.ends[0]:
            return None
        try:
            (start, unit_m), (end, _) = (parse_station(text or "0") for text in self.ends)
        except ValueError as error:
            raise InputError(f"{url}: an end of a line, {self.ends}, {error}.") from error
        if self.ends[1]:
            marks = np.r_[start, np.full(len(self.lonlat) - 2, np.nan), end]
            return measured_chainage_m(self.lonlat, marks, f"The start and end chainages in {url}")
        if start and not unit_m:
            raise InputError(f"{url}: the start {self.ends[0]} shows no unit. Write it as K12+345.")
        return start + geodesic_along_m(self.lonlat)


def same_name(a: str, b: str) -> bool:
    return a.casefold().split() == b.casefold().split()


def known_canal(wanted: str, names: Iterable[str], holder: str) -> str:
    """Find a canal among `names` as a user may type it, or say which ones `holder` has."""
    names = list(dict.fromkeys(names))
    if alike := [name for name in names if same_name(name, wanted)]:
        return wanted if wanted in alike else alike[0]
    listed = ", ".join(names[:10]) + ", ..." * (len(names) > 10)
    known = f"It has: {listed}." if names else "Run its flights with --centerline."
    raise InputError(f"{holder} has no canal named {wanted!r}. {known}")


def distinct_pieces(features: pd.DataFrame) -> list[LinePiece]:
    """List each line once. Of a drawing, only layers named as centrelines, if there are any."""
    features = features.loc[shapely.length(features["geometry"].to_numpy()) > 0]
    layers = field_text(features, "Layer" if "Layer" in features else None)
    if any(axes := [bool(_AXIS_WORDS.search(layer)) for layer in layers]):
        features = features.loc[axes]
    starts, ends = (
        field_text(features, field_named(features, f)) for f in (_START_FIELDS, _END_FIELDS)
    )
    stations, measures = (
        features[column] if column in features else [None] * len(features)
        for column in (STATIONS, MEASURES)
    )
    widths_m = _widths_m(features)
    found: dict[bytes, LinePiece] = {}
    for shape, name, stations_m, own, start, end, width_m in zip(
        features["geometry"],
        _names(features),
        stations,
        measures,
        starts,
        ends,
        widths_m,
        strict=True,
    ):
        parts = shapely.get_parts(shapely.get_parts(shape))
        last = np.cumsum(shapely.get_num_coordinates(parts))
        for part, stop in zip(parts, last, strict=True):
            if shapely.get_dimensions(part) == 1 and part.length > 0 and not _EDGE.fullmatch(name):
                lonlat = shapely.get_coordinates(part)
                piece = LinePiece(
                    lonlat,
                    name,
                    stations_m if isinstance(stations_m, np.ndarray) else None,
                    own[stop - len(lonlat) : stop] if isinstance(own, np.ndarray) else None,
                    (start, end if len(parts) == 1 else "") if stop == len(lonlat) else ("", ""),
                    width_m,
                )
                found.setdefault(part.normalize().wkb, piece)
    return list(found.values())


def _widths_m(features: pd.DataFrame) -> list[float]:
    texts = field_text(features, field_named(features, "widthm topwidthm 口宽"))
    try:
        return [parse_number(text or "0", ".") for text in texts]
    except ValueError as error:
        raise InputError(f"A width_m in the centreline's file {error}.") from error


def _names(features: pd.DataFrame) -> list[str]:
    """Give each feature's canal, spelled one way. "Main canal, part 2" is the Main canal."""
    others = (str(c) for c in features.columns if re.search("name|名", str(c), re.IGNORECASE))
    field = field_named(features, f"{CANAL_FIELDS} name 名称") or next(others, None)
    names = field_text(features, field)
    if not any(names) and "Layer" in features:
        # Layers such as "CL Main" and "CL East" tell canals apart; a lone one is only a CAD code.
        layers = field_text(features, "Layer")
        if len(set(layers)) > 1 and all(map(_AXIS_WORDS.search, layers)):
            names = [_AXIS_WORDS.sub("", layer).strip(" -_") for layer in layers]
    names = ["" if _NO_NAME.fullmatch(name) else _PART_NUMBER.sub("", name) for name in names]
    spellings: dict[str, str] = {}
    return [spellings.setdefault(" ".join(name.casefold().split()), name) for name in names]


@dataclass(frozen=True)
class Chain:
    """Pieces that follow one another, each turned to run the same way."""

    name: str
    pieces: list[LinePiece]
    doubtful_gap_m: float = 0.0  # to an unnamed line straight on, which may be the same canal

    @cached_property
    def lonlat(self) -> Array:
        return np.concatenate([piece.lonlat for piece in self.pieces])

    @cached_property
    def line(self) -> BaseGeometry:
        return shapely.LineString(self.lonlat)

    def width_m(self, lonlat: Array | None) -> float:
        """Give the width of the piece nearest to some points, or with none the greatest."""
        if lonlat is None:
            return max(piece.width_m for piece in self.pieces)
        lines = [shapely.LineString(piece.lonlat) for piece in self.pieces]
        return self.pieces[shapely.distance(lines, shapely.multipoints(lonlat)).argmin()].width_m

    def turned(self) -> "Chain":
        return replace(self, pieces=[piece.turned() for piece in reversed(self.pieces)])


def join_pieces(pieces: list[LinePiece]) -> list[Chain]:
    """Join pieces end to end. Each chain runs the way of its piece that is first in the file."""
    if not pieces:
        return []
    tips, chains = _Tips(pieces), []
    for first in sorted(range(len(pieces)), key=lambda n: not pieces[n].name):
        if not tips.free[2 * first]:
            continue
        name, links, ends = pieces[first].name, deque([(first, True)]), []
        tips.free[[2 * first, 2 * first + 1]] = False
        for tip, onward in ((2 * first + 1, True), (2 * first, False)):
            while (entry := tips.next_from(tip, name)) is not None:
                tip = entry ^ 1
                tips.free[[entry, tip]] = False
                (links.append if onward else links.appendleft)((tip // 2, (tip % 2 == 1) == onward))
            ends.append(tip)
        chain = Chain(
            name,
            [pieces[n] if forward else pieces[n].turned() for n, forward in links],
            0.0 if name else tips.doubtful_gap_m(ends, [n for n, _ in links]),
        )
        chains.append(chain if min(links)[1] else chain.turned())
    return chains


class _Tips:
    """The ends of the pieces. Tip 2n is the start of piece n, and tip 2n + 1 its end."""

    def __init__(self, pieces: list[LinePiece]) -> None:
        lines = shapely.remove_repeated_points([shapely.LineString(p.lonlat) for p in pieces])
        self._tips_m, self._outward = line_ends(
            [earth_centred_m(shapely.get_coordinates(line)[[0, 1, -2, -1]]) for line in lines], 2
        )
        self._tree = KDTree(self._tips_m)
        self._names = np.array([piece.name for piece in pieces]).repeat(2)
        self.free = np.ones(len(self._names), bool)

    def next_from(self, tip: int, name: str) -> int | None:
        """Find the free tip at which a canal of this name carries on."""
        near = self._within(tip, _JOINED_M)
        near = near[self.free[near]]
        own = near[self._names[near] == name]
        if name and not len(own):  # across a tunnel or a siphon, or else by an unnamed piece
            own = np.flatnonzero(self.free & (self._names == name))
            own = np.r_[own[self._gaps_m(tip, own)[1] > 0], near[self._names[near] == ""]]
        elif not len(own):
            own = self._straight_on(tip, _SIPHON_M)
            own = own[self.free[own]]
        return int(own[self._gaps_m(tip, own)[0].argmin()]) if len(own) else None

    def doubtful_gap_m(self, ends: list[int], pieces: list[int]) -> float:
        """Measure the way from a chain's ends to another unnamed line straight on; 0 with none."""
        gaps_m = []
        for tip in ends:
            others = self._straight_on(tip, _DOUBTFUL_M)
            gaps_m += self._gaps_m(tip, others[~np.isin(others // 2, pieces)])[0].tolist()
        return min(gaps_m, default=0.0)

    def _straight_on(self, tip: int, within_m: float) -> Array:
        near = self._within(tip, within_m)
        gaps_m, ahead_m = self._gaps_m(tip, near)
        return near[(self._names[near] == "") & (ahead_m > _STRAIGHT_ON * gaps_m)]

    def _within(self, tip: int, within_m: float) -> Array:
        return np.array(self._tree.query_ball_point(self._tips_m[tip], within_m), int)

    def _gaps_m(self, tip: int, others: Array) -> tuple[Array, Array]:
        """Measure the way to other tips, and the part of it that lies straight ahead of both."""
        steps = self._tips_m[others] - self._tips_m[tip]
        facing_m = -np.sum(steps * self._outward[others], axis=1)
        return np.linalg.norm(steps, axis=1), np.minimum(steps @ self._outward[tip], facing_m)
