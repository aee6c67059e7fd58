"""Managing the results that a store keeps. None of this needs Prefect."""

import time
from collections import defaultdict
from typing import NamedTuple

from ...infra import storage
from ...infra.store import Store, flight_key, in_threads, read_record
from ...schemas.errors import InputError
from ...schemas.results import Manifest, Pointer

# Unfinished work younger than this may belong to a run that is going on, or is about to resume.
_ABANDONED_S = 7 * 86400


class Pruned(NamedTuple):
    results: list[tuple[str, str]]  # flight and run
    size_bytes: int


def open_store(url: str) -> Store:
    store = Store(url)
    folders = storage.list_level(store.url)[0]
    if not {"flights", "runs", "sources"} & set(folders):
        raise InputError(f"{store.url} is not a canalscan store, or holds no flight yet.")
    return store


def kept_manifests(store: Store, flight: str) -> list[Manifest]:
    """Newest first."""
    folder = store.path("runs", flight_key(flight))
    run_ids = (storage.if_present(storage.list_level, folder) or ([], []))[0]
    manifests = filter(None, (store.manifest(flight, run_id) for run_id in run_ids))
    return sorted(manifests, key=lambda manifest: manifest.finished_at, reverse=True)


def promote(store: Store, flight: str, wanted: str | None) -> str:
    """`wanted` is the start of a run id. Without it: the one withdrawn, or the latest."""
    run_ids = [manifest.summary.run_id for manifest in kept_manifests(store, flight)]
    if not run_ids:
        raise _unknown(store, flight)
    withdrawn = [p.run_id for p in store.removed() if p.flight == flight and p.run_id in run_ids]
    fits = [r for r in run_ids if r.startswith(wanted)] if wanted else [*withdrawn, *run_ids][:1]
    if len(fits) != 1:
        problem = "several results" if fits else "no result"
        raise InputError(f"{flight} has {problem} like {wanted!r}. It has {', '.join(run_ids)}.")
    with store.changing(flight):
        store.make_current(flight, fits[0])
    return fits[0]


def remove(store: Store, flight: str) -> None:
    if (pointer := store.pointer(flight)) is None:
        raise _unknown(store, flight)
    with store.changing(flight):
        store.withdraw(pointer)


def _unknown(store: Store, flight: str) -> InputError:
    return InputError(f"{store.url} has no flight named {flight!r}. canalscan status lists them.")


def prune(store: Store, flight: str | None, keep: int, removed: bool, dry_run: bool) -> Pruned:
    """Superseded results beyond the newest `keep`, and work that no result rests on."""
    live, withdrawn = store.pointers(), store.removed()
    flights = {pointer.flight for pointer in (*live, *withdrawn)}
    if flight is not None and flight not in flights:
        raise _unknown(store, flight)
    done = in_threads(
        lambda name: _prune_flight(store, name, keep, removed, dry_run),
        sorted(flights) if flight is None else [flight],
    )
    return Pruned([run for one in done for run in one.results], sum(one.size_bytes for one in done))


def _prune_flight(store: Store, flight: str, keep: int, removed: bool, dry_run: bool) -> Pruned:
    key, manifests = flight_key(flight), kept_manifests(store, flight)
    # In this order: a result that is about to become current has its mark or its pointer by now.
    if any(mark.flight == flight for mark in store.records("changing", Pointer)):
        return Pruned([], 0)
    pointer = store.pointer(flight)
    if pointer is None and not removed:
        pointer = read_record(store.path("removed", f"{key}.json"), Pointer)
    current = [m for m in manifests if pointer and m.summary.run_id == pointer.run_id]
    superseded = [m for m in manifests if m not in current]
    doomed = superseded[keep if pointer else 0 :]
    staying = [m for m in manifests if m not in doomed]

    size_bytes = 0
    for area, name_of in (
        ("runs", lambda m: m.summary.run_id),
        ("findings", lambda m: m.findings_id),
    ):
        sizes: dict[str, int] = defaultdict(int)
        for file in store.files(area, key):
            sizes[file.path.partition("/")[0]] += file.size_bytes
        for name in set(sizes) - set(map(name_of, staying)):
            url = store.path(area, key, name)
            finished = name in map(name_of, doomed)
            if finished or time.time() - storage.list_folder(url).changed_s > _ABANDONED_S:
                size_bytes += sizes[name]
                if not dry_run:
                    storage.delete(storage.join(url, "manifest.json"))  # first, so it is never half
                    storage.delete_folder(url)
    return Pruned([(flight, m.summary.run_id) for m in doomed], size_bytes)
