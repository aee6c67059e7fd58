"""A run's layers and manifest."""

from collections import Counter, defaultdict
from datetime import UTC, datetime
from importlib.metadata import version

from ...infra.geoparquet import encode_layer
from ...schemas.layers import COVERAGE, CRACKS, FRAMES, OBSERVATIONS, Layer
from ...schemas.results import Manifest, RunSummary, StageClock
from ..cover.coverage import Patch
from ..fuse.cracks import Crack
from ..hazard.grade import Grade
from ..survey import Survey
from .identity import RunIdentity
from .rows import Row, coverage_row, crack_ids, crack_row, frame_rows, observation_rows

_LIBRARIES = ("canalscan", "numpy", "opencv-python-headless", "openvino", "torch", "pyproj")


def build_result(
    identity: RunIdentity,
    survey: Survey,
    graded: list[tuple[Crack, Grade]],
    patches: list[Patch],
    clock: StageClock,
) -> tuple[Manifest, dict[str, bytes]]:
    ids = crack_ids(identity.flight, survey, [crack for crack, _ in graded])
    cracks, observations = [], []
    for crack_id, (crack, grade) in zip(ids, graded, strict=True):
        cracks.append(crack_row(survey, crack_id, crack, grade))
        observations += observation_rows(survey, crack_id, crack)
    frames, coverage = frame_rows(survey), [coverage_row(survey, patch) for patch in patches]

    def encoded(layer: Layer, rows: list[Row]) -> tuple[str, bytes]:
        shared = {"flight": identity.flight, "run_id": identity.run_id}
        return layer.name, encode_layer(layer, [shared | row for row in rows])

    coverage_m2: dict[str, float] = defaultdict(float)
    for row in coverage:
        coverage_m2[row["status"]] += row["area_m2"]
    summary = RunSummary(
        flight=identity.flight,
        run_id=identity.run_id,
        photos=Counter(row["status"] for row in frames),
        rejected={row["path"]: row["reason"] for row in frames if row["status"] == "rejected"},
        cracks=Counter(row["hazard"] for row in cracks),
        coverage_m2=coverage_m2,
        calibration=survey.calibration,
        notes=survey.notes + _notes(survey),
    )
    pose_crs = survey.settings.pose_crs
    manifest = Manifest(
        summary=summary,
        source=survey.flight.url,
        started_at=clock.started_at,
        finished_at=datetime.now(UTC),
        settings=survey.settings.model_dump(mode="json"),
        inputs=identity.inputs,
        datum=f"poses in {pose_crs}" if pose_crs else "poses and site files share one modern datum",
        versions={name: version(name) for name in _LIBRARIES},
        timings_s={stage: round(seconds, 3) for stage, seconds in clock.seconds.items()},
        photos_read=len({*survey.features, *survey.windows, *survey.rejected}),
    )
    layers = (CRACKS, cracks), (OBSERVATIONS, observations), (FRAMES, frames), (COVERAGE, coverage)
    return manifest, dict(encoded(layer, rows) for layer, rows in layers)


def _notes(survey: Survey) -> list[str]:
    untied = sum(not survey.tie_counts[frame] for frame in survey.windows)
    if untied and survey.settings.method != "paper":
        return [f"{untied} inspected photos have no tie points; their cracks carry a wider sigma."]
    return []
