"""The policy's environment: many episodes at once, without a convolution per step.

Patches are made of whole cells, and the merge is linear. So the U-Nets run once per scene, and
the state of a cell, its error included, depends only on how often it has been visited.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from napari_curvirl.agent.attention import cell_means, summarise
from napari_curvirl.agent.model import Model
from napari_curvirl.training.augment import Source, crops

GRID = 24  # cells along the side of a scene
MAX_VISITS = 3  # further visits change next to nothing
MAX_STEPS = 150
STEP_OVERHEAD = 64**2  # what a step costs besides its convolutions, in pixels
PRICE = 0.04  # of computing one pixel, as a share of the mean gain from refining one
HORIZON = 4 * 96**2  # computed pixels over which a later reward is discounted to 1 / e


class Tables(NamedTuple):
    holistic: Tensor  # (scenes, rows, cols, channels)
    field: Tensor  # (scenes, rows, cols)
    summaries: Tensor  # (scenes, rows, cols, visits, 3)
    errors: Tensor  # (scenes, rows, cols, visits): the L1 error, summed over the cell


@torch.no_grad()
def tabulate(frozen: Model, sources: list[Source], rng: np.random.Generator) -> Tables:
    """The tables of one random scene."""
    cell = frozen.settings.cell
    crop = torch.from_numpy(crops(sources, 1, GRID * cell, rng)).to(frozen.device)
    plane, truth, counts, field = crop
    logits, deepest = frozen.global_unet(plane)
    masks = [logits.sigmoid() * field]
    local = frozen.local_logits(plane, masks[0]).sigmoid() * field
    for _ in range(MAX_VISITS):
        masks.append(frozen.merge(masks[-1], local))
    # For labels of 0 and 1 this is the L1 error. It stays linear where resampling has blurred them.
    wrong = torch.cat([mask * (1 - truth) + (1 - mask) * truth for mask in masks], dim=1)
    return Tables(
        deepest.permute(0, 2, 3, 1),
        cell_means(field, cell)[..., 0],
        torch.stack([summarise(mask, cell) for mask in masks], dim=3),
        cell_means(wrong * counts, cell) * cell**2,
    )


class Simulator:
    def __init__(self, model: Model, scenes: list[Tables], episodes: int) -> None:
        settings, device = model.settings, model.device
        self._tables = Tables(*map(torch.cat, zip(*scenes, strict=True)))
        self._gamma = settings.gamma
        sides = torch.tensor(settings.patch_cells, device=device)
        self._reach = sides // 2
        self._cost = (sides * settings.cell + 2 * settings.halo) ** 2 + STEP_OVERHEAD
        # Rewards are relative to the typical gain, so the same settings serve any dataset.
        gains = self._tables.errors[..., 0] - self._tables.errors[..., -1]
        area = self._tables.field.sum() * settings.cell**2
        self._mean_gain = (gains.clamp(min=0).sum() / area).clamp(min=1e-6)
        self._scene = torch.randint(len(scenes), (episodes,), device=device)
        self._visits = torch.zeros(episodes, GRID, GRID, dtype=torch.long, device=device)
        self._steps = torch.zeros_like(self._scene)
        self._ended = torch.zeros_like(self._scene, dtype=torch.bool)

    def deal_scenes(self) -> Tensor:
        """Give new scenes to the episodes that have ended. Return all their holistic features."""
        fresh = torch.randint_like(self._scene, len(self._tables.field))
        self._scene = fresh.where(self._ended, self._scene)
        self._restart(self._ended)
        self._ended = torch.zeros_like(self._ended)
        return self._tables.holistic[self._scene]

    def observe(self) -> tuple[Tensor, Tensor]:
        """Per cell: the mask's summary, and the share not yet refined."""
        tables, scene = self._tables, self._scene
        level = self._visits.clamp(max=MAX_VISITS)[..., None, None].expand(-1, -1, -1, 1, 3)
        summary = tables.summaries[scene].gather(3, level)[:, :, :, 0]
        return summary, tables.field[scene] * self._gamma**self._visits

    def step(self, stop: Tensor, size: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        """Return the reward and the discount, which is 0 where an episode ends and starts anew."""
        axis = torch.arange(GRID, device=cell.device)
        rows, cols = (
            (axis - centre[:, None]).abs() <= self._reach[size, None]
            for centre in (cell // GRID, cell % GRID)
        )
        before = self._error()
        self._visits += rows[:, :, None] & cols[:, None, :]
        gain = (before - self._error()).sum(dim=(1, 2)) / self._mean_gain
        reward = (gain - PRICE * self._cost[size]) / self._cost.float().mean()
        self._steps += 1
        ended = stop | (self._steps >= MAX_STEPS)
        self._ended |= ended
        self._restart(ended)
        # Time passes by the pixel, not by the step, so the best rate of gain comes first.
        return reward * ~stop, (-self._cost[size] / HORIZON).exp() * ~ended

    def _restart(self, episodes: Tensor) -> None:
        self._visits[episodes] = 0
        self._steps[episodes] = 0

    def _error(self) -> Tensor:
        level = self._visits.clamp(max=MAX_VISITS)[..., None]
        return self._tables.errors[self._scene].gather(3, level)[..., 0]
