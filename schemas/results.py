"""What a finished run records about itself."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel

from .coverage import FLY_AGAIN

STORE_VERSION = 1
MAX_OBSCURED_SHARE = 0.02  # of the lining, in a complete result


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
    causes_m2: dict[str, dict[str, float]] = {}  # by status, then by cause
    min_width_mm: float | None = None  # the thinnest crack that would have been seen
    patches: int = 0  # obscured pieces that lining surrounds
    needs_check: int = 0  # cracks

    @property
    def lining_m2(self) -> float:
        return sum(m2 for status, m2 in self.coverage_m2.items() if status != "not_lining")

    @property
    def unseen_m2(self) -> float:
        """Lining that flying again would show."""
        return sum(self.coverage_m2.get(status, 0.0) for status in FLY_AGAIN)

    @property
    def shortfalls(self) -> list[str]:
        """Each reason why the result is not complete, in a user's words."""
        obscured_m2, reasons = self.coverage_m2.get("obscured", 0.0), []
        if self.rejected:
            reasons.append(f"{len(self.rejected)} photos rejected")
        if self.unseen_m2:
            reasons.append(f"{self.unseen_m2:,.1f} m2 unseen, too coarse or in poor photos")
        if obscured_m2 > MAX_OBSCURED_SHARE * self.lining_m2:
            reasons.append(f"{obscured_m2 / self.lining_m2:.1%} of the lining obscured")
        if not self.coverage_m2.get("inspected"):
            reasons.append("no lining inspected")
        return reasons

    @property
    def complete(self) -> bool:
        """Whether every photo was usable, and the lining was seen well enough."""
        return not self.shortfalls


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
