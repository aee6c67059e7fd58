"""The Dask cluster that photos are spread over."""

import logging
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import TypeVar

import dask.config
from dask.system import CPU_COUNT
from distributed import Client, KilledWorker, LocalCluster, as_completed
from distributed.system import MEMORY_LIMIT

from ..schemas.errors import ServiceError
from .devices import cuda_devices

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_S = 15
_WORKER_WAIT_S = 120
_WORKER_BYTES = 1.5e9
_MAX_BATCH = 8
_LOCAL_CONFIG = {
    # Each of these wakes many times a second, and a small machine has no core to spare.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "5s",
    # Keeps photo-sized buffers in the heap, where Dask's default faults them in each time.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 512 * 2**20,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 32 * 2**20,
}


class Cluster:
    """Starts or connects when first used, so work that needs no photo pays nothing."""

    def __init__(self, resources: ExitStack, workers: int | None, scheduler: str | None) -> None:
        self._resources, self._workers, self._scheduler = resources, workers, scheduler
        self._client: Client | None = None
        self.startup_s = 0.0

    def map_batches(
        self, work: Callable[[list[Item]], list[Result]], items: Sequence[Item]
    ) -> Iterator[list[Result]]:
        """Each batch's results, in the order in which they finish."""
        if not items:
            return
        client = self._connect(work)
        threads = max(1, sum(client.nthreads().values()))  # pyright: ignore[reportAttributeAccessIssue]
        batches = _shrinking_batches(items, threads)
        # Little is in flight, because a worker's death counts against all that it was assigned.
        running = as_completed(
            [client.submit(work, batch, pure=False) for batch in islice(batches, 2 * threads)],
            loop=client.loop,
        )
        for future in running:
            if batch := next(batches, None):
                running.add(client.submit(work, batch, pure=False))
            try:
                yield future.result()  # pyright: ignore[reportAttributeAccessIssue]
            except KilledWorker as error:
                raise ServiceError("Dask workers keep dying. Are they out of memory?") from error

    def _connect(self, work: Callable[[list[Item]], list[Result]]) -> Client:
        if self._client is None:
            started = time.perf_counter()
            address = self._scheduler or self._start_local()
            try:
                client = Client(address, timeout=_CONNECT_S, set_as_default=False)  # pyright: ignore[reportArgumentType]
            except (OSError, ValueError) as error:
                raise ServiceError(f"No Dask scheduler answers at {address}.") from error
            self._client = self._resources.enter_context(client)
            try:
                client.wait_for_workers(1, timeout=_WORKER_WAIT_S)
            except TimeoutError as error:
                raise ServiceError(f"The Dask scheduler at {address} has no workers.") from error
            client.run(work, [])  # imports and models load on all workers at once
            self.startup_s = time.perf_counter() - started
        return self._client

    def _start_local(self) -> str:
        gpus = cuda_devices()
        workers = self._workers or gpus or max(1, min(CPU_COUNT, int(MEMORY_LIMIT / _WORKER_BYTES)))
        self._resources.enter_context(dask.config.set(_LOCAL_CONFIG))
        cluster = LocalCluster(
            n_workers=workers,
            # A GPU needs many threads decoding for it; on a CPU, processes share no lock.
            threads_per_worker=max(1, min(8, CPU_COUNT // workers)) if gpus else 1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,
            silence_logs=logging.CRITICAL,
        )
        self._resources.enter_context(cluster)
        return cluster.scheduler_address


def _shrinking_batches(items: Sequence[Item], threads: int) -> Iterator[list[Item]]:
    """Batches get smaller toward the end, so that no worker is left finishing alone."""
    start = 0
    while start < len(items):
        size = min(_MAX_BATCH, max(1, (len(items) - start) // (4 * threads)))
        yield list(items[start : start + size])
        start += size


@contextmanager
def open_cluster(workers: int | None, scheduler: str | None) -> Generator[Cluster]:
    with ExitStack() as resources:
        yield Cluster(resources, workers, scheduler)
