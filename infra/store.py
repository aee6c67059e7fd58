"""The store's layout and its commit protocol. See docs/store.md."""

import re
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import geopandas as gpd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from ..schemas.errors import InputError
from ..schemas.layers import FRAMES, LAYERS, Layer
from ..schemas.results import STORE_VERSION, Manifest, Pointer
from . import storage
from .geoparquet import decode_layer

_SAMPLE_SIZE = 32


def flight_key(name: str) -> str:
    """A file name for any flight name. It never starts with `.` or `_`, which readers skip."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,99}", name):
        return name
    # The digest keeps names apart that differ only in case or in characters that were replaced.
    readable = re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-_")[:80] or "flight"
    return f"{readable}.{sha256(name.encode()).hexdigest()[:8]}"


class Store:
    def __init__(self, url: str) -> None:
        self.url = storage.absolute(url)

    def pointers(self) -> list[Pointer]:
        folder = storage.join(self.url, "flights")
        if not storage.exists(folder):
            return []
        urls = [
            storage.join(folder, file.path)
            for file in storage.list_files(folder)
            if file.path.endswith(".json") and not file.path.startswith(".")
        ]
        with ThreadPoolExecutor(16) as pool:
            return list(pool.map(_read_pointer, urls))

    def name_for(self, wanted: str, photo_keys: Collection[str]) -> str:
        """The name under which these photos belong: the one they already have, or `wanted`."""
        keys, pointers = set(photo_keys), self.pointers()
        for pointer in pointers:
            if pointer.flight == wanted:
                known = set(self.read(pointer, FRAMES)["photo_key"].dropna())
                if 2 * len(known & keys) > min(len(known), len(keys)):
                    return wanted
                raise InputError(
                    f"The store already holds a different flight named {wanted!r}. "
                    "Give this one its own with --name."
                )
        for pointer in pointers:
            if len(keys.intersection(pointer.photo_sample)) >= 0.9 * len(pointer.photo_sample):
                return pointer.flight
        return wanted

    def manifest(self, flight: str, run_id: str) -> Manifest | None:
        url = self._result_url(flight, run_id, "manifest.json")
        if not storage.exists(url):
            return None
        return Manifest.model_validate_json(storage.read_bytes(url))

    def keep(self, manifest: Manifest, layers: Mapping[str, bytes]) -> None:
        """Add a result. It exists once its manifest does, and is not yet current."""
        flight, run_id = manifest.summary.flight, manifest.summary.run_id
        for layer in LAYERS:
            url = self._result_url(flight, run_id, f"{layer.name}.parquet")
            storage.write_bytes(url, layers[layer.name])
        url = self._result_url(flight, run_id, "manifest.json")
        storage.write_bytes(url, manifest.model_dump_json(indent=2).encode())

    def make_current(self, flight: str, run_id: str, photo_keys: Collection[str]) -> None:
        """Point the flight at a kept result, then replace whichever layer files differ from it."""
        key = flight_key(flight)
        sample = sorted(set(photo_keys))[:_SAMPLE_SIZE]
        pointer = Pointer(flight=flight, run_id=run_id, photo_sample=sample)
        _replace(
            storage.join(self.url, "flights", f"{key}.json"), pointer.model_dump_json().encode()
        )
        for layer in LAYERS:
            data = storage.read_bytes(self._result_url(flight, run_id, f"{layer.name}.parquet"))
            _replace(storage.join(self.url, layer.name, f"{key}.parquet"), data)

    def read(self, pointer: Pointer, layer: Layer) -> gpd.GeoDataFrame:
        """A flight's current rows. Following the pointer never meets a half-published result."""
        url = self._result_url(pointer.flight, pointer.run_id, f"{layer.name}.parquet")
        return decode_layer(storage.read_bytes(url))

    def read_table(self, pointer: Pointer, layer: Layer, columns: Sequence[str]) -> pa.Table:
        """Some columns of a flight's current rows, with geometry as WKB."""
        url = self._result_url(pointer.flight, pointer.run_id, f"{layer.name}.parquet")
        file = pq.ParquetFile(pa.BufferReader(storage.read_bytes(url)))
        return file.read(list(columns), use_threads=False)

    def _result_url(self, flight: str, run_id: str, name: str) -> str:
        return storage.join(self.url, "runs", flight_key(flight), run_id, name)


def _read_pointer(url: str) -> Pointer:
    try:
        pointer = Pointer.model_validate_json(storage.read_bytes(url))
    except ValidationError as error:
        raise InputError(f"{url} is not a canalscan flight record. Is this a store?") from error
    if pointer.store_version > STORE_VERSION:
        raise InputError(f"{url} was written by a newer canalscan. Upgrade to use this store.")
    return pointer


def _replace(url: str, data: bytes) -> None:
    if not (storage.exists(url) and storage.read_bytes(url) == data):
        storage.write_bytes(url, data)
