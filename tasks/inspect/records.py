"""What a dry run finds. `inspect --json` prints exactly this; docs/inputs.md explains each key."""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel

HeightSource = Literal["stated", "dsm", "take_off", "wall"]


class CameraUse(BaseModel):
    name: str
    width_px: int
    height_px: int
    focal_px: float
    calibrated: bool
    photos: int


class Spread(BaseModel):
    min: float
    median: float
    max: float


class ExpectedGap(BaseModel):
    lon: float
    lat: float
    area_m2: float


class Expectation(BaseModel):
    """From poses as tagged, before any calibration."""

    surface: Literal["ground", "wall"]
    height_m: Spread  # over the ground, or from the wall
    height_source: HeightSource
    gsd_mm: Spread
    forward_overlap: float | None
    side_overlap: float | None
    area_m2: float
    gap_m2: float
    too_coarse_m2: float
    gaps: list[ExpectedGap]  # the largest

    @property
    def unseen_m2(self) -> float:
        return self.gap_m2 + self.too_coarse_m2


class MosaicUse(BaseModel):
    tiles: int
    crs: str
    gsd_mm: float
    too_coarse: bool
    searched_m2: float  # at most: masks are known only by the block until they are read


class FlightPreview(BaseModel):
    flight: str
    deep: bool
    photos: dict[str, int]  # usable, rejected and skipped
    cameras: list[CameraUse]
    first_captured_at: datetime | None
    last_captured_at: datetime | None
    dates: list[date]
    pose_sources: dict[str, int]
    gnss: dict[str, int]
    angles: dict[str, int]
    sidecars: list[str]
    spacing_m: float | None
    gsd_mm_per_m: float | None  # of distance to the surface
    expected: Expectation | None  # None where that distance is unknown
    rejected: dict[str, str]
    skipped: dict[str, str]
    other_files: dict[str, str]
    notes: list[str]
    orthomosaic: MosaicUse | None = None  # its windows are counted as photos

    @property
    def complete(self) -> bool:
        """Gaps that rest on the take-off height are too doubtful to count."""
        ground = self.expected
        unseen = ground and ground.height_source != "take_off" and ground.unseen_m2
        return not (self.rejected or unseen or (self.orthomosaic and self.orthomosaic.too_coarse))
