"""Rendered flights for benchmarks, kept between runs because rendering takes minutes."""

import json
import shutil
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from canalscan.schemas.settings import Settings
from canalscan.tasks.render.flight import RenderedFlight, render_flight
from canalscan.tasks.render.spec import FlightSpec

# Photos of about 8 MB, with one crack to 15 photos, or two cracks to each.
SPARSE = FlightSpec(seed=900, strips=5, photos_per_strip=60, cracks=20, jpeg_quality=96)
DENSE = FlightSpec(seed=901, strips=5, photos_per_strip=20, cracks=200, jpeg_quality=96)


def kept_flight(
    spec: FlightSpec,
    folder: Path,
    render: Callable[[FlightSpec, str], RenderedFlight] = render_flight,
) -> RenderedFlight:
    """The flight in `folder`, which is rendered first unless it was made from this spec."""
    record, usual = folder / "rendered.json", asdict(FlightSpec())
    wanted = repr({name: value for name, value in asdict(spec).items() if value != usual[name]})
    if not record.exists() or json.loads(record.read_text())["spec"] != wanted:
        if record.exists():
            shutil.rmtree(folder / "images")
        flight = render(spec, str(folder))
        files = vars(flight) | {"settings": flight.settings.model_dump(exclude_defaults=True)}
        record.write_text(json.dumps({"spec": wanted, "files": files}, indent=2))
    files = json.loads(record.read_text())["files"]
    return RenderedFlight(**files | {"settings": Settings(**files["settings"])})


def photo_paths(flight: RenderedFlight) -> list[Path]:
    return sorted(Path(flight.photos).iterdir())
