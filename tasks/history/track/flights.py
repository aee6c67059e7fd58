"""When and where each flight was flown. The store keeps this, so that a flight is read once."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import Literal

import numpy as np
import pyarrow as pa
import shapely
from pydantic import BaseModel

from ....infra import storage
from ....infra.geoparquet import encode_plain, sound_table
from ....infra.store import Store
from ....infra.store_files import in_threads
from ....schemas.arrays import Array
from ....schemas.canals import StoredCenterline
from ....schemas.errors import CanalscanError
from ....schemas.hazard import HazardSettings
from ....schemas.layers import COVERAGE, CRACKS, FRAMES, Layer
from ....schemas.results import Damaged, Manifest, Pointer
from ....schemas.settings import Settings
from ...geometry.centerline import Canals
from ...geometry.earth import box_around, padded
from ...readers.site.canals import MAX_OFFSET_M, canals_near
from .lines import boxes_of
from .shift import FARTHEST_SHIFT_M
from .sources import METHOD_VERSION
from .tiles import tiles_at, tiles_over

FLIGHTS_PATH = f"index/flights-{METHOD_VERSION}.parquet"
OWN_GROUND_M = 1000.0  # a gap further than this from all that a flight saw overrules nothing
_EPOCH, _DAY = np.datetime64(0, "us"), np.timedelta64(1, "D")
_WRONG_CLOCK = 3653 * _DAY  # ahead of the day on which it was processed
_SAME_M = 0.5
_WALL_MARKS = 200


class Flown(BaseModel, frozen=True):
    """A flight's current result, an orthomosaic's or a manual register's."""

    name: str
    run_id: str
    at: datetime
    clock: Literal["good", "none", "wrong"]  # unless good, `at` is when it was processed
    finished_s: float  # when it was processed, in Unix time
    is_register: bool
    sightings: int
    box: list[float]  # round its own ground, wherever its positions may put that
    tiles: list[int]
    wide_area: str | None  # the version of an --area that reaches beyond its own ground
    area_box: list[float]
    alignment: str | None  # the address of its centreline or wall
    centerlines: list[StoredCenterline]
    pose_crs: str | None  # the datum of its positions, if one was stated
    wall_marks: list[list[float]]  # longitude, latitude and station along a wall

    @property
    def pointer(self) -> Pointer:
        return Pointer(flight=self.name, run_id=self.run_id, photo_sample=[])

    @property
    def dated(self) -> bool:
        return self.clock == "good"

    @property
    def day(self) -> float:
        return float(to_days(np.datetime64(self.at)))

    @property
    def on_wall(self) -> bool:
        return bool(self.wall_marks)


def to_days(times: Array | np.datetime64) -> Array:
    return np.asarray((times - _EPOCH) / _DAY)


def describe_flights(store: Store, pointers: Sequence[Pointer], afresh: bool) -> list[Flown]:
    """List the flights in the order flown, reading only those that the store has not listed."""
    data = None if afresh else storage.if_present(storage.read_bytes, store.path(FLIGHTS_PATH))
    table = sound_table(data) if data else None
    listed = map(Flown.model_validate_json, table["flown"].to_pylist() if table else ())
    current = {(pointer.flight, pointer.run_id): pointer for pointer in pointers}
    flights = [flown for flown in listed if current.pop((flown.name, flown.run_id), None)]
    flights += in_threads(lambda pointer: _describe(store, pointer), current.values())
    files = _CenterlineFiles()
    flights = [files.completed(store, flown) for flown in flights]
    return sorted(flights, key=lambda flown: (flown.at, flown.name))


def encode_flights(flights: Sequence[Flown]) -> bytes:
    records = pa.array([flown.model_dump_json() for flown in flights], pa.large_string())
    return encode_plain(pa.table({"flown": records}))


def flight_notes(flights: Sequence[Flown]) -> list[str]:
    """Tell the user of flights whose date or centreline is in doubt."""
    troubles = {
        "Dated by when they were processed, since their photos have no time": [
            flown.name for flown in flights if flown.clock == "none"
        ],
        "Dated by when they were processed, since the camera's clock was over ten years ahead": [
            flown.name for flown in flights if flown.clock == "wrong"
        ],
        "Run these again for their reaches, since their centreline is gone or has changed": [
            f.name for f in flights if f.alignment and not f.centerlines and not f.on_wall
        ],
    }
    return [
        f"{trouble}: {', '.join(names[:5]) + ', ...' * (len(names) > 5)}."
        for trouble, names in troubles.items()
        if names
    ]


def read_rows(store: Store, pointer: Pointer, layer: Layer, columns: Sequence[str]) -> pa.Table:
    """Read some columns of a result, or say which flight is damaged."""
    try:
        return store.read_table(pointer, layer, columns)
    except (ValueError, OSError) as error:  # Arrow's
        raise _damaged(store, pointer) from error


def hazard_settings(store: Store, flown: Flown) -> HazardSettings:
    return HazardSettings.model_validate(_manifest(store, flown.pointer).settings.get("hazard", {}))


def _manifest(store: Store, pointer: Pointer) -> Manifest:
    if manifest := store.manifest(pointer.flight, pointer.run_id):
        return manifest
    raise _damaged(store, pointer)


def _damaged(store: Store, pointer: Pointer) -> Damaged:
    return Damaged(
        f"Result {pointer.run_id} of the flight {pointer.flight!r} in {store.url} is damaged. "
        "Promote another result, or remove the flight."
    )


def _describe(store: Store, pointer: Pointer) -> Flown:
    manifest = _manifest(store, pointer)
    frames = read_rows(store, pointer, FRAMES, ["captured_at"])
    coverage = read_rows(store, pointer, COVERAGE, ["status", "bbox", "face_wkt"])
    cracks = read_rows(store, pointer, CRACKS, ["lon", "lat", "bbox"])

    pieces, marks = boxes_of(coverage), _wall_marks(coverage)
    seen = np.r_[boxes_of(cracks), pieces[coverage["status"].to_numpy() != "gap"]]
    whole = own = np.nan_to_num(box_around(np.r_[seen, pieces]))
    if len(seen) and not marks:
        own = _clipped(whole, padded(box_around(seen), OWN_GROUND_M))
    pieces = _clipped(pieces, box := padded(own, FARTHEST_SHIFT_M))
    centres = np.column_stack([cracks["lon"], cracks["lat"]])
    at, clock = _date(frames["captured_at"].drop_null().to_numpy(), manifest)
    return Flown(
        name=pointer.flight,
        run_id=pointer.run_id,
        at=at,
        clock=clock,
        finished_s=manifest.finished_at.timestamp(),
        is_register="register" in manifest.inputs,
        sightings=len(cracks),
        box=box.tolist(),
        tiles=np.union1d(tiles_at(centres), tiles_over(pieces)).tolist(),
        wide_area=None if (own == whole).all() else manifest.inputs.get("area", pointer.run_id),
        area_box=whole.tolist(),
        alignment=manifest.settings.get("wall" if marks else "centerline"),
        centerlines=[] if marks else manifest.centerlines,
        pose_crs=manifest.settings.get("pose_crs"),
        wall_marks=marks,
    )


def _clipped(boxes: Array, box: Array) -> Array:
    return np.clip(boxes, np.tile(box[:2], 2), np.tile(box[2:], 2))


def _date(taken: Array, manifest: Manifest) -> tuple[datetime, Literal["good", "none", "wrong"]]:
    """Date a flight by its first photo, passing over any from before the camera's clock was set."""
    processed = manifest.started_at.astimezone(UTC).replace(tzinfo=None)
    possible = np.sort(taken[taken < np.datetime64(processed) + _WRONG_CLOCK])
    if not len(possible):
        return processed, "wrong" if len(taken) else "none"
    return possible[possible >= possible[len(possible) // 2] - 7 * _DAY][0].item(), "good"


def _wall_marks(coverage: pa.Table) -> list[list[float]]:
    rows = coverage.filter(coverage["face_wkt"].is_valid())
    boxes, faces = boxes_of(rows), shapely.bounds(shapely.from_wkt(rows["face_wkt"].to_numpy()))
    marks = np.c_[(boxes[:, :2] + boxes[:, 2:]) / 2, faces[:, ::2].mean(axis=1)]
    return marks[:: 1 + len(marks) // _WALL_MARKS].tolist()


def _exists(url: str | None) -> bool:
    with suppress(CanalscanError):
        return bool(url and storage.exists(url))
    return False


class _CenterlineFiles:
    """Reads the centrelines of results from earlier releases, which kept only their address."""

    def __init__(self) -> None:
        self._read: dict[str, list[Canals]] = defaultdict(list)
        self._exists = cache(_exists)

    def completed(self, store: Store, flown: Flown) -> Flown:
        """Give a result the stretch of its file that passes it, if that still fits its cracks."""
        if flown.centerlines or flown.on_wall or not self._exists(flown.alignment):
            return flown
        pieces = boxes_of(read_rows(store, flown.pointer, COVERAGE, ["bbox"]))
        corners = _clipped(pieces, np.array(flown.box)).reshape(-1, 2)
        if not len(corners) or not (canals := self._passing(store, flown, corners)):
            return flown
        stretches = (line.stretch_near(corners, OWN_GROUND_M) for line in canals.lines)
        canals = Canals(list(filter(None, stretches)))
        columns = ["lon", "lat", "chainage_m", "offset_m"]
        cracks = np.column_stack(read_rows(store, flown.pointer, CRACKS, columns).drop_null())
        apart_m = np.hypot(*(canals.measure(cracks[:, :2])[1] - cracks[:, 2:]).T)
        if len(cracks) and np.median(apart_m) > _SAME_M:
            return flown
        return flown.model_copy(update={"centerlines": canals.stored()})

    def _passing(self, store: Store, flown: Flown, corners: Array) -> Canals | None:
        known = self._read[str(flown.alignment)]
        for canals in known:
            if np.median(canals.lines[0].distances_m(corners)) < MAX_OFFSET_M:
                return canals
        stated = _manifest(store, flown.pointer).settings
        settings = Settings.model_validate(
            {name: stated.get(name) for name in ("centerline", "pose_crs", "dsm")}
        )
        try:
            known += filter(None, [canals_near(settings, corners, 0.0)])
        except CanalscanError:
            return None
        return known[-1]
