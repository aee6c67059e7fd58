"""Settings and records of orthomosaics, which are read, and of the orthophoto, which is written."""

import datetime
from dataclasses import dataclass

from pydantic import Field

from .section import SettingsGroup

ORTHOMOSAIC = "orthomosaic"  # the camera, and the pose source, of its windows


def default_gsd_mm(on_wall: bool) -> float:
    """Give the orthophoto's default pixel, which is what previews are made for."""
    return 10.0 if on_wall else 40.0


class OrthomosaicSettings(SettingsGroup):
    date: datetime.date | None = None  # when it was flown
    accuracy_m: float | None = Field(default=None, gt=0, le=100)  # one sigma, per axis


class OrthophotoSettings(SettingsGroup):
    gsd_mm: float | None = Field(default=None, ge=1, le=1000)


@dataclass(frozen=True, slots=True)
class OrthoTile:
    """A square of the orthophoto, packed as its file stores it."""

    column: int
    row: int
    jpeg: bytes
    mask: bytes  # a bit for each pixel, set where it is painted, and deflated
