"""Running the real command, and reading what it recorded about itself."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from canalscan.schemas.results import Manifest
from canalscan.tasks.render.flight import RenderedFlight


@dataclass(frozen=True)
class Measured:
    manifest: Manifest
    command_s: float
    flow_cpu_s: float  # of the flow's own process, with the local scheduler and all start-up
    flow_gb: float
    worker_gb: float

    @property
    def working_s(self) -> float:
        """From the flow's first line to its manifest, less the wait for workers to start."""
        elapsed = self.manifest.finished_at - self.manifest.started_at
        return elapsed.total_seconds() - self.manifest.timings_s.get("start_workers", 0)


def measure_run(
    flight: RenderedFlight,
    store: Path,
    more_options: Sequence[str] = (),
    environment: dict[str, str] | None = None,
) -> Measured:
    site = flight.settings.model_dump(include={"dsm", "centerline", "area"})
    options = [part for name, path in site.items() for part in (f"--{name}", path)]
    command = [sys.executable, "-m", "canalscan.flows.cli", "run", flight.photos, "--out", store]
    started, flow_bytes, worker_bytes = time.perf_counter(), 0, 0
    with tempfile.TemporaryFile() as output:
        process = psutil.Popen(
            [*command, *options, *more_options],
            stdout=output,
            stderr=subprocess.STDOUT,
            env=os.environ | (environment or {}),
        )
        while process.status() != psutil.STATUS_ZOMBIE:
            with suppress(psutil.Error):
                flow_bytes = max(flow_bytes, _peak_bytes(process))
                workers = [p for p in process.children() if "--multiprocessing-fork" in p.cmdline()]
                worker_bytes = max([worker_bytes, *map(_peak_bytes, workers)])
            time.sleep(0.5)
        cpu_s = sum(process.cpu_times()[:2])  # which can be read until it is reaped
        if process.wait() not in (0, 3):  # 3 is published, with some ground left over
            output.seek(0)
            sys.exit(output.read().decode())
    manifest = Manifest.model_validate_json(next(store.glob("runs/*/*/manifest.json")).read_bytes())
    return Measured(
        manifest, time.perf_counter() - started, cpu_s, flow_bytes / 1e9, worker_bytes / 1e9
    )


def _peak_bytes(process: psutil.Process) -> int:
    """Linux keeps the true peak, which sampling could miss."""
    with suppress(OSError, IndexError):
        return 1024 * int(
            Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]
        )
    return process.memory_info().rss
