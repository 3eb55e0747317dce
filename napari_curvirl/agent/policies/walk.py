"""`walk`: the first paper's attention module, recurrent policy and nine actions."""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical
from torch.nn import functional as F

from napari_curvirl.agent.grid import Grid
from napari_curvirl.agent.policies.policy import (
    MEMORY,
    SEED,
    STOP,
    Actor,
    Decision,
    Memory,
    Policy,
    Sample,
)
from napari_curvirl.box import Box

SHIFTS = {"left": (0, -1), "right": (0, 1), "up": (-1, 0), "down": (1, 0)}  # in cells
SCALES = (1, 0.5, 0.375, 0.25)
ACTIONS = (*SHIFTS, *(f"x{scale:g}" for scale in SCALES), STOP)
REGION = 32  # cells along the side of the paper's image
MAX_STEPS = 500
ATTENTION = 16  # positions along the side of the attention map
ENTROPY = 0.005


class Outlook(NamedTuple):
    logits: Tensor
    value: Tensor
    lstm_state: Memory


class Walk(Actor):
    """Its memory is the LSTM's state, the last action, and the window: row, column and size."""

    def __init__(self, holistic: int) -> None:
        super().__init__()
        positions = ATTENTION**2
        self.weigh = nn.Sequential(nn.Linear(positions, 512), nn.ReLU(), nn.Linear(512, positions))
        self.first = nn.Parameter(torch.randn(positions, holistic, 30))
        self.rest = nn.Sequential(nn.ReLU(), nn.Linear(30, 30), nn.ReLU(), nn.Linear(30, 10))
        self.lstm = nn.LSTMCell(10 + len(ACTIONS), MEMORY)
        self.actor = nn.Linear(MEMORY, len(ACTIONS))
        self.critic = nn.Linear(MEMORY, 1)

    def sides(self, cells: int) -> list[int]:
        return [max(round(cells * scale), 1) for scale in SCALES]

    def embed(self, holistic: Tensor) -> Tensor:
        """Each position's term in the first dense layer, which attention then keeps or drops."""
        features = F.layer_norm(_pooled(holistic), self.first.shape[:2])
        # With so many inputs, an unscaled step of Adam would silence the layer.
        return torch.einsum("npc,pco->npo", features, self.first) / features[0].numel() ** 0.5

    def attend(self, summary: Tensor) -> Tensor:
        """0 or 1 per position. Gradients pass as if it were the sigmoid."""
        soft: Tensor = self.weigh(_pooled(summary[..., :1])[..., 0]).sigmoid()
        return (soft > 0.5) + (soft - soft.detach())

    def forward(self, attention: Tensor, features: Tensor, memory: Memory) -> Outlook:
        seen = self.rest((attention[..., None] * features).sum(dim=1))
        state = self.lstm(torch.cat([seen, memory[2]], dim=1), memory[:2])
        return Outlook(self.actor(state[0]), self.critic(state[0])[:, 0], state)

    def first_memory(self, count: int) -> Memory:
        state, action = (self.first.new_zeros(count, each) for each in (MEMORY, len(ACTIONS)))
        return state, state, action, self.first.new_zeros(count, 3, dtype=torch.long)

    def remember(
        self, outlook: Outlook, action: Tensor, memory: Memory, shape: tuple[int, ...]
    ) -> Memory:
        """The window is resized about its centre, and stays inside a grid of this shape."""
        corner, size = memory[3][:, :2], memory[3][:, 2]
        sides = size.new_tensor(self.sides(max(shape)))
        shifts = size.new_tensor([*SHIFTS.values(), *[(0, 0)] * (len(SCALES) + 1)])
        resized = action - len(SHIFTS)
        new_size = resized.where((resized >= 0) & (resized < len(SCALES)), size)
        corner = corner + shifts[action] + (sides[size] - sides[new_size])[:, None] // 2
        corner = corner.minimum(size.new_tensor(shape) - sides[new_size, None]).clamp(min=0)
        window = torch.cat([corner, new_size[:, None]], dim=1)
        return *outlook.lstm_state, F.one_hot(action, len(ACTIONS)).float(), window

    def sample(self, features: Tensor, grid: Grid, memory: Memory | None) -> Sample:
        memory = memory or self.first_memory(len(features))
        outlook = self(self.attend(grid.summary), features, memory)
        actions = Categorical(logits=outlook.logits, validate_args=False)
        action, entropy = actions.sample(), actions.entropy()
        memory = self.remember(outlook, action, memory, grid.field.shape[1:])
        return Sample(
            stop=action == ACTIONS.index(STOP),
            corner=memory[3][:, :2],
            size=memory[3][:, 2],
            log_probability=actions.log_prob(action),
            entropy=entropy,
            bonus=ENTROPY * entropy,
            value=outlook.value,
            memory=memory,
        )


class Walking(Policy):
    """Samples its actions. A larger image is walked region by region."""

    def __init__(self, grid: Grid, walk: Walk) -> None:
        super().__init__(grid)
        self._walk = walk
        spans = [
            pairwise(np.linspace(0, side, max(round(side / REGION), 1) + 1).astype(int).tolist())
            for side in self.whole[2:]
        ]
        self._regions = [
            Box.between(top, left, bottom, right)
            for (top, bottom), (left, right) in product(*spans)
        ]
        self._region = self.whole

    def patches(self) -> Iterator[tuple[Box, Decision]]:
        walk, rng = self._walk, np.random.default_rng(SEED)
        for region in self._regions:
            self._region, at = region, (slice(None), *region.slices)
            if not self.grid.field[at].any():
                continue
            features, memory = walk.embed(self.grid.holistic[at]), walk.first_memory(1)
            for _ in range(MAX_STEPS):
                outlook = walk(walk.attend(self.grid.summary[at]), features, memory)
                chances = outlook.logits[0].softmax(dim=0).tolist()
                action = int(rng.choice(len(ACTIONS), p=np.divide(chances, sum(chances))))
                probabilities = dict(zip(ACTIONS, chances, strict=True))
                value = float(outlook.value * walk.unit)
                decision = Decision(ACTIONS[action], probabilities, value)
                if decision.action == STOP:
                    self.last_decision = decision
                    break
                memory = walk.remember(outlook, memory[3].new_tensor([action]), memory, region[2:])
                row, col, size = memory[3][0].tolist()
                side = walk.sides(max(region[2:]))[size]
                yield Box(row, col, side, side).clipped(region[2:]).moved(*region[:2]), decision

    def attend(self, cells: Box) -> Box:
        for region in self._regions if self._region is self.whole else [self._region]:
            super().attend(region)
        return self._region

    def _weigh(self, at: tuple[slice, ...]) -> Tensor:
        summary = self.grid.summary[at]
        attention = self._walk.attend(summary).view(1, 1, ATTENTION, ATTENTION)
        return F.interpolate(attention, summary.shape[1:3])[0]


def _pooled(cells: Tensor) -> Tensor:
    """(n, rows, cols, channels) to (n, positions, channels). On the paper's grid, 2 x 2 means."""
    planes = F.interpolate(cells.permute(0, 3, 1, 2), ATTENTION, mode="bilinear")
    return planes.flatten(2).transpose(1, 2)
