"""The recurrent policy that picks the next patch, or stops."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from napari_curvirl.agent.attention import FEATURES

POLICIES = ("jump",)
MEMORY = 64
STOP = 0  # the first kind of action; kind 1 + i is a patch of the i-th size
SHARPNESS = 40.0  # turns a patch's mean attention into the logit of its cell

Memory = tuple[Tensor, Tensor]


class Decision(NamedTuple):
    kind_logits: Tensor  # (n, 1 + sizes)
    best_cells: Tensor  # (n, sizes): for each size, the flat index of the likeliest centre
    value: Tensor  # (n,): the critic's estimate of the reward to come
    memory: Memory


class Jump(nn.Module):
    """Any cell of the attention grid and a patch size, or stop.

    Attention alone ranks the cells. The LSTM sees the attended features of the best patch of each
    size, and chooses a size or stops. Nothing it sees depends on the size of the image.
    """

    kernels: Tensor
    offsets: Tensor

    def __init__(self, patch_cells: tuple[int, ...]) -> None:
        super().__init__()
        self.reach = max(patch_cells) // 2
        kernels = [
            F.pad(torch.ones(side, side) / side**2, [self.reach - side // 2] * 4)
            for side in patch_cells
        ]
        self.register_buffer("kernels", torch.stack(kernels)[:, None], persistent=False)
        self.register_buffer("offsets", torch.arange(-self.reach, self.reach + 1), persistent=False)
        self.observe = nn.Linear(len(patch_cells) * (FEATURES + 1), MEMORY)
        self.lstm = nn.LSTMCell(MEMORY, MEMORY)
        self.actor = nn.Linear(2 * MEMORY, 1 + len(patch_cells))
        self.critic = nn.Linear(2 * MEMORY, 1)

    def patch_means(self, attention: Tensor) -> Tensor:
        """The mean attention of every patch: (n, rows, cols) to (n, sizes, rows, cols)."""
        return F.conv2d(attention[:, None], self.kernels, padding=self.reach)

    def forward(
        self, patch_means: Tensor, attention: Tensor, features: Tensor, memory: Memory | None
    ) -> Decision:
        count, height, width = attention.shape
        # The row first: on a large grid that is several times as fast as one search of every cell.
        row = patch_means.detach().amax(dim=3).argmax(dim=2)
        best, col = patch_means.take_along_dim(row[..., None, None], dim=2)[:, :, 0].max(dim=2)
        rows = (row[..., None] + self.offsets).clamp(0, height - 1)
        cols = (col[..., None] + self.offsets).clamp(0, width - 1)
        images = torch.arange(count, device=attention.device)
        patches = images[:, None, None, None], rows[..., None], cols[..., None, :]
        weights = attention[patches] * self.kernels[:, 0]
        attended = (weights[..., None] * features[patches]).sum(dim=(2, 3))
        seen = self.observe(4 * torch.cat([best, attended.flatten(1)], dim=1)).relu()
        recalled, cell_state = self.lstm(seen, memory)
        state = torch.cat([seen, recalled], dim=1)
        cells = row * width + col
        return Decision(self.actor(state), cells, self.critic(state)[:, 0], (recalled, cell_state))
