"""What makes one result different from another."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from hashlib import sha256

from ...infra import storage
from ...infra.store import Store
from ...schemas.frames import StoredFile
from ...schemas.settings import FILE_SETTINGS, Settings
from ..detect.worker import ModelOnWorker
from ..survey import Survey

# Raised whenever the same inputs would give other rows, so that old results are not reused.
METHOD_VERSION = 2
# These inputs change how cracks are graded and listed, and not what is found.
GRADING_INPUTS = {"centerline", "grading"}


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
        return digest({key: v for key, v in self.inputs.items() if key not in GRADING_INPUTS})


def digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def files_digest(files: Iterable[StoredFile]) -> str:
    return digest([(file.path, file.version) for file in files])


def settings_inputs(
    settings: Settings,
    model: ModelOnWorker,
    version_of: Callable[[str], str] = storage.file_version,
) -> dict[str, str]:
    """Where files lie and who computes change no row. Defaults are left out, so that a new
    optional setting does not outdate every result."""
    urls = {key: url for key in FILE_SETTINGS if key != "model" and (url := getattr(settings, key))}
    chosen = settings.model_dump(
        mode="json", exclude_defaults=True, exclude={*FILE_SETTINGS, "workers", "scheduler"}
    )
    detection = chosen.pop("detection", {})
    grading = [chosen.pop("hazard", None), detection.pop("min_confidence", None)]
    return {key: version_of(url) for key, url in urls.items()} | {
        "model": model.digest,
        "settings": digest([chosen, detection]),
        "grading": digest(grading),
        "method": str(METHOD_VERSION),
    }


def identify_run(
    store: Store, survey: Survey, name: str, model: ModelOnWorker | None = None
) -> RunIdentity:
    flight, model = survey.flight, model or ModelOnWorker.of(survey.settings.model)
    inputs = settings_inputs(survey.settings, model)
    inputs["photos"] = files_digest(frame.file for frame in flight.frames)
    if flight.sidecars:
        inputs["sidecars"] = files_digest(flight.sidecars)
    return RunIdentity(store.name_for(name, flight.photo_keys), inputs, model)
