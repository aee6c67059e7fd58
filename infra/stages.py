"""Pipelines as Prefect flows, and their stages as timed Prefect tasks."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, Task
from prefect.cache_policies import NO_CACHE

from ..schemas.errors import InputError
from ..schemas.results import StageClock
from ..schemas.section import without_credentials

Parameters = ParamSpec("Parameters")
Item = TypeVar("Item")
Result = TypeVar("Result")

_CLOCK: ContextVar[StageClock] = ContextVar("clock")


@contextmanager
def timed_stages() -> Generator[StageClock]:
    clock = StageClock()
    token = _CLOCK.set(clock)
    try:
        yield clock
    finally:
        _CLOCK.reset(token)


def stage(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Nothing is cached or persisted by Prefect: what must outlive a run lives in the store."""

    @wraps(function)
    def timed(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        started = time.perf_counter()
        result = function(*args, **kwargs)
        _CLOCK.get(StageClock()).seconds[function.__name__] += time.perf_counter() - started
        return result

    name = function.__name__.replace("_", "-")
    return Task(timed, name=name, cache_policy=NO_CACHE, persist_result=False)


def side_by_side(
    function: Callable[[Item], Result], items: Sequence[Item], at_once: int
) -> Iterator[Result]:
    """Results in order. Stages called from `function` still belong to the calling flow."""
    if min(at_once, len(items)) <= 1:
        yield from map(function, items)
        return
    context, pool = copy_context(), ThreadPoolExecutor(at_once)
    try:
        yield from pool.map(lambda item: context.copy().run(function, item), items)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for a whole flight


class _Flow(Flow[Parameters, Result]):
    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Prefect stores parameters before it validates them, so a secret must be stopped here."""
        for value in parameters.values():
            try:
                without_credentials(value if isinstance(value, str) else "")
            except ValueError as error:
                raise InputError(str(error)) from None
        return super().serialize_parameters(parameters)


def pipeline(function: Callable[Parameters, Result]) -> Flow[Parameters, Result]:
    """A Prefect flow, named after the command that runs it."""
    return _Flow(function, name=f"canalscan-{function.__name__}", persist_result=False)
