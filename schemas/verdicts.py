"""The file of verdicts that the report saves."""

from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field, field_validator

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
