"""Stages as Prefect tasks, each timed for the manifest."""

import time
from collections import defaultdict
from collections.abc import Callable, Generator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import ParamSpec, TypeVar

from prefect import task
from prefect.cache_policies import NO_CACHE

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_TIMINGS: ContextVar[dict[str, float]] = ContextVar("timings")


@contextmanager
def timed_stages() -> Generator[dict[str, float]]:
    """Yields the seconds spent in each stage so far."""
    timings_s: dict[str, float] = defaultdict(float)
    token = _TIMINGS.set(timings_s)
    try:
        yield timings_s
    finally:
        _TIMINGS.reset(token)


def stage(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Nothing is cached or persisted by Prefect: what must outlive a run lives in the store."""

    @wraps(function)
    def timed(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        started = time.perf_counter()
        result = function(*args, **kwargs)
        _TIMINGS.get(defaultdict(float))[function.__name__] += time.perf_counter() - started
        return result

    name = function.__name__.replace("_", "-")
    return task(timed, name=name, cache_policy=NO_CACHE, persist_result=False)  # pyright: ignore[reportReturnType]
