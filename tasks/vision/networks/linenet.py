"""The network that checks a traced line from end to end."""

import torch
from torch import Tensor, nn

from .weights_file import STRIP_FIGURES, STRIP_SAMPLES

_WIDTH = 64
_DILATIONS = (1, 2, 4, 8, 16)


class LineNet(nn.Module):
    """Tells which stretches of a line are crack, from the picture straightened along it.

    The crack network judges a pixel by what lies near it. This one sees 250 px of the line at once,
    which is what tells a worn joint, a scrape or a water trail from a crack.
    """

    def __init__(self) -> None:
        super().__init__()
        self.across = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(source, target, 3, (1, 2), 1, bias=False),
                nn.BatchNorm2d(target),
                nn.ReLU(),
            )
            for source, target in ((3, 16), (16, 24), (24, 24))
        )
        self.join = nn.Conv1d(24 * STRIP_SAMPLES // 8 + STRIP_FIGURES, _WIDTH, 2, 2)
        self.along = nn.ModuleList(
            nn.Sequential(
                nn.BatchNorm1d(_WIDTH),
                nn.ReLU(),
                nn.Dropout(0.1),
                nn.Conv1d(_WIDTH, _WIDTH, 3, padding=dilation, dilation=dilation),
            )
            for dilation in _DILATIONS
        )
        self.answer = nn.Sequential(nn.BatchNorm1d(_WIDTH), nn.ReLU(), nn.Conv1d(_WIDTH, 1, 1))

    def forward(self, strips: Tensor) -> Tensor:
        """From N x cuts x bytes, as `straighten` gives them, to a logit for each pair of cuts.

        Cuts that are all zero part one line from the next, and nothing is passed across them.
        """
        on_strip = (strips[..., :1].transpose(-1, -2) > 0).float()
        values = (strips.float().transpose(-1, -2) - 128) / 32 * on_strip
        figures, samples = values[:, :STRIP_FIGURES], values[:, STRIP_FIGURES:]
        x = samples.reshape(strips.shape[0], STRIP_SAMPLES, 3, -1).permute(0, 2, 3, 1)
        for layer in self.across:
            x = layer(x) * on_strip[..., None]
        x = self.join(torch.cat([x.transpose(-1, -2).flatten(1, 2), figures], dim=1))
        for layer in self.along:
            assert isinstance(layer, nn.Sequential)
            x = x + layer[-1](layer[:-1](x) * on_strip[..., ::2])
        return self.answer(x)[:, 0]
