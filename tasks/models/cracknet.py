"""The shipped segmentation network."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from .base import Segmenter, crack_head
from .weights_file import CELL_PX


class _Conv(nn.Sequential):
    def __init__(self, source: int, target: int, size: int = 3, stride: int = 1) -> None:
        conv = nn.Conv2d(source, target, size, stride, (size - stride + 1) // 2, bias=False)
        super().__init__(conv, nn.BatchNorm2d(target), nn.ReLU(inplace=True))


class _Residual(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(_Conv(width, width), _Conv(width, width))

    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


class CrackNet(Segmenter):
    """A U-Net that never works at full resolution.

    The stem packs each 4 x 4 cell of pixels into channels, and the head gives one crack logit
    for each pixel of the cell, so a line one pixel wide survives at a sixteenth of the cost.
    The two coarse levels see far enough along a line to tell a straight joint from a crack.
    """

    def __init__(self) -> None:
        super().__init__()
        a, b, c, d = 32, 48, 64, 96
        self.down = nn.ModuleList(
            [
                nn.Sequential(_Conv(3, a, CELL_PX, CELL_PX), _Conv(a, a)),
                nn.Sequential(_Conv(a, b, stride=2), _Conv(b, b)),
                nn.Sequential(_Conv(b, c, stride=2), _Residual(c)),
                nn.Sequential(_Conv(c, d, stride=2), _Residual(d)),
            ]
        )
        self.narrow = nn.ModuleList([_Conv(d, c, 1), _Conv(c, b, 1), _Conv(b, a, 1)])
        self.up = nn.ModuleList([_Conv(c, c), _Conv(b, b), _Conv(a, 16)])
        self.crack = crack_head(16, CELL_PX**2)
        self.joint = nn.Conv2d(b, 1, 1)  # a second task in training; nothing reads it afterwards

    def cell_logits(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        """From N x 3 x H x W values of 0 to 255: crack cells, and joints at an eighth the size."""
        x, skips = (rgb - 128) / 64, []
        for level in self.down:
            x = level(x)
            skips.append(x)
        decoded = []
        for narrow, up, skip in zip(self.narrow, self.up, skips[-2::-1], strict=True):
            x = up(skip + functional.interpolate(narrow(x), scale_factor=2.0))
            decoded.append(x)
        return self.crack(x), self.joint(decoded[1])

    def logits(self, rgb: Tensor) -> Tensor:
        return functional.pixel_shuffle(self.cell_logits(rgb)[0], CELL_PX)[:, 0]

    def forward(self, pixels: Tensor) -> Tensor:
        """From N x H x W x 3 uint8 to N x H/4 x W/4 x 16 crack logits."""
        rgb = pixels.permute(0, 3, 1, 2).to(self.crack.weight.dtype)
        return self.cell_logits(rgb)[0].permute(0, 2, 3, 1)

    @torch.no_grad()
    def frozen(self) -> "CrackNet":
        """This network with its batch norms folded away, for inference."""
        for block in list(self.eval().modules()):
            if isinstance(block, _Conv):
                conv, norm = block[0], block[1]
                if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    block[0], block[1] = fuse_conv_bn_eval(conv, norm), nn.Identity()
        return self
