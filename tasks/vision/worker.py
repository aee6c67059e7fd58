"""What a Dask worker does with a batch of photos."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice

import cv2

from ...infra import storage
from ...infra.this_worker import THIS_WORKER
from ...schemas.errors import InputError, PhotoError, ServiceError
from ...schemas.photo_results import PhotoResult, Request
from ...schemas.settings import Device
from ..readers.video.frames import photo_bytes
from .detect.detector import Detector
from .detect.models import LoadedModel, load_model, model_digest
from .process_photo import process_photo
from .surface.networks import load_networks
from .surface.own_surface import OwnSurface, load_own_surface


@dataclass(frozen=True)
class ModelOnWorker:
    url: str | None = None
    digest: str = ""
    device: Device = "auto"

    @classmethod
    def of(cls, url: str | None, device: Device = "auto") -> "ModelOnWorker":
        return cls(url and storage.absolute(url), model_digest(url), device)

    def detector(self) -> Detector:
        return self._loaded().detector

    def whereabouts(self) -> tuple[str, str]:
        """Give the device that it runs on here, and any reason why that is not a GPU."""
        return self._loaded().device, self._loaded().note

    def _loaded(self) -> LoadedModel:
        cv2.setNumThreads(1)  # the other cores have workers of their own
        return load_model(self.url, self.digest, self.device)

    def own_surface(self) -> OwnSurface | None:
        return load_own_surface(self.url, self.digest)


@dataclass(frozen=True)
class ProcessPhotos:
    model: ModelOnWorker
    sample_url: str  # so that a worker can get ready for such storage before its first batch
    judges: bool = True  # whether any photo will be searched

    def __call__(self, requests: list[Request]) -> list[PhotoResult]:
        detector, taught = self.model.detector(), self.model.own_surface()
        if self.judges:
            load_networks()
        storage.prepare(self.sample_url)
        with ThreadPoolExecutor(2) as pool:  # reads ahead
            photos = pool.map(_read, requests)
            first = list(islice(photos, 1))
            with computing_turns():
                return [
                    data
                    if isinstance(data, PhotoResult)
                    else process_photo(request, data, detector, taught)
                    for request, data in zip(requests, chain(first, photos), strict=True)
                ]


def _read(request: Request) -> bytes | PhotoResult:
    try:
        return photo_bytes(request.url)
    except PhotoError as error:
        return PhotoResult(request.frame, fault=str(error))
    except InputError as error:  # it was there when the flight was listed
        raise ServiceError(f"A worker cannot reach the flight: {error}") from error


@cache
def computing_turns() -> threading.Semaphore:
    """Limit the threads that compute, so that one is left to fetch and hide storage's latency."""
    return threading.Semaphore(max(1, THIS_WORKER.threads - 1))
