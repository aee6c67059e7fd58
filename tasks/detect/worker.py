"""What a Dask worker does with a batch of photos."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
from distributed import get_worker

from ...infra import storage
from ...schemas.errors import InputError, ServiceError
from ...schemas.looks import Look, Request
from ..video.frames import photo_bytes
from .detector import Detector
from .look import look_at
from .models import load_detector, model_digest


@dataclass(frozen=True)
class ModelOnWorker:
    url: str | None = None
    digest: str = ""

    @classmethod
    def of(cls, url: str | None) -> "ModelOnWorker":
        return cls(url and storage.absolute(url), model_digest(url))

    def detector(self) -> Detector:
        cv2.setNumThreads(1)  # the other cores have workers of their own
        return load_detector(self.url, self.digest, _worker_number())


@dataclass(frozen=True)
class LookAtPhotos:
    model: ModelOnWorker

    def __call__(self, requests: list[Request]) -> list[Look]:
        detector = self.model.detector()
        photos = zip(requests, _read_ahead(requests), strict=True)
        return [look_at(request, data, detector) for request, data in photos]


def _read_ahead(requests: list[Request]) -> Iterator[bytes]:
    try:
        with ThreadPoolExecutor(2) as pool:
            yield from pool.map(photo_bytes, [request.url for request in requests])
    except InputError as error:  # it was there when the flight was listed
        raise ServiceError(f"A worker cannot reach the flight: {error}") from error


def _worker_number() -> int:
    """A local cluster numbers its workers, which gives each its own GPU."""
    try:
        name = get_worker().name
    except ValueError:
        return 0
    return name if isinstance(name, int) else 0
