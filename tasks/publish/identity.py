"""What makes one result different from another."""

import json
from dataclasses import dataclass
from hashlib import sha256

from ...infra import storage
from ...infra.store import Store
from ...schemas.settings import Settings
from ..detect.models import model_digest
from ..ingest.flight import Flight

# Raised whenever the same inputs would give other rows, so that old results are not reused.
METHOD_VERSION = 1
_SITE_FILES = ("dsm", "centerline", "area", "pos")


@dataclass(frozen=True)
class RunIdentity:
    flight: str
    run_id: str
    inputs: dict[str, str]


def _digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def identify_run(store: Store, flight: Flight, name: str, settings: Settings) -> RunIdentity:
    name = store.name_for(name, flight.photo_keys)
    inputs = {
        key: storage.file_version(url) for key in _SITE_FILES if (url := getattr(settings, key))
    }
    inputs["model"] = model_digest(settings.model)
    inputs["photos"] = _digest([(frame.file.path, frame.file.version) for frame in flight.frames])
    if flight.sidecars:
        inputs["sidecars"] = _digest([(file.path, file.version) for file in flight.sidecars])
    # Where files lie and who computes change no row. Defaults are left out, so that a new
    # optional setting does not outdate every result.
    chosen = settings.model_dump(exclude_defaults=True, exclude={*inputs, "workers", "scheduler"})
    return RunIdentity(name, _digest([METHOD_VERSION, name, inputs, chosen]), inputs)
