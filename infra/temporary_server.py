"""Prefect's temporary server, started early so that it comes up while the flows are imported."""

import os
import socket
import subprocess
import sys
from collections.abc import Generator
from contextlib import contextmanager

from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

_TRIES = 10
_AS_PREFECT_STARTS_IT = {"PREFECT__SERVER_EPHEMERAL": "1", "PREFECT__SERVER_FINAL": "1"}
_UNUSED = {"PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false"}


@contextmanager
def temporary_server() -> Generator[None]:
    """Does nothing if a server is named. On Windows, Prefect starts its own when first needed."""
    settings = get_current_settings()
    if settings.api.url or not settings.server.ephemeral.enabled or os.name != "posix":
        yield
        return
    # Requests wait in the socket's queue until the server is ready, so nobody need poll it.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
        arguments = listener.fileno(), os.getpid(), _TRIES
        server = subprocess.Popen(
            [sys.executable, "-m", f"{__package__}.prefect_process", *map(str, arguments)],
            env=os.environ | _AS_PREFECT_STARTS_IT | _UNUSED,
            pass_fds=[listener.fileno()],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    try:
        with temporary_settings({PREFECT_API_URL: url}):
            yield
    finally:
        for worker in (APILogWorker, EventsWorker):
            worker.drain_all()
        server.terminate()
