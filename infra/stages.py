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
from prefect.exceptions import ParameterTypeError

from ..schemas.errors import InputError
from ..schemas.results import StageClock
from ..schemas.section import without_credentials
from .local_files import escape_bytes
from .temporary_server import temporary_server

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


def refuse_credentials(value: Any) -> None:
    """Raise InputError if any text in a JSON value, at any depth, is an address with a secret."""
    if isinstance(value, dict | list):
        for part in [*value, *value.values()] if isinstance(value, dict) else value:
            refuse_credentials(part)
    elif isinstance(value, str):
        try:
            without_credentials(value)
        except ValueError as error:
            raise InputError(str(error)) from None


class _Flow(Flow[Parameters, Result]):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        def escaped(value: Any) -> Any:
            return escape_bytes(value) if isinstance(value, str) else value

        with temporary_server():
            return super().__call__(
                *map(escaped, args), **{name: escaped(value) for name, value in kwargs.items()}
            )

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Return what Prefect may store of the parameters, which it does before validating them."""
        refuse_credentials(stored := super().serialize_parameters(parameters))
        try:
            self.validate_parameters(parameters)
        except ParameterTypeError:  # such as a key, given as a setting that does not exist
            return {}
        return stored


def pipeline(function: Callable[Parameters, Result]) -> Flow[Parameters, Result]:
    """A Prefect flow, named after the command that runs it."""
    return _Flow(function, name=f"canalscan-{function.__name__}", persist_result=False)
