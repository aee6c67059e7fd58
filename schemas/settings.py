"""Everything a user can set. docs/settings.md explains each key."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from .coverage import Material
from .hazard import HazardSettings
from .section import Address, Section
from .video import VideoSettings
from .wall import WallSettings

PosAngles = Literal["aircraft", "gimbal", "opk"]
TagPosition = Literal["exif", "xmp"]
Column = Literal[
    "photo", "id", "time", "lat", "lon", "easting", "northing", "height", "above_ground",
    "yaw", "pitch", "roll", "omega", "phi", "kappa", "column", "row",
    "fix", "accuracy", "accuracy_up",
]  # fmt: skip
# A table's own heading for each of our columns, or its place counted from 1.
ColumnNames = dict[
    Column, Annotated[int, Field(ge=1, le=1000)] | Annotated[str, Field(min_length=1)]
]


class DetectionSettings(Section):
    min_length_m: float = Field(default=0.2, ge=0)
    min_confidence: float = Field(default=0.6, ge=0, le=1)
    max_gsd_mm: float = Field(default=15.0, gt=0)


class Settings(Section):
    dsm: Address | None = None
    centerline: Address | None = None
    area: Address | None = None
    wall: Address | None = None
    pos: Address | None = None
    pos_angles: PosAngles | None = None
    pose_crs: str | None = None
    tag_position: TagPosition | None = None
    sidecars: bool = True
    one_survey: bool = False
    height_above_ground_m: float | None = Field(default=None, gt=0, le=2000)
    focal_length_px: float | None = Field(default=None, ge=100)
    # What is searched as lining.
    lining: Literal["all"] | Annotated[tuple[Material, ...], Field(min_length=1)] = ("concrete",)
    method: Literal["full", "paper"] = "full"
    model: Address | None = None
    workers: int | None = Field(default=None, ge=1, le=512)
    scheduler: Address | None = None
    columns: ColumnNames = Field(default_factory=dict)
    detection: DetectionSettings = DetectionSettings()
    hazard: HazardSettings = HazardSettings()
    face: WallSettings = WallSettings()
    video: VideoSettings = VideoSettings()

    @model_validator(mode="after")
    def _one_cluster(self) -> Self:
        if self.workers and self.scheduler:
            raise ValueError("give workers for a local cluster or scheduler for your own, not both")
        return self


FILE_SETTINGS = ("dsm", "centerline", "area", "wall", "pos", "model")
