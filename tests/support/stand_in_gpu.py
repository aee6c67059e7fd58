"""A Dask preload that gives a worker two cards, which are really the CPU.

Everything down to PyTorch's own CUDA calls is the product's. With STAND_IN_GPU=old, the cards fail
as one does that PyTorch has no kernels for.
"""

import os


def dask_setup(worker):
    import torch

    from canalscan.infra import devices
    from canalscan.tasks.vision.detect import cuda, models

    class Engine(cuda.TorchEngine):
        def __init__(self, network, device, batch):
            super().__init__(network, torch.device("cpu"), 1)
            worker.batches_on_card = 0

        def _run(self, staged):
            if os.environ["STAND_IN_GPU"] == "old":
                raise RuntimeError("CUDA error: no kernel image is available\nSearch for help.")
            worker.batches_on_card += 1
            return super()._run(staged)

    devices.nvidia_cards = models.nvidia_cards = torch.cuda.device_count = lambda: 2
    torch.cuda.is_available = lambda: True
    torch.cuda.get_device_name = lambda _: "Stand-in"
    cuda.TorchEngine = Engine
