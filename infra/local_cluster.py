"""The Dask cluster that starts when no scheduler is named."""

import asyncio
import logging
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from multiprocessing import resource_tracker

import dask.config
from dask.system import CPU_COUNT
from distributed import LocalCluster
from distributed.system import MEMORY_LIMIT

from .devices import nvidia_cards

_WORKER_BYTES = 1.5e9
_CONFIG = {
    # Each of these wakes many times a second, and a small machine has no core to spare.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.client.scheduler-info-interval": "1h",
    # Keeps photo-sized buffers in the heap, where Dask's default faults them in each time.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 512 * 2**20,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 32 * 2**20,
    # We try a failed batch again ourselves, photo by photo.
    "distributed.scheduler.allowed-failures": 0,
    # Or a worker that is slow to restart on a busy machine is given up for good.
    "distributed.deploy.lost-worker-timeout": "1h",
}


def start_local_cluster(resources: ExitStack, workers: int | None) -> str:
    """Start one worker a core, and return the scheduler's address.

    Workers that share a GPU are processes too, since threads would take turns to decode and trace.
    """
    worker_bytes = _WORKER_BYTES * (2 if nvidia_cards() else 1)  # PyTorch and CUDA take as much
    workers = workers or max(1, min(CPU_COUNT, int(MEMORY_LIMIT / worker_bytes)))
    resources.enter_context(dask.config.set(_CONFIG))
    starter = ThreadPoolExecutor(1, initializer=_deafen_to_ctrl_c)
    started = starter.submit(
        LocalCluster,
        n_workers=workers,
        threads_per_worker=2,  # one fetches photos while the other computes
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=0,
        silence_logs=logging.CRITICAL,
    )
    starter.shutdown(wait=False)
    resources.enter_context(cluster := started.result())

    async def stop_workers_now() -> None:
        await asyncio.gather(
            *(nanny.close(timeout=0.2) for nanny in cluster.workers.values()),
            return_exceptions=True,
        )

    def on_exit(kind: type[BaseException] | None, *_: object) -> None:
        if kind is KeyboardInterrupt:  # or they would be given time to finish their batches
            cluster.sync(stop_workers_now)

    resources.push(on_exit)
    return cluster.scheduler_address


def _deafen_to_ctrl_c() -> None:
    """Block SIGINT in this thread, and so in the threads and processes that descend from it.

    A terminal sends Ctrl-C to the workers too, but it is for the flow to end them.
    """
    if os.name == "posix":
        resource_tracker.ensure_running()  # starting it later would lift the block
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
