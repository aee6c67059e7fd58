"""The store's layout and its commit protocol. See docs/store.md."""

import re
import threading
import uuid
from collections.abc import Callable, Collection, Generator, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from hashlib import sha256
from typing import TypeVar

import geopandas as gpd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, ValidationError

from ..schemas.errors import InputError
from ..schemas.frames import StoredFile
from ..schemas.layers import FRAMES, LAYERS, Layer
from ..schemas.results import STORE_VERSION, Manifest, Pointer
from . import storage
from .geoparquet import decode_layer

Item = TypeVar("Item")
Result = TypeVar("Result")
Record = TypeVar("Record", bound=BaseModel)

_SAMPLE_SIZE = 32


def flight_key(name: str) -> str:
    """A file name for any flight name. It never starts with `.` or `_`, which readers skip."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,99}", name):
        return name
    # The digest keeps names apart that differ only in case or in characters that were replaced.
    readable = re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-_")[:80] or "flight"
    return f"{readable}.{sha256(name.encode()).hexdigest()[:8]}"


def in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """For many small requests, whose latency then overlaps."""
    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(function, items))


class Store:
    def __init__(self, url: str) -> None:
        self.url = storage.absolute(url)
        self._records: dict[tuple[str, StoredFile], BaseModel | None] = {}
        self._naming, self._claimed = threading.Lock(), []

    def path(self, *names: str) -> str:
        return storage.join(self.url, *names)

    def files(self, *folder: str) -> list[StoredFile]:
        files = storage.if_present(storage.list_files, self.path(*folder)) or []
        return [file for file in files if "/." not in f"/{file.path}"]

    def records(self, folder: str, kind: type[Record]) -> list[Record]:
        """Every JSON file of a folder. Only those that changed since the last call are read."""
        keys = [(folder, file) for file in self.files(folder) if file.path.endswith(".json")]
        new = [key for key in keys if key not in self._records]
        read = in_threads(lambda key: read_record(self.path(folder, key[1].path), kind), new)
        self._records.update(zip(new, read, strict=True))
        return [record for key in keys if isinstance(record := self._records[key], kind)]

    def pointers(self) -> list[Pointer]:
        return self.records("flights", Pointer)

    def pointer(self, flight: str) -> Pointer | None:
        return read_record(self._pointer_url(flight), Pointer)

    def removed(self) -> list[Pointer]:
        """Withdrawn flights, each with the result that was current."""
        return self.records("removed", Pointer)

    def name_for(self, wanted: str, photo_keys: Collection[str]) -> str:
        """The name under which these photos belong: the one they already have, or `wanted`."""
        keys = set(photo_keys)
        if pointer := self.pointer(wanted):
            known = set(self.photo_keys(pointer))
            if 2 * len(known & keys) > min(len(known), len(keys)):
                return wanted
            raise InputError(
                f"The store already holds a different flight named {wanted!r}. "
                "Give this one its own with --name, or withdraw that one with remove."
            )
        # Flights in progress count too, or two copies that arrive together would both be kept.
        with self._naming:
            current = self.pointers()
            reused = {pointer.flight for pointer in current}
            removed = [pointer for pointer in self.removed() if pointer.flight not in reused]
            for other in (*current, *removed, *self._claimed):
                if other.recognises(keys):
                    return other.flight
            self._claimed.append(_pointer(wanted, "", keys))
        return wanted

    def photo_keys(self, pointer: Pointer) -> list[str]:
        return self.read_table(pointer, FRAMES, ["photo_key"])[0].drop_null().to_pylist()

    def manifest(self, flight: str, run_id: str) -> Manifest | None:
        return read_record(self._result_url(flight, run_id, "manifest.json"), Manifest)

    def read(self, pointer: Pointer, layer: Layer) -> gpd.GeoDataFrame:
        """A flight's current rows. Following the pointer never meets a half-published result."""
        return decode_layer(self._layer_bytes(pointer, layer))

    def read_table(self, pointer: Pointer, layer: Layer, columns: Sequence[str]) -> pa.Table:
        """Some columns of a flight's current rows, with geometry as WKB."""
        file = pq.ParquetFile(pa.BufferReader(self._layer_bytes(pointer, layer)))
        return file.read(list(columns), use_threads=False)

    @contextmanager
    def changing(self, flight: str) -> Generator[None]:
        """Leaves a mark if the change is cut short, for `repair` to find and `prune` to heed."""
        folder, key = self.path("changing"), flight_key(flight)
        marks = [file.path for file in self.files("changing") if file.path.startswith(f"{key}@")]
        marks.append(f"{key}@{uuid.uuid4().hex}.json")
        storage.write_bytes(storage.join(folder, marks[-1]), _json(_pointer(flight, "", ())))
        yield
        for mark in marks:  # this change has also finished whatever earlier ones left
            storage.delete(storage.join(folder, mark))

    def keep(self, manifest: Manifest, layers: Mapping[str, bytes]) -> None:
        """Add a result. It exists once its manifest does, and is not yet current."""
        files = {f"{layer.name}.parquet": layers[layer.name] for layer in LAYERS}
        files["manifest.json"] = manifest.model_dump_json(indent=2).encode()
        flight, run_id = manifest.summary.flight, manifest.summary.run_id
        storage.write_together({self._result_url(flight, run_id, n): d for n, d in files.items()})

    def make_current(self, flight: str, run_id: str) -> None:
        """Point the flight at a kept result, then replace whichever layer files differ from it."""
        pointer = _pointer(flight, run_id, self.photo_keys(_pointer(flight, run_id, ())))
        self._follow(flight, pointer, {self._pointer_url(flight): _json(pointer)})
        storage.delete(self._pointer_url(flight, "removed"))

    def withdraw(self, pointer: Pointer) -> None:
        storage.write_bytes(self._pointer_url(pointer.flight, "removed"), _json(pointer))
        storage.delete(self._pointer_url(pointer.flight))
        self._follow(pointer.flight, None, {})

    def repair(self) -> None:
        """Finish changes that were cut short, and put back layer files that were lost."""
        marks = [self.path("changing", file.path) for file in self.files("changing")]
        flights = {mark.flight for url in marks if (mark := read_record(url, Pointer))}
        pointers = self.pointers()
        for layer in LAYERS:
            present = {file.path.removesuffix(".parquet") for file in self.files(layer.name)}
            flights |= {p.flight for p in pointers if flight_key(p.flight) not in present}
        in_threads(lambda flight: self._follow(flight, self.pointer(flight), {}), flights)
        in_threads(storage.delete, marks)

    def _follow(self, flight: str, pointer: Pointer | None, first: dict[str, bytes]) -> None:
        """Whoever writes last reads the pointer afterwards, so runs at once end with one result."""
        urls = {self.path(layer.name, f"{flight_key(flight)}.parquet"): layer for layer in LAYERS}
        while True:
            if pointer:
                files = first | {u: self._layer_bytes(pointer, layer) for u, layer in urls.items()}
                stored = {url: storage.if_present(storage.read_bytes, url) for url in files}
                storage.write_together({u: d for u, d in files.items() if d != stored[u]})
            else:
                in_threads(storage.delete, urls)
            followed, pointer, first = pointer, self.pointer(flight), {}
            if pointer == followed:
                return

    def _layer_bytes(self, pointer: Pointer, layer: Layer) -> bytes:
        name = f"{layer.name}.parquet"
        return storage.read_bytes(self._result_url(pointer.flight, pointer.run_id, name))

    def _pointer_url(self, flight: str, folder: str = "flights") -> str:
        return self.path(folder, f"{flight_key(flight)}.json")

    def _result_url(self, flight: str, run_id: str, name: str) -> str:
        return self.path("runs", flight_key(flight), run_id, name)


def _pointer(flight: str, run_id: str, photo_keys: Iterable[str]) -> Pointer:
    sample = sorted(set(photo_keys))[:_SAMPLE_SIZE]
    return Pointer(flight=flight, run_id=run_id, photo_sample=sample)


def _json(record: BaseModel) -> bytes:
    return record.model_dump_json().encode()


def read_record(url: str, kind: type[Record]) -> Record | None:
    if (data := storage.if_present(storage.read_bytes, url)) is None:
        return None
    try:
        record = kind.model_validate_json(data)
    except ValidationError as error:
        raise InputError(f"{url} is not a canalscan record. Is this a store?") from error
    if getattr(record, "store_version", 0) > STORE_VERSION:
        raise InputError(f"{url} was written by a newer canalscan. Upgrade to use this store.")
    return record
