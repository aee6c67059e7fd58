"""Lists a flight and reads its headers. Workers read them, so it imports no Prefect."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

from ..infra.clock import timed
from ..infra.cluster import Cluster
from ..infra.progress import progress_bar
from ..infra.storage import Missing
from ..schemas.errors import ServiceError
from ..schemas.frames import Flight, StoredFile
from ..schemas.settings import Settings
from ..tasks.readers.flight import read_flight
from ..tasks.readers.photos.photos import Photo, read_headers

_HEADERS_AN_ITEM = 64
_FEW_HEADERS = 1000  # are read sooner than a cluster starts


@timed("ingest")
def ingest(
    cluster: Cluster, url: str, settings: Settings, files: Sequence[StoredFile] | None = None
) -> Flight:
    """Read a flight's frames. `files` is its listing, if the caller has it."""
    return read_flight(url, settings, files, partial(_spread_out, cluster))


def _spread_out(
    cluster: Cluster, url: str, files: Sequence[StoredFile], settings: Settings
) -> list[Photo]:
    if len(files) <= _FEW_HEADERS:
        return read_headers(url, files, settings)
    items = [files[n : n + _HEADERS_AN_ITEM] for n in range(0, len(files), _HEADERS_AN_ITEM)]
    photos, lenses = {}, {}
    with progress_bar("Reading headers", len(items)) as advance:
        for batch in cluster.map_batches(partial(_on_worker, url, settings), items):
            for photo in chain.from_iterable(batch):
                photo.lens = lenses.setdefault(photo.lens, photo.lens)  # one copy, to save memory
                photos[photo.file.path] = photo
            advance(len(batch))
    return [photos[file.path] for file in files]


def _on_worker(
    url: str, settings: Settings, items: list[Sequence[StoredFile]]
) -> list[list[Photo]]:
    try:
        return [read_headers(url, files, settings) for files in items]
    except Missing as error:  # it was there when the flight was listed
        raise ServiceError(f"A worker cannot reach the flight: {error}") from error
