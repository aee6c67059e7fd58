"""What a finished run records about itself."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel

STORE_VERSION = 1


class StageClock:
    def __init__(self) -> None:
        self.started_at = datetime.now(UTC)
        self.seconds: dict[str, float] = defaultdict(float)  # by stage


class CalibrationReport(BaseModel):
    photos_tied: int = 0
    tie_points: int = 0
    residual_px: float | None = None
    mount_bias_deg: tuple[float, float, float] | None = None  # about image right, down, and forward
    height_offset_m: float | None = None  # added to the photos' heights to reach the DSM's datum
    focal_change_percent: float | None = None
    photos_turned: int = 0
    largest_yaw_fix_deg: float = 0.0


class RunSummary(BaseModel):
    flight: str
    run_id: str
    photos: dict[str, int]  # by status
    rejected: dict[str, str]  # path: reason
    cracks: dict[str, int]  # by hazard class
    coverage_m2: dict[str, float]  # by status
    calibration: CalibrationReport
    notes: list[str]
    reused: bool = False

    @property
    def unseen_m2(self) -> float:
        return self.coverage_m2.get("gap", 0) + self.coverage_m2.get("too_coarse", 0)

    @property
    def complete(self) -> bool:
        """Whether every photo was usable and all the area was seen well enough."""
        return not self.rejected and self.unseen_m2 == 0


class LocateSummary(BaseModel):
    located: int
    problems: list[str]
    calibration: CalibrationReport


class Manifest(BaseModel):
    """Written after a result's layers, so a result without one does not exist."""

    store_version: int = STORE_VERSION
    summary: RunSummary
    source: str
    started_at: datetime
    finished_at: datetime
    settings: dict[str, Any]
    inputs: dict[str, str]  # version of each site file and of the model, and a digest of the photos
    datum: str
    versions: dict[str, str]
    timings_s: dict[str, float]
    photos_read: int
    findings_id: str  # shared by results that differ only in how cracks are graded


class Pointer(BaseModel):
    """Names a flight's current result."""

    store_version: int = STORE_VERSION
    flight: str
    run_id: str
    photo_sample: list[str]  # the smallest photo keys, which recognise the flight anywhere

    def recognises(self, photo_keys: set[str]) -> bool:
        return len(photo_keys.intersection(self.photo_sample)) >= 0.9 * len(self.photo_sample)
