"""Runs `canalscan run` once for each line of input, and kills it at that line's nth file change.

Forking after the imports makes each run cheap. Prints each run's exit status.
"""

import json
import os
import signal
import sys

from canalscan.flows import run_flight
from canalscan.schemas.settings import Settings


def run(photos, store, settings, changes):
    def count(event, arguments):
        nonlocal changes
        if event in ("os.rename", "os.link", "os.remove") and str(arguments[0]).startswith(store):
            gone = event == "os.remove" and str(arguments[0]).endswith(".partial")
            if not gone and (changes := changes - 1) < 0:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count)
    run_flight.run(photos, store, "reach", Settings(**settings))


for line in sys.stdin:
    if (child := os.fork()) == 0:
        status = 1
        try:
            run(*json.loads(line))
            status = 0
        except BaseException as error:
            print(repr(error), file=sys.stderr)
        os._exit(status)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
