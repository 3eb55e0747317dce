"""The U-Net that serves as both the global and the local segmenter."""

from dataclasses import dataclass
from itertools import pairwise
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import fuse_conv_bn_eval


@dataclass(frozen=True)
class UNetShape:
    """`fold` x `fold` pixels become channels first, which buys speed without losing detail."""

    fold: int
    widths: tuple[int, ...]

    @property
    def stride(self) -> int:
        """Pixels per position of the deepest level. Input sides are multiples of it."""
        return self.fold << (len(self.widths) - 1)


class Conv(nn.Sequential):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(
            nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True),
        )


class UNet(nn.Module):
    def __init__(self, inputs: int, shape: UNetShape) -> None:
        super().__init__()
        self.fold = shape.fold
        widths = shape.widths
        self.down = nn.ModuleList(
            nn.Sequential(Conv(before, width), Conv(width, width))
            for before, width in pairwise((inputs * shape.fold**2, *widths))
        )
        upward = list(pairwise(reversed(widths)))
        self.narrow = nn.ModuleList(nn.Conv2d(deep, width, 1) for deep, width in upward)
        self.up = nn.ModuleList(Conv(width, width) for _, width in upward)
        self.head = nn.Conv2d(widths[0], shape.fold**2, 1)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits, and the features of the deepest level."""
        x = _laid_out(F.pixel_unshuffle(planes, self.fold))
        skips: list[Tensor] = []
        for level in self.down:
            x = level(F.max_pool2d(x, 2) if skips else x)
            skips.append(x)
        deepest = skips.pop()
        for narrow, up in zip(self.narrow, self.up, strict=True):
            x = up(F.interpolate(narrow(x), scale_factor=2.0) + skips.pop())
        return F.pixel_shuffle(self.head(x), self.fold), deepest

    def fold_normalisation(self) -> None:
        """Merge batch normalisation into the convolutions, for inference only."""
        for block in list(self.modules()):
            if isinstance(block, Conv):
                block[0] = fuse_conv_bn_eval(
                    cast(nn.Conv2d, block[0]), cast(nn.BatchNorm2d, block[1])
                )
                del block[1]
        for kernel in self.parameters():
            if kernel.ndim == 4:
                kernel.data = _laid_out(kernel.data)


def _laid_out(tensor: Tensor) -> Tensor:
    """Channels last convolves twice as fast, but on MPS torch gets its gradients wrong."""
    return tensor if tensor.is_mps else tensor.contiguous(memory_format=torch.channels_last)
