"""Waiting out object storage that is down or busy."""

import logging
import os
from collections.abc import Callable
from typing import TypeVar

from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception,
    stop_after_delay,
    wait_exponential,
    wait_random,
)

Result = TypeVar("Result")

_LOG = logging.getLogger(__name__)
_BUSY_STATUSES = (408, 409, 429, 500, 502, 503, 504)


def patiently(action: Callable[[], Result]) -> Result:
    """Repeats `action` with growing pauses, for as long as its failure may be a passing one."""
    return Retrying(
        retry=retry_if_exception(_may_pass),
        wait=wait_exponential(0.5, 8) + wait_random(0, 0.5),
        stop=stop_after_delay(float(os.environ.get("CANALSCAN_OUTAGE_S", 120))),
        before_sleep=_announce,
        reraise=True,
    )(action)


def _may_pass(error: BaseException) -> bool:
    from aiohttp import ClientError as BrokenTransfer
    from botocore import exceptions as boto

    cause = error.__cause__ or error  # s3fs turns the server's replies into OSErrors
    if isinstance(cause, boto.ClientError):
        return cause.response.get("ResponseMetadata", {}).get("HTTPStatusCode") in _BUSY_STATUSES
    broken = (boto.ConnectionError, boto.HTTPClientError, boto.IncompleteReadError, BrokenTransfer)
    return any(isinstance(e, (*broken, ConnectionError, TimeoutError)) for e in (error, cause))


def _announce(state: RetryCallState) -> None:
    if state.attempt_number == 1:
        _LOG.warning("Storage is not answering; trying again.")
