"""The network that maps materials at a glance, which often spares the surface network."""

import torch
from torch import Tensor, nn

from ....schemas.coverage import MATERIALS
from .base import conv_norm_relu, resized
from .cracknet import ConvBlock, Residual
from .weights_file import BACKBONE_WIDTH


class GlanceNet(nn.Module):
    """Answers as the surface network does, from the backbone's features of a much smaller copy.

    Those say what the ground is. Each cell's own colour and grain place edges and small things.
    """

    def __init__(self) -> None:
        super().__init__()
        self.meaning = nn.Sequential(
            nn.BatchNorm2d(BACKBONE_WIDTH),
            nn.Dropout2d(0.15),
            conv_norm_relu(BACKBONE_WIDTH, 96, 1),
            conv_norm_relu(96, 48, 1),
        )
        self.cells = nn.Sequential(ConvBlock(5, 24), ConvBlock(24, 24))
        self.halved = ConvBlock(24, 48, stride=2)
        self.joined = nn.Sequential(ConvBlock(96, 48, 1), Residual(48), ConvBlock(48, 24, 1))
        answers = nn.Conv2d(24, len(MATERIALS) + 1, 1)
        nn.init.constant_(answers.get_parameter("bias")[-1:], -4)  # glare is rare
        self.answers = nn.Sequential(ConvBlock(24, 24), answers)

    def forward(self, features: Tensor, cells: Tensor) -> Tensor:
        """Give the logits of each material, and then of the veil. `cells` are `cell_statistics`."""
        logs = torch.log(cells + cells.new_tensor([8, 8, 8, 0.5, 0.2])[:, None, None])
        green = logs[:, 1:2]
        planes = [2 * (green - 4.6), 6 * (logs[:, :3:2] - green), logs[:, 3:] - green + 3]
        fine = self.cells(torch.cat(planes, dim=1))
        coarse = self.halved(fine)
        coarse = self.joined(torch.cat([coarse, resized(self.meaning(features), coarse)], dim=1))
        return self.answers(fine + resized(coarse, fine))
