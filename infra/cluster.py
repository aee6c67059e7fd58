"""The Dask cluster that photos are spread over, shared by any number of flights."""

import logging
import os
import queue
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, contextmanager, suppress
from importlib.metadata import version
from typing import Any, TypeVar, cast
from weakref import WeakSet

from distributed import Client, Future, KilledWorker

from ..schemas.errors import ServiceError
from .local_cluster import start_local_cluster
from .worker_access import StorageAccess, drop_s3_connections

Item = TypeVar("Item")
Result = TypeVar("Result")
Work = Callable[[list[Item]], list[Result]]

_LOG = logging.getLogger(__name__)
_CONNECT_S = 15
_MAX_BATCH = 8
_DEATHS = 3  # of workers that had nothing else to do, before an item is blamed
_CRASHES_IN_A_ROW = 4  # then it is the workers that are at fault, not the photos
_VERSION = version("canalscan")


class Cluster:
    """Starts or connects when first used, so work that needs no photo pays nothing."""

    def __init__(self, resources: ExitStack, workers: int | None, scheduler: str | None) -> None:
        self._resources, self._workers, self._address = resources, workers, scheduler
        self._client: Client | None = None
        self._connecting, self._submitting = threading.Lock(), threading.RLock()
        self._live: WeakSet[Future] = WeakSet()
        self._checked: set[str] = set()
        self._crashes, self._closed = 0, False
        self._slots, self._count_at, self._access = 1, 0.0, StorageAccess([""])
        self.startup_s = 0.0

    def map_batches(
        self,
        work: Work[Item, Result],
        items: Sequence[Item],
        crashed: Callable[[Item, str], Result] | None = None,
    ) -> Iterator[list[Result]]:
        """Run `work` on batches of the items, and yield each batch's results as it finishes.

        `crashed` gives the result of an item that brings down any worker that takes it, given the
        reason. An exception in `work` is never an item's fault: it is raised here, with the
        worker's traceback.
        """
        try:
            if items:
                yield from self._batches(work, items, crashed)
        except Exception:
            if self._closed:  # by Ctrl-C in another thread, which is no failure of this flight
                raise KeyboardInterrupt from None
            raise

    def close(self) -> None:
        """Take no more work, even from threads that outlive the flow."""
        self._closed = True

    def _batches(
        self,
        work: Work[Item, Result],
        items: Sequence[Item],
        crashed: Callable[[Item, str], Result] | None,
    ) -> Iterator[list[Result]]:
        self._connect(work)
        self._count_workers()
        running: dict[Future, list[Item]] = {}
        finished: queue.Queue[Future] = queue.Queue()
        start = 0
        try:
            while start < len(items) or running:
                # Little is in flight, because a worker's death counts against all that it holds.
                while start < len(items) and len(running) < self._slots:
                    # Smaller toward the end, so that no worker is left finishing alone.
                    size = min(_MAX_BATCH, max(1, (len(items) - start) // (2 * self._slots)))
                    batch, start = list(items[start : start + size]), start + size
                    running[self._submit(work, batch, finished)] = batch
                future = self._next(finished)
                batch = running.pop(future)
                try:
                    results = self._result(future)
                except _Crash:
                    results = [self._alone(work, item, crashed) for item in batch]
                else:
                    self._crashes = 0
                yield results
        finally:
            for future in running:
                future.release()

    def _submit(self, work: Work[Item, Result], batch: list[Item], finished: queue.Queue) -> Future:
        assert self._client
        with self._submitting:
            task = _Task(work, batch, self._access)
            future = self._client.submit(task.run, pure=False)
            self._live.add(future)
        future.add_done_callback(finished.put)
        return future

    def _next(self, finished: queue.Queue[Future]) -> Future:
        while True:
            if time.monotonic() > self._count_at:
                self._count_workers()
            try:
                return finished.get(timeout=1)
            except queue.Empty:
                continue

    def _result(self, future: Future) -> Any:
        try:
            while future.status != "error":
                try:
                    return future.result(timeout=5)
                except TimeoutError:  # its worker may have died with the result in hand
                    self._count_workers()
        except KilledWorker:
            pass
        except (CancelledError, OSError) as error:
            raise ServiceError(f"The Dask scheduler at {self._address} went away.") from error
        try:
            return future.result()
        except KilledWorker as error:
            raise _Crash(error.allowed_failures + 1) from error
        except (MemoryError, ImportError) as error:  # of the machine
            raise ServiceError(f"A Dask worker failed: {error!r}") from error

    def _alone(
        self, work: Work[Item, Result], item: Item, crashed: Callable[[Item, str], Result] | None
    ) -> Result:
        """Try one item with nothing else running, so that a crash can only be its own."""
        deaths, finished = 0, queue.Queue()
        with self._submitting:
            while not all(future.done() for future in list(self._live)):
                time.sleep(0.2)
                self._count_workers()
            while True:
                try:
                    future = self._submit(work, [item], finished)
                    self._next(finished)
                    (result,) = self._result(future)
                    self._crashes = 0
                    return result
                except _Crash as crash:
                    if (deaths := deaths + crash.args[0]) < _DEATHS:
                        continue
                    self._crashes += 1
                    if crashed is None or self._crashes >= _CRASHES_IN_A_ROW:
                        message = "Dask workers keep dying. Are they out of memory?"
                        raise ServiceError(message) from crash
                    return crashed(item, "it crashed each worker that read it")

    def _connect(self, work: Work[Item, Result]) -> None:
        with self._connecting:
            if self._closed:
                raise ServiceError("The cluster is closed.")
            if self._client is not None:
                return
            started = time.perf_counter()
            shared = bool(self._address)
            self._address = self._address or start_local_cluster(self._resources, self._workers)
            try:
                client = Client(self._address, timeout=_CONNECT_S, set_as_default=False)  # pyright: ignore[reportArgumentType]
            except (OSError, ValueError) as error:
                raise ServiceError(f"No Dask scheduler answers at {self._address}.") from error
            self._client = self._resources.enter_context(client)
            if shared:
                self._resources.push(self._take_back_keys)
            self._count_workers()
            # Imports and models load on all workers at once. A failure shows with the first batch.
            client.run(_Task(work, [], self._access).run, on_error="ignore")
            self.startup_s = time.perf_counter() - started

    def _take_back_keys(self, kind: type[BaseException] | None, *_: object) -> None:
        assert self._client
        if kind is not KeyboardInterrupt and self._client.status == "running":
            with suppress(OSError, RuntimeError, CancelledError):  # the scheduler has just gone
                self._client.run(drop_s3_connections, on_error="ignore")

    def _count_workers(self) -> None:
        """Workers join and leave. Waits a while if there are none."""
        assert self._client
        wait_s, since = float(os.environ.get("CANALSCAN_WORKER_WAIT_S", 60)), time.monotonic()
        announced = False
        try:
            while not (threads := cast("dict[str, int]", self._client.nthreads())):
                if (waited_s := time.monotonic() - since) > wait_s:
                    raise ServiceError(f"The Dask scheduler at {self._address} has no workers.")
                if waited_s > 10 and not announced:
                    announced = True
                    _LOG.warning("Waiting for workers to join %s.", self._address)
                time.sleep(0.5)
            new = sorted(set(threads) - self._checked)
            versions: Any = new and self._client.run(
                version, "canalscan", workers=new, on_error="return"
            )
        except (OSError, RuntimeError, CancelledError) as error:
            raise ServiceError(f"The Dask scheduler at {self._address} went away.") from error
        for address in new:
            if isinstance(theirs := versions.get(address), ImportError):
                raise ServiceError(f"The Dask worker at {address} does not have canalscan.")
            if isinstance(theirs, str):  # else it left just now
                _check_version(theirs, _VERSION, f"The Dask worker at {address}")
                self._checked.add(address)
        self._slots = sum(max(2, count + count // 4) for count in threads.values())
        self._count_at = time.monotonic() + 2
        self._access = StorageAccess([str(self._address), *threads])


class _Crash(Exception):
    """A batch was lost with its worker. The argument is how many deaths that counts as."""


class _Task:
    def __init__(self, work: Work[Any, Any], batch: list[Any], access: StorageAccess) -> None:
        self._work, self._batch, self._access, self._version = work, batch, access, _VERSION

    def run(self) -> list[Any]:
        _check_version(_VERSION, self._version, "A Dask worker")  # it may have only just joined
        with self._access.lend():
            return self._work(self._batch)


def _check_version(workers: str, flows: str, who: str) -> None:
    if workers != flows:
        raise ServiceError(
            f"{who} has canalscan {workers}, and this flow has {flows}. Use the same on both."
        )


@contextmanager
def open_cluster(workers: int | None, scheduler: str | None) -> Generator[Cluster]:
    with ExitStack() as resources, closing(Cluster(resources, workers, scheduler)) as cluster:
        yield cluster
