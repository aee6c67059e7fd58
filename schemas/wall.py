"""Walls and dam faces."""

from pydantic import Field

from .section import Section


class WallSettings(Section):
    lean_deg: float = Field(default=0.0, ge=-30, le=80)  # from upright; positive leans away
