"""YOLO11n's architecture, for timing only. Its makers' code is under the AGPL, so none is used.

`python benchmarks/yolo11.py` checks its size against the published one.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode

_BINS = 16  # of each box side's distribution
_PUBLISHED_PARAMETERS, _PUBLISHED_GFLOPS = 2_624_080, 6.5  # 80 classes, 640 x 640


def _conv(source: int, target: int, size: int = 1, stride: int = 1, **options: int) -> nn.Module:
    activation = nn.SiLU(inplace=True) if options.pop("active", True) else nn.Identity()
    conv = nn.Conv2d(source, target, size, stride, size // 2, bias=False, **options)
    return nn.Sequential(conv, nn.BatchNorm2d(target), activation)


class _Added(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def _bottleneck(width: int, inner: int) -> nn.Module:
    return _Added(_conv(width, inner, 3), _conv(inner, width, 3))


class _TwoWays(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        half = width // 2
        self.long = nn.Sequential(_conv(width, half), *(_bottleneck(half, half) for _ in range(2)))
        self.short, self.join = _conv(width, half), _conv(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.join(torch.cat([self.long(x), self.short(x)], 1))


class _Stage(nn.Module):
    def __init__(self, source: int, target: int, half: int, deep: bool = False) -> None:
        super().__init__()
        self.enter, self.leave = _conv(source, 2 * half), _conv(3 * half, target)
        self.unit = _TwoWays(half) if deep else _bottleneck(half, half // 2)

    def forward(self, x: Tensor) -> Tensor:
        x = self.enter(x)
        return self.leave(torch.cat([x, self.unit(x.chunk(2, 1)[1])], 1))


class _Context(nn.Module):
    """Pooling at three sizes, then attention with two heads on half of the channels."""

    def __init__(self) -> None:
        super().__init__()
        self.narrow, self.pooled = _conv(256, 128), nn.Sequential(_conv(512, 256), _conv(256, 256))
        self.split, self.merge = _conv(128, 256, active=False), _conv(128, 128, active=False)
        self.place = _conv(128, 128, 3, groups=128, active=False)
        self.feed = _Added(_conv(128, 256), _conv(256, 128, active=False))
        self.leave = _conv(256, 256)

    def forward(self, x: Tensor) -> Tensor:
        pools = [self.narrow(x)]
        for _ in range(3):
            pools.append(functional.max_pool2d(pools[-1], 5, 1, 2))
        kept, x = self.pooled(torch.cat(pools, 1)).chunk(2, 1)
        query, key, value = self.split(x).reshape(len(x), 2, 128, -1).split([32, 32, 64], 2)
        attended = value @ (query.transpose(2, 3) @ key / 32**0.5).softmax(3).transpose(2, 3)
        x = x + self.merge(attended.reshape(x.shape) + self.place(value.reshape(x.shape)))
        return self.leave(torch.cat([kept, self.feed(x)], 1))


class _Head(nn.Module):
    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        inner = max(64, classes)
        self.box = nn.Sequential(_conv(width, 64, 3), _conv(64, 64, 3), nn.Conv2d(64, 4 * _BINS, 1))
        self.kind = nn.Sequential(
            *(_conv(width, width, 3, groups=width), _conv(width, inner)),
            *(_conv(inner, inner, 3, groups=inner), _conv(inner, inner)),
            nn.Conv2d(inner, classes, 1),
        )

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([self.box(x), self.kind(x)], 1).flatten(2)


class YOLO11n(nn.Module):
    """Stops at the raw outputs: decoding boxes and suppressing overlaps are left out."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        first = (_conv(3, 16, 3, 2), _conv(16, 32, 3, 2), _Stage(32, 64, 16))
        self.fine = nn.Sequential(*first, _conv(64, 64, 3, 2), _Stage(64, 128, 32))
        self.middle = nn.Sequential(_conv(128, 128, 3, 2), _Stage(128, 128, 64, True))
        self.coarse = nn.Sequential(_conv(128, 256, 3, 2), _Stage(256, 256, 128, True), _Context())
        self.up = nn.ModuleList([_Stage(384, 128, 64), _Stage(256, 64, 32)])
        self.shrink = nn.ModuleList([_conv(64, 64, 3, 2), _conv(128, 128, 3, 2)])
        self.down = nn.ModuleList([_Stage(192, 128, 64), _Stage(384, 256, 128, True)])
        self.heads = nn.ModuleList(_Head(width, classes) for width in (64, 128, 256))

    def forward(self, rgb: Tensor) -> Tensor:
        levels = [fine := self.fine(rgb), middle := self.middle(fine), self.coarse(middle)]
        for n, up in zip((1, 0), self.up, strict=True):
            larger = functional.interpolate(levels[n + 1], scale_factor=2.0)
            levels[n] = up(torch.cat([larger, levels[n]], 1))
        for n, shrink, down in zip((1, 2), self.shrink, self.down, strict=True):
            levels[n] = down(torch.cat([shrink(levels[n - 1]), levels[n]], 1))
        return torch.cat([head(x) for head, x in zip(self.heads, levels, strict=True)], 2)


def check_size() -> str:
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        network = YOLO11n(80).eval()
        network(torch.zeros(1, 3, 640, 640))
    parameters = sum(p.numel() for p in network.parameters()) + _BINS  # and the bins' fixed values
    gflops = counter.get_total_flops() / 1e9
    assert parameters == _PUBLISHED_PARAMETERS, parameters
    assert abs(gflops - _PUBLISHED_GFLOPS) < 0.1, gflops
    return f"{parameters:,} parameters, {gflops:.2f} GFLOPs"


if __name__ == "__main__":
    print(check_size())
