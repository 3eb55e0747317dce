"""The attention module: the image's holistic features, weighed by the latest mask."""

import torch
from torch import Tensor, nn

FEATURES = 16


def cell_means(planes: Tensor, cell: int) -> Tensor:
    """(n, channels, height, width) to (n, rows, cols, channels). Quicker than average pooling."""
    rows = planes.unflatten(2, (-1, cell)).mean(dim=3)
    return rows.unflatten(3, (-1, cell)).mean(dim=4).permute(0, 2, 3, 1)


def summarise(probability: Tensor, cell: int) -> Tensor:
    """What the mask looks like in each cell: (n, 1, height, width) to (n, rows, cols, 3)."""
    doubt = 4 * probability * (1 - probability)
    return cell_means(torch.cat([probability, doubt, doubt * doubt], dim=1), cell).sqrt()


class Attention(nn.Module):
    """Works cell by cell, so a step has to update only the cells of its patch."""

    def __init__(self, holistic: int) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(holistic, FEATURES), nn.Tanh())
        self.weigh = nn.Sequential(nn.Linear(FEATURES + 3, 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, features: Tensor, summary: Tensor, unrefined: Tensor) -> Tensor:
        """A weight from 0 to 1 per cell.

        `unrefined` is the share of a cell that the coarse mask still decides: the part inside the
        field of view, times gamma for each visit. No step can change more than that.
        """
        logit = self.weigh(torch.cat([features, 4 * summary], dim=-1)).squeeze(-1)
        return logit.sigmoid() * unrefined
