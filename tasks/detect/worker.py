"""What a Dask worker does with a batch of photos."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice

import cv2
from distributed import Worker, get_worker

from ...infra import storage
from ...schemas.errors import InputError, PhotoError, ServiceError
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
    sample_url: str  # so that a worker can get ready for such storage before its first batch

    def __call__(self, requests: list[Request]) -> list[Look]:
        detector = self.model.detector()
        storage.prepare(self.sample_url)
        with ThreadPoolExecutor(2) as pool:  # reads ahead
            photos = pool.map(_read, requests)
            first = list(islice(photos, 1))
            with _turns():
                return [
                    data if isinstance(data, Look) else look_at(request, data, detector)
                    for request, data in zip(requests, chain(first, photos), strict=True)
                ]


def _read(request: Request) -> bytes | Look:
    try:
        return photo_bytes(request.url)
    except PhotoError as error:
        return Look(request.frame, fault=str(error))
    except InputError as error:  # it was there when the flight was listed
        raise ServiceError(f"A worker cannot reach the flight: {error}") from error


def _worker() -> Worker | None:
    try:
        return get_worker()
    except ValueError:
        return None


@cache
def _turns() -> threading.Semaphore:
    """One of a worker's threads is always left to fetch, so that storage's latency is hidden."""
    worker = _worker()
    return threading.Semaphore(max(1, worker.state.nthreads - 1) if worker else 1)


def _worker_number() -> int:
    """A local cluster numbers its workers, which gives each its own GPU."""
    worker = _worker()
    return worker.name if worker and isinstance(worker.name, int) else 0
