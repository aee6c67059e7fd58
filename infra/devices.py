"""Which accelerators this process can use."""

import ctypes
import sys
from functools import cache


@cache
def cuda_devices() -> int:
    # Importing torch takes seconds, which a machine with no NVIDIA driver need not spend.
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0
