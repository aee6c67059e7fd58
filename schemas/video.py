"""How frames are taken from a video."""

from pydantic import Field

from .section import Section


class VideoSettings(Section):
    step_m: float | None = Field(default=None, gt=0)  # flown between two frames that are taken
