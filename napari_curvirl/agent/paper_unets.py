"""The papers' U-Nets: one stride-2 convolution per level on the way down, and no styles."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from napari_curvirl.agent.settings import UNetShape
from napari_curvirl.agent.unet import UNet, laid_out


class DeconvolvingUNet(UNet):
    """The first paper's."""

    def __init__(self, inputs: int, shape: UNetShape) -> None:
        super().__init__(shape)
        widths = shape.widths
        self.down = nn.ModuleList(
            _normalised(nn.Conv2d(before, width, 4, 2, 1))
            for before, width in pairwise((inputs, *widths))
        )
        self.up, channels = nn.ModuleList(), widths[-1]
        for width in widths[-2::-1]:
            self.up.append(_normalised(nn.ConvTranspose2d(channels, width, 4, 2, 1)))
            channels = 2 * width
        self.head = nn.ConvTranspose2d(channels, 1, 4, 2, 1)

    def _levels(self, planes: Tensor, style: Tensor) -> tuple[Tensor, Tensor]:
        *skips, deepest = _descend(self.down, planes)
        x = deepest
        for up in self.up:
            x = torch.cat([up(x), skips.pop()], dim=1)
        return self.head(x), deepest


class UpsamplingUNet(UNet):
    """The second paper's."""

    def __init__(self, inputs: int, shape: UNetShape) -> None:
        super().__init__(shape)
        levels = list(pairwise((inputs, *shape.widths)))
        self.down = nn.ModuleList(_plain(before, width, stride=2) for before, width in levels)
        self.up, channels = nn.ModuleList(), shape.widths[-1]
        for skip, deep in reversed(levels):
            self.up.append(_plain(channels + skip, channels := max(skip, deep // 2), stride=1))
        self.head = nn.Conv2d(channels, 1, 1)

    def _levels(self, planes: Tensor, style: Tensor) -> tuple[Tensor, Tensor]:
        *skips, deepest = _descend(self.down, planes)
        x = deepest
        for up in self.up:
            x = up(laid_out(torch.cat([F.interpolate(x, scale_factor=2.0), skips.pop()], dim=1)))
        return self.head(x), deepest


def _descend(levels: nn.ModuleList, planes: Tensor) -> list[Tensor]:
    """The planes, and each level's features."""
    features = [planes]
    for level in levels:
        features.append(laid_out(level(features[-1])))
    return features


def _normalised(convolution: nn.Conv2d | nn.ConvTranspose2d) -> nn.Sequential:
    """Patch by patch: a batch's statistics would not hold from one patch size to the next."""
    norm = nn.GroupNorm(4, convolution.out_channels)
    return nn.Sequential(convolution, norm, nn.ReLU(inplace=True))


def _plain(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=1)
    nn.init.kaiming_normal_(convolution.weight)  # without normalisation, the default fades away
    return nn.Sequential(convolution, nn.ReLU(inplace=True))
