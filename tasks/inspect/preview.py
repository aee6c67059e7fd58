"""A dry run: what `run` would make of a flight, from headers alone. Needs no Prefect or Dask."""

from collections import Counter
from dataclasses import replace

import numpy as np

from ...schemas.frames import Frame
from ...schemas.settings import Settings
from ..flight.site.load import load_canals
from ..geometry.block import Block
from ..readers.flight import scan_flight
from ..readers.orthomosaic.orthomosaic import Orthomosaic
from .expectation import expect
from .orthomosaic import describe_orthomosaic, with_windows_read
from .pixels import with_pixels_checked
from .records import CameraUse, FlightPreview
from .surfaces import place_flight


def preview_flight(url: str, settings: Settings | None = None, deep: bool = False) -> FlightPreview:
    """Preview a run, decoding every photo if `deep`. Bad site files raise InputError."""
    flight = scan_flight(url, settings := settings or Settings())
    orthomosaic = None
    if isinstance(flight, Orthomosaic):
        flight = with_windows_read(flight) if deep else flight
        orthomosaic = describe_orthomosaic(flight, settings)
    elif deep:
        flight = replace(flight, frames=with_pixels_checked(flight.url, flight.frames))
    usable = [] if orthomosaic else flight.usable  # a window has no camera or pose to speak of
    poses = [frame.pose for frame in usable if frame.pose]
    times = sorted(frame.captured_at for frame in flight.usable if frame.captured_at)
    notes, spacing_m, gsd_mm_per_m, expected = list(flight.notes), None, None, None
    if guessed := sum(pose.mount == "unknown" for pose in poses):
        notes.append(
            f"{guessed} photos have no angles, and are taken here to look straight down. "
            "run recovers their angles from tie points, and rejects those that have none."
        )
    if usable:
        block = Block.of(flight, settings)
        load_canals(block)
        steps_m = np.linalg.norm(np.diff(block.centres_xyz, axis=0), axis=1)
        spacing_m = round(float(np.median(steps_m)), 2) if len(steps_m) else None
        gsd_mm_per_m = round(1000 / float(np.median([c.lens.fx_px for c in block.tagged])), 4)
        expected = expect(placed) if (placed := place_flight(block, notes)) else None
    rejected, skipped = (_reasons(flight.frames, status) for status in ("rejected", "skipped"))
    return FlightPreview(
        flight=flight.url,
        deep=deep,
        photos={"usable": len(flight.usable), "rejected": len(rejected), "skipped": len(skipped)},
        cameras=_cameras(usable),
        first_captured_at=min(times, default=None),
        last_captured_at=max(times, default=None),
        dates=sorted({moment.date() for moment in times}),
        pose_sources=Counter(pose.source for pose in poses),
        gnss=Counter(pose.gnss for pose in poses),
        angles=Counter(pose.mount for pose in poses),
        sidecars=[file.path for file in flight.sidecars],
        spacing_m=spacing_m,
        gsd_mm_per_m=gsd_mm_per_m,
        expected=expected,
        rejected=rejected,
        skipped=skipped,
        other_files=dict(flight.other_files),
        notes=notes,
        orthomosaic=orthomosaic,
    )


def _reasons(frames: list[Frame], status: str) -> dict[str, str]:
    return dict(sorted((f.file.path, str(f.reason)) for f in frames if f.excluded == status))


def _cameras(frames: list[Frame]) -> list[CameraUse]:
    counts = Counter(
        (frame.camera, lens.width_px, lens.height_px, round(lens.fx_px), lens.calibrated)
        for frame in frames
        if (lens := frame.lens)
    )
    return [
        CameraUse(name=name, width_px=w, height_px=h, focal_px=f, calibrated=known, photos=count)
        for (name, w, h, f, known), count in counts.most_common()
    ]
