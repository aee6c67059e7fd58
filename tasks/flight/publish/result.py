"""Puts a flight's rows together as a result, with its manifest."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import distributions
from pathlib import Path

from ....infra.geoparquet import encode_layer
from ....schemas.canals import StoredCenterline
from ....schemas.frames import Flight
from ....schemas.layers import COVERAGE, CRACKS, FRAMES, OBSERVATIONS
from ....schemas.results import CalibrationReport, Manifest, RunSummary, StageClock
from ....schemas.settings import Settings
from ...geometry.centerline import Canals
from ..findings import PhotoOutcome
from .identity import RunIdentity
from .rows import Rows, frame_row
from .summary import summarise

_LIBRARIES = ("canalscan", "numpy", "opencv-python-headless", "openvino", "torch", "pyproj")


@dataclass(frozen=True)
class Result:
    layers: dict[str, bytes]
    summary: RunSummary
    photos_read: int
    centerlines: list[StoredCenterline]
    orthophoto: Path | None = None
    devices: Sequence[str] = ()


def assemble(
    identity: RunIdentity,
    flight: Flight,
    canals: Canals | None,
    parts: list[Rows],
    photos: Iterable[PhotoOutcome],
    calibrations: list[CalibrationReport],
    uses_ties: bool,
) -> Result:
    """Encode the layers from what all the sections gave, and sum them up."""
    outcomes, notes = _by_photo(photos), list(flight.notes)
    frames = [frame_row(frame, None) for frame in flight.frames if frame.excluded]
    frames += [frame_row(frame, outcomes.get(n)) for n, frame in enumerate(flight.usable)]
    rows = Rows(*([row for own in layer for row in own] for layer in zip(*parts, strict=True)))
    if uses_ties and (n := sum(bool(p.windows) and not p.tie_points for p in outcomes.values())):
        notes.append(f"{n} inspected photos have no tie points; their cracks carry a wider sigma.")
    if aside := len(flight.usable) - len(outcomes):
        notes.append(f"{aside} photos face no wall, and were not looked at.")
    shared = {"flight": identity.flight, "run_id": identity.run_id}
    layers = {
        layer.name: encode_layer(layer, [shared | row for row in own])
        for layer, own in zip(
            (CRACKS, OBSERVATIONS, COVERAGE, FRAMES), (*rows, frames), strict=True
        )
    }
    summary = summarise(identity, rows, frames, calibrations, notes)
    read = sum(photo.read for photo in outcomes.values())
    return Result(layers, summary, read, canals.stored() if canals else [])


def _by_photo(photos: Iterable[PhotoOutcome]) -> dict[int, PhotoOutcome]:
    """Merge the outcomes of photos that lie near a border, and so served two sections."""
    merged: dict[int, PhotoOutcome] = {}
    for photo in photos:
        if other := merged.get(photo.frame):
            best = max(other, photo, key=lambda p: (bool(p.windows), p.read, p.tie_points))
            windows = other.windows + photo.windows
            photo = replace(best, windows=windows, rejected=other.rejected or photo.rejected)
        merged[photo.frame] = photo
    return merged


def manifest_of(
    result: Result, identity: RunIdentity, source: str, settings: Settings, clock: StageClock
) -> Manifest:
    shared = "poses and site files share one modern datum"
    return Manifest(
        summary=result.summary,
        source=source,
        started_at=clock.started_at,
        finished_at=datetime.now(UTC),
        settings=settings.model_dump(mode="json", exclude={"quantities"}),
        inputs=identity.inputs,
        datum=f"poses in {settings.pose_crs}" if settings.pose_crs else shared,
        versions={d.name: d.version for n in _LIBRARIES for d in distributions(name=n)},
        timings_s={stage: round(seconds, 3) for stage, seconds in clock.seconds.items()},
        photos_read=result.photos_read,
        devices=list(result.devices),
        centerlines=result.centerlines,
        findings_id=identity.findings_id,
    )
