"""What every policy does in a run, and what a learned one offers to its trainer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from napari_curvirl.agent.grid import Grid
from napari_curvirl.box import Box

STOP = "stop"
SEED = 0  # of every policy that draws lots, so that a run can be repeated
MEMORY = 64  # the size of a learned policy's LSTM
Memory = tuple[Tensor, ...]  # all zero at the start of an episode


@dataclass(frozen=True)
class Decision:
    action: str
    probabilities: dict[str, float]
    value: float | None  # the critic's estimate of the reward to come, net of its price


class Policy:
    """One run on one image."""

    averages = False  # whether overlapping patches are averaged, instead of merged by gamma

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.attention = torch.zeros_like(grid.field)
        self.whole = Box.whole(grid.field.shape[1:])
        self.last_decision = Decision(STOP, {STOP: 1.0}, None)  # once the patches have run out

    def patches(self) -> Iterator[tuple[Box, Decision]]:
        """The cells to refine. The agent refines them, and calls `attend`, before it asks again."""
        raise NotImplementedError

    def attend(self, cells: Box) -> Box:
        """Follow a change of the grid in these cells. Return those whose attention may differ."""
        at = (slice(None), *cells.slices)
        self.attention[at] = self._weigh(at)
        return cells

    def _weigh(self, at: tuple[slice, ...]) -> Tensor:
        return self.grid.field[at] * (self.grid.visits[at] == 0)


class Sample(NamedTuple):
    """One random action in each of several episodes."""

    stop: Tensor
    corner: Tensor  # (n, 2), in cells
    size: Tensor  # an index into `Actor.sides`
    log_probability: Tensor
    entropy: Tensor
    bonus: Tensor  # the entropy, weighted as the loss wants it
    value: Tensor
    memory: Memory


class Actor(nn.Module):
    """The networks of a learned policy, with its critic."""

    inherits = 0.0  # the share of episodes that start with the memory of the one before
    unit: Tensor  # the reward that the critic counts as 1
    critic: nn.Linear

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("unit", torch.zeros(()))

    def sides(self, cells: int) -> list[int]:
        """The patch sides on a grid of this side."""
        raise NotImplementedError

    def embed(self, holistic: Tensor) -> Tensor:
        """The part of the work that does not depend on the mask."""
        raise NotImplementedError

    def sample(self, features: Tensor, grid: Grid, memory: Memory | None) -> Sample:
        raise NotImplementedError
