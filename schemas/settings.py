"""Everything a user can set. docs/settings.md explains each key."""

from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

Hazard = Literal["low", "moderate", "high", "critical"]
PosAngles = Literal["aircraft", "gimbal", "opk"]


def without_credentials(url: str) -> str:
    """Flow parameters and manifests are stored, so an address must not carry a secret."""
    if "://" in url:
        parts = urlsplit(url)
        signed = parts.scheme.startswith("http") and parts.query
        if ("@" in url and ":" in parts.netloc) or signed:
            raise ValueError("an address must not hold credentials; put them in the environment")
    return url


Address = Annotated[str, Field(min_length=1), AfterValidator(without_credentials)]


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True
    )


class DetectionSettings(Section):
    min_length_m: float = Field(default=0.2, ge=0)
    min_confidence: float = Field(default=0.6, ge=0, le=1)
    max_gsd_mm: float = Field(default=15.0, gt=0)


class HazardRule(Section):
    """Holds for a crack that exceeds every limit given."""

    name: str
    hazard: Hazard
    width_mm: float | None = None
    length_m: float | None = None
    danger_factor: float | None = None


class HazardSettings(Section):
    # The gap paper's limits, at its 4 px a millimetre: 120 px, 250 px over 600 rows, and 40 px.
    gauge_mm: float = Field(default=150.0, ge=50)
    max_width_mm: float = Field(default=30.0, gt=0)
    max_residual_mm: float = Field(default=250 / 4 / 600**0.5, gt=0)
    max_ripple_mm: float = Field(default=10.0, gt=0)
    rules: tuple[HazardRule, ...] = (
        HazardRule(name="wider than 50 mm", hazard="critical", width_mm=50),
        HazardRule(
            name="dangerous and over 20 mm", hazard="critical", width_mm=20, danger_factor=1
        ),
        HazardRule(name="danger factor above 1", hazard="high", danger_factor=1),
        HazardRule(name="wider than 12 mm", hazard="high", width_mm=12),
        HazardRule(name="wider than 5 mm and over 4 m", hazard="high", width_mm=5, length_m=4),
        HazardRule(name="wider than 5 mm", hazard="moderate", width_mm=5),
        HazardRule(name="over 2 m", hazard="moderate", length_m=2),
    )


class Settings(Section):
    dsm: Address | None = None
    centerline: Address | None = None
    area: Address | None = None
    pos: Address | None = None
    pos_angles: PosAngles | None = None
    pose_crs: str | None = None
    height_above_ground_m: float | None = Field(default=None, gt=0, le=2000)
    focal_length_px: float | None = Field(default=None, ge=100)
    method: Literal["full", "paper"] = "full"
    model: Address | None = None
    workers: int | None = Field(default=None, ge=1, le=512)
    scheduler: Address | None = None
    detection: DetectionSettings = DetectionSettings()
    hazard: HazardSettings = HazardSettings()

    @model_validator(mode="after")
    def _one_cluster(self) -> Self:
        if self.workers and self.scheduler:
            raise ValueError("give workers for a local cluster or scheduler for your own, not both")
        return self


FILE_SETTINGS = ("dsm", "centerline", "area", "pos", "model")


class ValidationSettings(Section):
    crs: str | None = None
    pose_crs: str | None = None
    flight: str | None = None
    gate_m: float = Field(default=1.0, gt=0, le=100)
    checkpoint_sigma_m: float = Field(default=0.0, ge=0)
    max_rmse_m: float | None = Field(default=None, gt=0)
    max_error_m: float | None = Field(default=None, gt=0)
    min_recall: float | None = Field(default=None, ge=0, le=1)
    min_precision: float | None = Field(default=None, ge=0, le=1)
