"""The shipped network through torch, in half precision on a GPU."""

import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager, nullcontext

import numpy as np
import torch
from torch import Tensor

from ....infra.devices import UnusableGpu
from ....schemas.arrays import Array
from ....schemas.errors import ServiceError
from ....schemas.photo_results import Window
from ..networks.checkpoint import load_network
from ..networks.cracknet import CrackNet
from .cells import FLOOR_LOGIT, CellDetector
from .detector import Detector
from .tiles import Tiling
from .torch_models import torch_detector

_TILE_PX = 768


def gpu_detector(data: bytes, url: str, device: torch.device) -> tuple[Detector, str]:
    """Put a weights file on a card, and try it there. Returns it, and what the card is called."""
    network, spec, _ = load_network(data, url)
    try:
        if isinstance(network, CrackNet) and spec.scale == 1:
            detector = tiled_detector(network, device)
        else:
            detector = torch_detector(network, spec, device)
        blank = np.zeros((_TILE_PX, _TILE_PX, 3), np.uint8)
        detector.mark(blank, Window(0, 0, _TILE_PX, _TILE_PX), blank[..., 0].copy())
    except (RuntimeError, ServiceError) as error:  # as when the card is too old, or is full
        why = str(error).partition("\n")[0]
        raise UnusableGpu(f"PyTorch {torch.__version__} fails on it: {why}") from error
    return detector, f"{device} {torch.cuda.get_device_name(device)}"


def tiled_detector(network: CrackNet, device: torch.device, batch: int = 8) -> CellDetector:
    """Make a detector that runs on every pixel, which on a GPU costs less than asking a scout."""
    engine = TorchEngine(network, device, batch)
    return CellDetector(engine.sparse_logits, Tiling((_TILE_PX, _TILE_PX), 32, step_px=None))


class TorchEngine:
    """Runs batches of one shape for any number of threads, which take turns on the device."""

    def __init__(self, network: CrackNet, device: torch.device, batch: int) -> None:
        self._cuda = device.type == "cuda"
        dtype = torch.float16 if self._cuda else torch.float32
        self.network = network.frozen().to(device, dtype, memory_format=torch.channels_last)  # pyright: ignore[reportCallIssue]
        self.batch = batch  # halves whenever the device runs out of memory
        self._device, self._turn, self._local = device, threading.Lock(), threading.local()
        self._prepared: tuple[Tensor, Callable[[], Tensor]] | None = None

    @torch.inference_mode()
    def sparse_logits(self, tiles: Sequence[Array]) -> tuple[Array, Array]:
        """Return the flat indices and values of the logits above the floor."""
        indices, values, start = [], [], 0
        while start < len(tiles):
            staged = self._stage(tiles[start : start + self.batch])
            with self._own_turn():
                found = self._run_or_shrink(staged)
            if found:
                indices.append(found[0] + start * _TILE_PX**2)
                values.append(found[1])
                start += len(staged)
        return np.concatenate(indices), np.concatenate(values)

    @contextmanager
    def _own_turn(self) -> Generator[None]:
        with self._turn, torch.cuda.device(self._device) if self._cuda else nullcontext():
            yield

    def _stage(self, tiles: Sequence[Array]) -> Tensor:
        """Copy tiles into this thread's pinned memory, while other threads use the device."""
        if len(getattr(self._local, "staged", ())) < len(tiles):
            shape = (max(self.batch, len(tiles)), _TILE_PX, _TILE_PX, 3)
            with self._own_turn():
                self._local.staged = torch.empty(shape, dtype=torch.uint8, pin_memory=self._cuda)
        staged = self._local.staged[: len(tiles)]
        np.stack(tiles, out=staged.numpy())
        return staged

    def _run_or_shrink(self, staged: Tensor) -> tuple[Array, Array] | None:
        """Run a batch, or halve the batch size and return None if memory runs out."""
        if len(staged) > self.batch:
            return None
        try:
            return self._run(staged)
        except torch.OutOfMemoryError as error:
            self._prepared = None
            if self.batch == 1:
                raise ServiceError("The GPU has no memory free for even one tile.") from error
        # Out here, where the error no longer holds on to the failed batch's tensors.
        self.batch //= 2
        torch.cuda.empty_cache()
        return None

    def _run(self, staged: Tensor) -> tuple[Array, Array]:
        """Run a batch. Only the few crack pixels come back, since the bus is the limit."""
        self._prepared = pixels, forward = self._prepared or self._prepare()
        pixels[: len(staged)].copy_(staged, non_blocking=True)
        logits = forward()[: len(staged)].flatten()
        index = (logits > FLOOR_LOGIT).nonzero()[:, 0]
        return index.cpu().numpy(), logits[index].float().cpu().numpy()

    def _prepare(self) -> tuple[Tensor, Callable[[], Tensor]]:
        """Return the network's input, and what runs it: on a GPU, one recorded graph."""
        shape = (self.batch, _TILE_PX, _TILE_PX, 3)
        pixels = torch.zeros(shape, dtype=torch.uint8, device=self._device)
        if not self._cuda:
            return pixels, lambda: self.network(pixels)
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):  # cuDNN picks its kernels now, as it cannot while recorded
            for _ in range(3):
                self.network(pixels)
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            logits = self.network(pixels)

        def replay() -> Tensor:
            graph.replay()
            return logits

        return pixels, replay
