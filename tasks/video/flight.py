"""Videos with telemetry as the frames of a flight."""

from collections.abc import Sequence

from ...schemas.frames import Frame, StoredFile
from ...schemas.settings import Settings
from .capture import is_video as is_video


def video_frames(
    url: str, files: Sequence[StoredFile], settings: Settings
) -> tuple[list[Frame], list[StoredFile], list[str]]:
    """From a folder's whole listing: frames, the subtitle files that were used, and notes."""
    return [], [], []
