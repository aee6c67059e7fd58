"""Which accelerators this process can use."""

import ctypes
import sys
from typing import TYPE_CHECKING

from .extras import has_extra, how_to_install

if TYPE_CHECKING:
    import torch


class UnusableGpu(Exception):
    """Says why no GPU can be used."""


def nvidia_cards() -> int:
    """Count the cards that NVIDIA's driver offers. Asking torch would take seconds."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int(0)  # a call that fails leaves it at none
    driver.cuInit(0)
    driver.cuDeviceGetCount(ctypes.byref(count))
    return count.value


def choose_gpu(worker: int) -> "torch.device":
    """Deal a machine's cards out among its workers, by their numbers."""
    if not nvidia_cards():
        raise UnusableGpu("NVIDIA's driver offers no card.")
    if not has_extra("torch"):
        raise UnusableGpu(f"It needs the torch extra. {how_to_install('torch')}")
    import torch

    if not torch.cuda.is_available():
        raise UnusableGpu(
            f"Update its driver, or install a build of PyTorch that suits it; "
            f"{torch.__version__} does not."
        )
    return torch.device("cuda", worker % torch.cuda.device_count())
