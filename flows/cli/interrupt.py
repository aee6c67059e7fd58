"""Ending a command promptly on Ctrl-C. The store is built to survive a kill at any moment."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Generator
from contextlib import contextmanager

from .status import FAILED

_GRACE_S = 1.5  # to delete temporary files, and to tell Prefect
_SHOW_CURSOR = "\x1b[?25h"  # a progress bar hides it


@contextmanager
def prompt_ctrl_c() -> Generator[None]:
    """On Ctrl-C, say so, let the command unwind for a moment, and then end the process."""
    deadline = threading.Timer(_GRACE_S, _exit_now)

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, lambda *_: _exit_now())
        deadline.start()
        message = "\nInterrupted. Run the same command again to go on.\n"
        os.write(2, (_SHOW_CURSOR * os.isatty(2) + message).encode())
        # All that follows is threads complaining that the ground has gone from under them.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        if deadline.is_alive():  # Python's own exit would wait for every thread's work
            sys.stdout.flush()
            _exit_now()


def _exit_now() -> None:
    for worker in multiprocessing.active_children():
        worker.kill()
    os._exit(FAILED)
