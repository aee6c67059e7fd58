"""The Dask cluster that starts when no scheduler is named."""

import logging
from contextlib import ExitStack

import dask.config
from dask.system import CPU_COUNT
from distributed import LocalCluster
from distributed.system import MEMORY_LIMIT

from .devices import cuda_devices

_WORKER_BYTES = 1.5e9
_CONFIG = {
    # Each of these wakes many times a second, and a small machine has no core to spare.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "5s",
    # Keeps photo-sized buffers in the heap, where Dask's default faults them in each time.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 512 * 2**20,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 32 * 2**20,
    # We try a failed batch again ourselves, photo by photo.
    "distributed.scheduler.allowed-failures": 0,
    # Or a worker that is slow to restart on a busy machine is given up for good.
    "distributed.deploy.lost-worker-timeout": "1h",
}


def start_local_cluster(resources: ExitStack, workers: int | None) -> str:
    """One worker a GPU, or else one a core. Returns the scheduler's address."""
    gpus = cuda_devices()
    workers = workers or gpus or max(1, min(CPU_COUNT, int(MEMORY_LIMIT / _WORKER_BYTES)))
    resources.enter_context(dask.config.set(_CONFIG))
    cluster = LocalCluster(
        n_workers=workers,
        # A GPU needs many threads decoding for it; on a CPU, processes share no lock.
        # One more thread fetches photos meanwhile.
        threads_per_worker=1 + (max(1, min(16, CPU_COUNT // workers)) if gpus else 1),
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=0,
        silence_logs=logging.CRITICAL,
    )
    resources.enter_context(cluster)
    return cluster.scheduler_address
