"""`sweep`, from the second paper, and two baselines that show what learning is worth."""

from collections.abc import Iterator

import numpy as np
from torch import Tensor

from napari_curvirl.agent.grid import Grid
from napari_curvirl.agent.policies.patches import Patches, Ranking, best_patches
from napari_curvirl.agent.policies.policy import SEED, Decision, Policy
from napari_curvirl.agent.settings import CELL
from napari_curvirl.box import Box, whole_tiles

TILE = 8  # cells
LEAST_DOUBT = 0.01


class Sweeping(Policy):
    averages = True

    def patches(self) -> Iterator[tuple[Box, Decision]]:
        name = f"{TILE * CELL} px"
        for cells in whole_tiles(self.whole[2:], TILE, TILE // 2):
            if self.grid.field[0][cells.slices].any():
                yield cells, Decision(name, {name: 1.0}, None)


class Doubting(Ranking):
    """Takes patches of random sizes where unvisited cells hold the most doubt."""

    def patches(self) -> Iterator[tuple[Box, Decision]]:
        for size, decision in _random_sizes(self.shapes):
            best, rows, cols = (each[0].tolist() for each in best_patches(self.means))
            if max(best) < LEAST_DOUBT:
                return
            yield self.shapes.around(rows[size], cols[size], size, self.whole), decision

    def _weigh(self, at: tuple[slice, ...]) -> Tensor:
        return self.grid.summary[at][..., 1] * (self.grid.visits[at] == 0)


class Guessing(Policy):
    """Takes patches of random sizes around unvisited cells of the field."""

    def __init__(self, grid: Grid, shapes: Patches) -> None:
        super().__init__(grid)
        self._shapes = shapes

    def patches(self) -> Iterator[tuple[Box, Decision]]:
        rng, sizes = np.random.default_rng(SEED), _random_sizes(self._shapes)
        unvisited = self.grid.field[0].cpu().numpy() > 0
        for row, col in rng.permutation(np.argwhere(unvisited)).tolist():
            if unvisited[row, col]:
                size, decision = next(sizes)
                cells = self._shapes.around(row, col, size, self.whole)
                unvisited[cells.slices] = False
                yield cells, decision


def _random_sizes(shapes: Patches) -> Iterator[tuple[int, Decision]]:
    rng, names = np.random.default_rng(SEED), shapes.names
    while True:
        size = int(rng.integers(len(names)))
        yield size, Decision(names[size], dict.fromkeys(names, 1 / len(names)), None)
