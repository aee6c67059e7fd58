"""The shipped network through torch, in half precision on a GPU."""

import torch

from ...schemas.arrays import Array
from ..models.cracknet import CrackNet
from .cells import FLOOR_LOGIT


class TorchEngine:
    def __init__(self, network: CrackNet, device: torch.device) -> None:
        dtype = torch.float16 if device.type == "cuda" else torch.float32
        self._network = network.frozen().to(device, dtype, memory_format=torch.channels_last)  # pyright: ignore[reportCallIssue]
        self._device = device

    @torch.inference_mode()
    def sparse_logits(self, pixels: Array) -> tuple[Array, Array]:
        """Bytes go up and only the few crack pixels come back, since the bus is the limit."""
        logits = self._network(torch.from_numpy(pixels).to(self._device)).flatten()
        index = (logits > FLOOR_LOGIT).nonzero()[:, 0]
        return index.cpu().numpy(), logits[index].float().cpu().numpy()
