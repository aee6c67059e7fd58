"""What a finished run records about itself."""

from collections import defaultdict
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any, Self

from pydantic import BaseModel

from .canals import StoredCenterline
from .coverage import FLY_AGAIN
from .errors import CanalscanError, InputError

# Raised when an older release would misread a store. Version 1 takes poor images for seen ground.
STORE_VERSION = 2
MAX_OBSCURED_SHARE = 0.02  # of the lining, in a complete result


class Damaged(InputError):
    """A file of the store is lost or altered, and has no sound copy."""


class LayerInUse(CanalscanError):
    """A published file cannot be replaced, as on Windows while another program has it open."""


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


class Candidate(BaseModel):
    """Marks a kept result that waits for `promote`."""

    store_version: int = STORE_VERSION
    flight: str
    run_id: str
    trial: str  # shared by the results of one model and one set of settings
    confirmed_lost: int | None = 0  # cracks; None if the store's verdicts could not be read

    @property
    def loss(self) -> str:
        """What promoting it would cost, in a user's words. Empty if nothing."""
        if (count := self.confirmed_lost) is None:
            return "loses cracks whose verdicts cannot be read; see canalscan check"
        return f"loses {count} confirmed crack{'s' * (count > 1)}" if count else ""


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
    missed_m2: float = 0.0  # lining that only earlier surveys flew; never set in a manifest
    candidate: Candidate | None = None  # if it has not become current; never set in a manifest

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

    @property
    def needs_attention(self) -> bool:
        """Whether it is incomplete, or was held back for losing a confirmed crack."""
        return not self.complete or bool(self.candidate and self.candidate.loss)


class Checksum(BaseModel):
    size_bytes: int
    sha256: str

    @classmethod
    def of(cls, data: bytes) -> Self:
        return cls(size_bytes=len(data), sha256=sha256(data).hexdigest())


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
    devices: list[str] = []  # that the workers ran the model on; none if no photo was read
    findings_id: str  # shared by results that differ only in how cracks are graded
    centerlines: list[StoredCenterline] = []  # the stretches that chainage was measured along
    checksums: dict[str, Checksum] = {}  # by layer; the store fills them in


class Receipt(BaseModel):
    """What a flight's published files were copied from. It is written after them."""

    store_version: int = STORE_VERSION
    flight: str
    run_id: str
    layout: str  # a digest of the layers' columns
    manifest_bytes: int
    kept: dict[str, Checksum]  # by layer
    published: dict[str, Checksum]  # differ from the kept ones where columns have been added


class Pointer(BaseModel):
    """Names a flight's current result."""

    store_version: int = STORE_VERSION
    flight: str
    run_id: str
    photo_sample: list[str]  # the smallest photo keys, which recognise the flight anywhere

    def recognises(self, photo_keys: set[str]) -> bool:
        return len(photo_keys.intersection(self.photo_sample)) >= 0.9 * len(self.photo_sample) > 0
