"""Stages as Prefect tasks, each timed for the manifest."""

import time
from collections.abc import Callable, Generator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import ParamSpec, TypeVar

from prefect import Task
from prefect.cache_policies import NO_CACHE

from ..schemas.results import StageClock

Parameters = ParamSpec("Parameters")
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
