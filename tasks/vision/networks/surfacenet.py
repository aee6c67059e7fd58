"""The network that tells what the ground is made of."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from ....schemas.coverage import MATERIALS
from .base import conv_norm_relu, resized, standardised
from .weights_file import BACKBONE_WIDTH, SURFACE_CELL_PX

BACKBONE = "vit_small_patch14_reg4_dinov2.lvd142m"
_BLOCKS = 10


class Backbone(nn.Module):
    """The first blocks of DINOv2, untouched. It has seen far more kinds of ground than we have."""

    def __init__(self) -> None:
        super().__init__()
        whole = dict((model := timm.create_model(BACKBONE, pretrained=True)).named_children())
        state = model.state_dict()
        self.patches = whole["patch_embed"].get_submodule("proj")
        self.blocks = nn.Sequential(*list(whole["blocks"].children())[:_BLOCKS])
        self.places = nn.Parameter(state["pos_embed"].mT.reshape(1, BACKBONE_WIDTH, 37, 37))
        self.registers = nn.Parameter(torch.cat([state["cls_token"], state["reg_token"]], dim=1))

    def forward(self, pixels: Tensor) -> Tensor:
        """From one picture, 1 x H x W x 3 uint8, to features for each square of 14 px."""
        x = self.patches(standardised(pixels.permute(0, 3, 1, 2).float()))
        x, shape = x + functional.interpolate(self.places, x.shape[-2:], mode="bicubic"), x.shape
        tokens = self.blocks(torch.cat([self.registers, x.flatten(2).transpose(1, 2)], dim=1))
        tokens = functional.layer_norm(tokens[:, self.registers.shape[1] :], (BACKBONE_WIDTH,))
        return tokens.transpose(1, 2).reshape(shape)


class SurfaceHead(nn.Module):
    """Reads each cell's material, and the share of it that glare veils, from those features. The
    cells' own colours place the edges."""

    def __init__(self) -> None:
        super().__init__()
        self.meaning = nn.Sequential(
            nn.BatchNorm2d(BACKBONE_WIDTH),
            nn.Dropout2d(0.1),
            conv_norm_relu(BACKBONE_WIDTH, 128, 1),
            conv_norm_relu(128, 48),
        )
        self.colour = conv_norm_relu(3, 16)
        answers = nn.Conv2d(32, len(MATERIALS) + 1, 1)
        nn.init.constant_(answers.get_parameter("bias")[-1:], -4)  # glare is rare
        self.joined = nn.Sequential(conv_norm_relu(64, 32), answers)

    def forward(self, features: Tensor, cells: Tensor) -> Tensor:
        """Logits of each material, and then of the veil. `cells` start with red, green and blue."""
        colour = self.colour(standardised(cells[:, :3]))
        return self.joined(torch.cat([colour, resized(self.meaning(features), colour)], dim=1))


class SurfaceNet(nn.Module):
    def __init__(self, head: SurfaceHead) -> None:
        super().__init__()
        self.backbone, self.head = Backbone(), head

    def forward(self, pixels: Tensor) -> Tensor:
        """From one picture to each material's probability and the veil, channels last."""
        cells_rgb = functional.avg_pool2d(pixels.permute(0, 3, 1, 2).float(), SURFACE_CELL_PX)
        logits = self.head(self.backbone(pixels), cells_rgb)
        shares = torch.cat([logits[:, :-1].softmax(dim=1), logits[:, -1:].sigmoid()], dim=1)
        return shares.permute(0, 2, 3, 1)
