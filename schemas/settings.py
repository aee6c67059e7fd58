"""Everything a user can set. docs/settings.md explains each key."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from .coverage import Material
from .hazard import HazardSettings
from .ortho import OrthomosaicSettings, OrthophotoSettings
from .quantities import QuantitySettings
from .section import Address, SettingsGroup
from .video import VideoSettings
from .wall import WallSettings

PosAngles = Literal["aircraft", "gimbal", "opk"]
TagPosition = Literal["exif", "xmp"]
Device = Literal["auto", "cpu", "cuda"]
Column = Literal[
    "photo", "id", "time", "lat", "lon", "easting", "northing", "height", "above_ground",
    "yaw", "pitch", "roll", "omega", "phi", "kappa", "column", "row",
    "fix", "accuracy", "accuracy_up",
]  # fmt: skip
# A table's own heading for each of our columns, or its place counted from 1.
ColumnNames = dict[
    Column, Annotated[int, Field(ge=1, le=1000)] | Annotated[str, Field(min_length=1)]
]


def _is_unset(group: SettingsGroup) -> bool:
    """Whether a group is all defaults. It is then not dumped, so it outdates no stored result."""
    return group == type(group)()


class DetectionSettings(SettingsGroup):
    min_length_m: float = Field(default=0.2, ge=0)
    min_confidence: float = Field(default=0.6, ge=0, le=1)
    max_gsd_mm: float = Field(default=15.0, gt=0)


class Settings(SettingsGroup):
    dsm: Address | None = None
    centerline: Address | None = None
    canal: str | None = Field(default=None, min_length=1, max_length=200)
    chainage_start_m: float | None = Field(default=None, gt=-1e8, lt=1e8)
    chainage_posts: Address | None = None
    assets: Address | None = None
    asset_id: str | None = Field(default=None, min_length=1)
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
    device: Device = "auto"
    workers: int | None = Field(default=None, ge=1, le=512)
    scheduler: Address | None = None
    columns: ColumnNames = Field(default_factory=dict)
    detection: DetectionSettings = DetectionSettings()
    hazard: HazardSettings = HazardSettings()
    face: WallSettings = WallSettings()
    video: VideoSettings = VideoSettings()
    orthomosaic: OrthomosaicSettings = Field(default=OrthomosaicSettings(), exclude_if=_is_unset)
    orthophoto: OrthophotoSettings = Field(default=OrthophotoSettings(), exclude_if=_is_unset)
    quantities: QuantitySettings | None = None

    @model_validator(mode="after")
    def _one_cluster(self) -> Self:
        if self.workers and self.scheduler:
            raise ValueError("give workers for a local cluster or scheduler for your own, not both")
        return self

    @model_validator(mode="after")
    def _one_source_of_chainage(self) -> Self:
        if self.chainage_posts and self.chainage_start_m is not None:
            raise ValueError("give chainage_start_m or chainage_posts, not both")
        return self


FILE_SETTINGS = ("dsm", "centerline", "chainage_posts", "assets", "area", "wall", "pos", "model")
# Like the centreline itself, these change where cracks are said to lie, and not what is found.
CHAINAGE_SETTINGS = ("canal", "chainage_start_m", "chainage_posts")
# These change no row of a flight's result.
UNUSED_BY_RESULTS = frozenset(
    {"device", "workers", "scheduler", "assets", "asset_id", "quantities"}
)
