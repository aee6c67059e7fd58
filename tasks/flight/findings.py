"""What a finished section leaves behind: all that is needed to grade and publish it."""

from collections.abc import Sequence
from dataclasses import dataclass

from shapely.geometry.base import BaseGeometry

from ...schemas.coverage import Cause, Status
from ...schemas.ortho import OrthoTile
from ...schemas.photo_results import Chip, Window
from ...schemas.results import CalibrationReport
from ..geometry.face import Face
from .cracks import Crack


@dataclass(frozen=True)
class Tract:
    """A piece of the area, in the frame of the section's face."""

    status: Status
    shape: BaseGeometry
    frame: int | None = None
    gsd_mm: float | None = None
    cause: Cause | None = None
    min_width_mm: float | None = None
    is_patch: bool = False  # lining surrounds it


@dataclass(frozen=True)
class SectionCrack:
    """A crack in its face's frame. Its pieces' photos are numbered as in the whole flight."""

    crack: Crack
    face: Face
    chip: Chip
    chip_frame: int
    at_border: bool  # another section may hold more of it


@dataclass(frozen=True)
class PhotoOutcome:
    """What became of one photo."""

    frame: int
    refined: tuple[float, ...]  # lon, lat, height, yaw, pitch, roll
    footprint: BaseGeometry | None  # in longitude and latitude
    tie_points: int
    sigma_m: float
    read: bool
    windows: tuple[Window, ...]
    rejected: str | None


@dataclass(frozen=True)
class CoveragePiece:
    """A tract, placed on the earth."""

    status: str
    shape: BaseGeometry  # in longitude and latitude
    area_m2: float
    frame: int | None
    gsd_mm: float | None
    face_wkt: str | None
    cause: str | None = None
    min_width_mm: float | None = None
    patch_id: str | None = None
    chip_jpeg: bytes | None = None


@dataclass(frozen=True)
class SectionFindings:
    """The record that the store keeps of each section, for resuming and regrading."""

    cracks: list[SectionCrack]
    photos: list[PhotoOutcome]
    coverage: list[CoveragePiece]
    calibration_json: str
    tiles: Sequence[OrthoTile] = ()  # of the orthophoto

    @property
    def at_borders(self) -> list[SectionCrack]:
        return [one for one in self.cracks if one.at_border]

    @property
    def calibration(self) -> CalibrationReport:
        return CalibrationReport.model_validate_json(self.calibration_json)
