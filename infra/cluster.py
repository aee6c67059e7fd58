"""The Dask cluster that photos and sections are spread over, shared by any number of flights."""

import logging
import os
import pickle
import queue
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from importlib.metadata import version
from itertools import islice
from typing import Any, TypeVar, cast
from weakref import WeakSet

from distributed import Client, Future, KilledWorker, Worker, get_worker

from ..schemas.errors import ServiceError
from .clock import add_seconds, timed
from .dialogue import Answer, Answerer, Dialogue, Question, Start, unasking
from .local_cluster import start_local_cluster
from .this_worker import THIS_WORKER
from .worker_access import StorageAccess, drop_s3_connections

Item = TypeVar("Item")
Result = TypeVar("Result")
Work = Callable[[list[Item]], list[Result]]

_LOG = logging.getLogger(__name__)
_CONNECT_S = 15
_MAX_BATCH = 8
_BATCHES_A_SEND = 4  # each send costs about as much as a task
_DEATHS = 3  # of workers that had nothing else to do, before an item is blamed
_CRASHES_IN_A_ROW = 4  # then it is the workers that are at fault, not the photos
_RESTARTS = 5  # of a dialogue whose worker died while it was computing
_DYING = "Dask workers keep dying. Are they out of memory?"
_VERSION = version("canalscan")


class Cluster:
    """A Dask cluster that starts or connects when first used, so work without it pays nothing."""

    def __init__(self, resources: ExitStack, workers: int | None, scheduler: str | None) -> None:
        self._resources, self._workers, self._address = resources, workers, scheduler
        self._client: Client | None = None
        self._connecting, self._submitting = threading.Lock(), threading.RLock()
        self._live: WeakSet[Future] = WeakSet()
        self._checked: set[str] = set()
        self._threads: dict[str, int] = {}  # by worker
        self._crashes, self._closed = 0, False
        self._slots, self._count_at, self._access = 1, 0.0, StorageAccess([""])
        self._hosts: list[str] = []  # the worker of each dialogue in progress
        self._mapping: list[queue.Queue] = []  # one for each caller that shares the slots

    @property
    def is_open(self) -> bool:
        return self._client is not None

    def count_workers(self, warm_up: Callable[[], object] | None = None) -> int:
        """Count the workers. If they are only now started, each calls `warm_up` first."""
        with self._until_closed():
            self._connect(warm_up)
        return len(self._threads)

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
        if items:
            with self._until_closed():
                yield from self._batches(work, items, crashed)

    def converse(
        self,
        start: Start[Question, Answer, Result],
        answer: Answerer[Question, Answer],
        on_restart: Callable[[], None] = lambda: None,
    ) -> Result:
        """Run a generator on one worker, and send it the answers to each thing that it yields.

        It holds no thread while it waits, so `answer` may use the same worker. If that worker
        dies, the generator starts again on another.
        """
        deaths = 0.0
        with self._until_closed():
            self._connect()
            while deaths < _RESTARTS:
                self._count_workers()
                with self._submitting:
                    host = min(self._threads, key=self._hosts.count)
                    self._hosts.append(host)
                try:
                    return self._converse(host, start, answer)
                except _Crash as crash:
                    deaths += 1 if crash.args[0] else 0.1  # or it could start again for ever
                    on_restart()
                finally:
                    self._hosts.remove(host)
        raise ServiceError(_DYING)

    def call(self, work: Callable[[], Result]) -> Result:
        """Run one function on a worker."""
        return self.converse(partial(unasking, work), lambda _: [])

    def ask_each(self, question: Callable[[], Result]) -> list[Result]:
        """Run a quick function on every worker. One that fails or leaves gives no answer."""
        if self._client is None:
            return []
        with suppress(OSError, RuntimeError, CancelledError):  # the scheduler has just gone
            answers: Any = self._client.run(_Task(question, self._access).run, on_error="ignore")
            return list(answers.values())
        return []

    def close(self) -> None:
        """Take no more work, even from threads that outlive the flow."""
        self._closed = True

    @contextmanager
    def _until_closed(self) -> Generator[None]:
        try:
            yield
        except Exception:
            if self._closed:  # by Ctrl-C in another thread, which is no failure of this flight
                raise KeyboardInterrupt from None
            raise

    def _converse(
        self, host: str, start: Start[Question, Answer, Result], answer: Answerer[Question, Answer]
    ) -> Result:
        dialogue, answers, finished = self._send(host, Dialogue(start)), [], queue.Queue()
        while True:
            if not all(sent and sent.status == "finished" for sent in (dialogue, *answers)):
                raise _Crash(0)  # it was only waiting, so the death was none of its doing
            self._submit(Dialogue.advance, finished, dialogue, *answers, host=host)
            turn, answers = self._result(self._next(finished)), []
            add_seconds(turn.seconds)
            if turn.ended:
                return pickle.loads(turn.pickled)
            # To the end even if the host dies, which may be how a deadly photo is being found.
            batches = iter(answer(pickle.loads(turn.pickled)))
            while some := list(islice(batches, _BATCHES_A_SEND)):
                answers.append(self._send(host, pickle.dumps(some)) if all(answers) else None)

    def _send(self, host: str, value: object) -> Future | None:
        """Put a value in a worker's memory. None if that worker has gone."""
        assert self._client
        with suppress(OSError, KeyError):
            return cast("Future", self._client.scatter(value, [host], hash=False, timeout=1))

    def _batches(
        self,
        work: Work[Item, Result],
        items: Sequence[Item],
        crashed: Callable[[Item, str], Result] | None,
    ) -> Iterator[list[Result]]:
        self._connect(partial(work, []))
        self._count_workers()
        running: dict[Future, list[Item]] = {}
        finished: queue.Queue[Future] = queue.Queue()
        self._mapping.append(finished)
        start = 0
        try:
            while start < len(items) or running:
                # Little is in flight, because a worker's death counts against all that it holds.
                slots = -(-self._slots // len(self._mapping))
                while start < len(items) and len(running) < slots:
                    # Smaller toward the end, so that no worker is left finishing alone. Larger
                    # if sections keep them all busy, since each task costs the flow some 10 ms.
                    size = min(_MAX_BATCH, max(1, (len(items) - start) // (2 * slots)))
                    if len(self._hosts) > max(1, len(self._threads) - 1):
                        size = 2 * _MAX_BATCH
                    batch, start = list(items[start : start + size]), start + size
                    running[self._submit(partial(work, batch), finished)] = batch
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
            self._mapping.remove(finished)
            for future in running:
                future.release()

    def _submit(
        self,
        work: Callable[..., object],
        finished: queue.Queue,
        *held: object,
        host: str | None = None,
    ) -> Future:
        assert self._client
        with self._submitting:
            future = self._client.submit(
                _Task(work, self._access).run, *held, workers=host, pure=False
            )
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
        except CancelledError as error:  # what it needed was lost with a worker
            self._count_workers()
            raise _Crash(1) from error
        except OSError as error:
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
                    future = self._submit(partial(work, [item]), finished)
                    self._next(finished)
                    (result,) = self._result(future)
                    self._crashes = 0
                    return result
                except _Crash as crash:
                    if (deaths := deaths + crash.args[0]) < _DEATHS:
                        continue
                    self._crashes += 1
                    if crashed is None or self._crashes >= _CRASHES_IN_A_ROW:
                        raise ServiceError(_DYING) from crash
                    return crashed(item, "it crashed each worker that read it")

    def _connect(self, warm_up: Callable[[], object] | None = None) -> None:
        with self._connecting:
            if self._closed:
                raise ServiceError("The cluster is closed.")
            if self._client is None:
                self._open(warm_up)

    @timed("start_workers")
    def _open(self, warm_up: Callable[[], object] | None) -> None:
        shared = bool(self._address)
        self._address = self._address or start_local_cluster(self._resources, self._workers)
        # A local scheduler runs in this process, which would pay twice for all that it passed on.
        options = {"timeout": _CONNECT_S, "set_as_default": False, "direct_to_workers": not shared}
        try:
            client = Client(self._address, **options)
        except (OSError, ValueError) as error:
            raise ServiceError(f"No Dask scheduler answers at {self._address}.") from error
        self._client = self._resources.enter_context(client)
        if shared:
            self._resources.push(self._take_back_keys)
        self._count_workers()
        if warm_up:  # models load on all workers at once; a failure shows with the first batch
            self.ask_each(warm_up)

    def _take_back_keys(self, kind: type[BaseException] | None, *_: object) -> None:
        assert self._client
        if kind is not KeyboardInterrupt and self._client.status == "running":
            with suppress(OSError, RuntimeError, CancelledError):  # the scheduler has just gone
                self._client.run(drop_s3_connections, on_error="ignore")

    def _count_workers(self) -> None:
        """Check the workers, which join and leave. Waits a while if there are none."""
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
        self._threads, self._count_at = threads, time.monotonic() + 2
        self._access = StorageAccess([str(self._address), *threads])


class _Crash(Exception):
    """Work was lost with its worker. The argument is how many deaths that counts as."""


class _Task:
    def __init__(self, work: Callable[..., object], access: StorageAccess) -> None:
        self._work, self._access, self._version = work, access, _VERSION

    def run(self, *held: object, dask_worker: Worker | None = None) -> object:
        """Do the work. Dask names the worker only to a call that is not a task."""
        worker = dask_worker or get_worker()
        THIS_WORKER.number = worker.name if isinstance(worker.name, int) else os.getpid()
        THIS_WORKER.threads = worker.state.nthreads
        _check_version(_VERSION, self._version, "A Dask worker")  # it may have only just joined
        with self._access.lend():
            return self._work(*held)


def _check_version(workers: str, flows: str, who: str) -> None:
    if workers != flows:
        raise ServiceError(
            f"{who} has canalscan {workers}, and this flow has {flows}. Use the same on both."
        )


@contextmanager
def open_cluster(workers: int | None, scheduler: str | None) -> Generator[Cluster]:
    with ExitStack() as resources, closing(Cluster(resources, workers, scheduler)) as cluster:
        yield cluster
