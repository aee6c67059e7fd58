"""What this process is to its Dask cluster, for work that must not import Dask."""

from dataclasses import dataclass


@dataclass
class ThisWorker:
    """The defaults hold outside a cluster. Inside one, each task fills them in first."""

    number: int = 0  # differs between the workers of one machine
    threads: int = 1


THIS_WORKER = ThisWorker()
