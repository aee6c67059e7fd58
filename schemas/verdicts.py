"""Verdicts: the file that the report saves, and the rows that the store keeps."""

from datetime import UTC, datetime
from typing import Literal

import pyarrow as pa
from pydantic import BaseModel, Field, field_validator

from .layers import OBSERVATIONS

VERDICTS_FORMAT = "canalscan-verdicts"
VERDICTS_VERSION = 1


class Verdict(BaseModel, frozen=True):
    """A reviewer's word on one crack, as one flight showed it."""

    inventory_id: str
    crack_id: str
    flight: str
    lon: float = Field(ge=-180, le=180)
    lat: float = Field(ge=-90, le=90)
    verdict: Literal["confirmed", "rejected", "repaired"] | None  # None withdraws an earlier one
    note: str | None = None
    reviewer: str | None = None
    at: datetime

    @field_validator("at")
    @classmethod
    def _in_utc(cls, at: datetime) -> datetime:
        return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)


class VerdictFile(BaseModel):
    format: Literal["canalscan-verdicts"]
    version: Literal[1]
    verdicts: list[Verdict]


class VerdictSummary(BaseModel):
    taken: int = 0
    already_held: int = 0
    unknown: list[str] = []  # inventory ids
    exported: dict[str, int] = {}  # pictures, as crack or sound


_VIEW = ("path", "chip_jpeg", "chip_box_px", "line_px", "width_mm", "gsd_mm")
PICTURE_COLUMNS = (*_VIEW, "others_px")

VERDICT_LOG = pa.schema(
    [
        *((name, pa.string()) for name in ("inventory_id", "crack_id", "flight")),
        *((name, pa.float64()) for name in ("lon", "lat")),
        *((name, pa.string()) for name in ("verdict", "note", "reviewer")),
        ("at", pa.timestamp("us")),  # UTC
        ("seen", pa.timestamp("us")),  # when the flight that was judged was flown
        *(OBSERVATIONS.schema.field(name) for name in _VIEW),
        ("others_px", OBSERVATIONS.schema.field("line_px").type),  # other cracks in the chip
    ]
)
