"""What makes one result different from another."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from hashlib import sha256

from ....infra import storage
from ....infra.store import Store
from ....schemas.frames import Flight, StoredFile
from ....schemas.settings import CHAINAGE_SETTINGS, FILE_SETTINGS, UNUSED_BY_RESULTS, Settings
from ...vision.worker import ModelOnWorker
from .site_files import site_version
from .unreadable import any_readable, unreadable_paths

# Raised whenever the same inputs would give other rows, so that old results are not reused.
# tests/flows/test_known_rows.py fails when that has been forgotten.
METHOD_VERSION = 5
# These inputs change how cracks are graded and listed, and not what is found.
GRADING_INPUTS = {"centerline", "grading", *CHAINAGE_SETTINGS}
_ATTEMPT = "attempt"  # counts the times that the same inputs were deliberately done again


@dataclass(frozen=True)
class RunIdentity:
    flight: str
    inputs: dict[str, str]
    model: ModelOnWorker

    @property
    def run_id(self) -> str:
        return digest([self.flight, self.inputs])

    @property
    def findings_id(self) -> str:
        return digest(_without(self.inputs, *GRADING_INPUTS))


def digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def files_digest(files: Iterable[StoredFile]) -> str:
    return digest([(file.path, file.version) for file in files])


def settings_inputs(
    settings: Settings, model: ModelOnWorker, version_of: Callable[[str], str] = site_version
) -> dict[str, str]:
    """Gives the version of each site file, of the model, of the settings and of the method.

    Where files lie and who computes change no row. Defaults count, since an upgrade may change
    them; unset values do not, so that a new optional setting outdates no result.
    """
    ignored = {*FILE_SETTINGS, *UNUSED_BY_RESULTS}
    files = sorted(set(FILE_SETTINGS) - UNUSED_BY_RESULTS - {"model"})
    own = {key: version_of(url) for key in files if (url := getattr(settings, key))}
    chosen = settings.model_dump(mode="json", exclude_none=True, exclude=ignored)
    own |= {key: digest(chosen.pop(key)) for key in CHAINAGE_SETTINGS if key in chosen}
    grading = [chosen.pop("hazard"), chosen["detection"].pop("min_confidence", None)]
    return own | {
        "model": model.digest,
        "settings": digest(chosen),
        "grading": digest(grading),
        "method": str(METHOD_VERSION),
    }


def portable_digest(
    flight: Flight, settings: Settings, model: ModelOnWorker, content_of: Callable[[str], str]
) -> str:
    """Digests a run's inputs by what stays the same when they are copied or moved."""
    photos = [(frame.file.path, frame.file.size_bytes, frame.key) for frame in flight.frames]
    sidecars = [content_of(storage.join(flight.url, file.path)) for file in flight.sidecars]
    return digest([settings_inputs(settings, model, content_of), photos, sidecars])


def identify_run(
    store: Store,
    flight: Flight,
    settings: Settings,
    name: str,
    model: ModelOnWorker | None = None,
    force: bool = False,
) -> RunIdentity:
    """Names the result of these inputs: the last attempt at them, or a new one with `force`, or
    if a photo that the last could not read has become whole."""
    model = model or ModelOnWorker.of(settings.model, settings.device)
    inputs = settings_inputs(settings, model)
    inputs["photos"] = files_digest(frame.file for frame in flight.frames)
    if flight.sidecars:
        inputs["sidecars"] = files_digest(flight.sidecars)
    # Findings number the usable photos, and a header may be mended with no change in the listing.
    if excluded := [frame.file.path for frame in flight.frames if frame.excluded]:
        inputs["excluded"] = digest(excluded)
    name = store.name_for(name, flight.photo_keys)

    attempts = {
        int(manifest.inputs.get(_ATTEMPT, 0)): manifest.summary.rejected
        for manifest in store.manifests(name)
        if _without(manifest.inputs, _ATTEMPT, *GRADING_INPUTS) == _without(inputs, *GRADING_INPUTS)
    }
    attempt = max(attempts, default=0)
    unreadable = set(unreadable_paths(attempts.get(attempt, {}))).difference(excluded)
    if attempt := attempt + (force or any_readable(flight.url, unreadable)):
        inputs[_ATTEMPT] = str(attempt)
    return RunIdentity(name, inputs, model)


def _without(inputs: dict[str, str], *keys: str) -> dict[str, str]:
    return {key: version for key, version in inputs.items() if key not in keys}
