"""What a Dask worker does with a batch of photos."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np
from distributed import get_worker

from ...infra import storage
from ...schemas.errors import InputError, PhotoError, ServiceError
from ...schemas.looks import Look, Request
from ..calibrate.features import find_features
from .decode import decode_rgb
from .detector import Detector
from .models import load_detector
from .quality import quality_fault
from .thumbnail import make_thumbnail
from .trace import trace_cracks


@dataclass(frozen=True)
class LookAtPhotos:
    model: str | None = None
    model_digest: str = ""

    def __call__(self, requests: list[Request]) -> list[Look]:
        cv2.setNumThreads(1)  # the other cores have workers of their own
        detector = load_detector(self.model, self.model_digest, _worker_number())
        return [
            look_at(request, data, detector)
            for request, data in zip(requests, _read_ahead(requests), strict=True)
        ]


def look_at(request: Request, data: bytes, detector: Detector) -> Look:
    """One decode serves the quality check, tie points and detection."""
    try:
        rgb = decode_rgb(data)
    except PhotoError as error:
        return Look(request.frame, fault=str(error))
    thumbnail = make_thumbnail(rgb)
    features = find_features(thumbnail) if request.wants_features else None
    if not request.windows:
        return Look(request.frame, features=features)
    if fault := quality_fault(rgb, thumbnail):
        return Look(request.frame, features=features, fault=fault)
    probability = np.zeros(rgb.shape[:2], np.uint8)
    for window in request.windows:
        detector.mark(rgb, window, probability)
    return Look(request.frame, request.windows, trace_cracks(rgb, probability), features)


def _read_ahead(requests: list[Request]) -> Iterator[bytes]:
    try:
        with ThreadPoolExecutor(2) as pool:
            yield from pool.map(storage.read_bytes, [request.url for request in requests])
    except InputError as error:  # it was there when the flight was listed
        raise ServiceError(f"A worker cannot reach the flight: {error}") from error


def _worker_number() -> int:
    """A local cluster numbers its workers, which gives each its own GPU."""
    try:
        name = get_worker().name
    except ValueError:
        return 0
    return name if isinstance(name, int) else 0
