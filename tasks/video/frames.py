"""The pixels of a frame of a flight, whether it is a file or a moment of a video."""

from ...infra import storage


def photo_bytes(url: str) -> bytes:
    return storage.read_bytes(url)
