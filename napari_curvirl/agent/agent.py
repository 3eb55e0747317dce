"""One run of the agent on one image, at the working scale."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

import numpy as np
import torch
from torch import Tensor

from napari_curvirl.agent.attention import FEATURES, cell_means, summarise
from napari_curvirl.agent.cleanup import Pixels, clean_up
from napari_curvirl.agent.model import Model
from napari_curvirl.agent.policies import STOP, Memory
from napari_curvirl.agent.scene import Scene
from napari_curvirl.box import Box

TILE = 1024
TILE_HALO = 96  # wider than the global U-Net's reach, so tiles leave no seams


@dataclass(frozen=True)
class Move:
    """One change of the probability. It shares no memory with the agent."""

    box: Box
    where: tuple[slice, slice] | Pixels
    probability: np.ndarray
    is_cleanup: bool
    cells: Box
    attention: np.ndarray  # of those cells, after the move


class Agent:
    """Never sees the user's edits, so its moves can be computed ahead and replayed."""

    @torch.inference_mode()
    def __init__(self, model: Model, scene: Scene) -> None:
        self._model = model
        self._cell = cell = model.settings.cell
        self._shape = height, width = scene.plane.shape
        self._grid = (ceil(height / cell), ceil(width / cell))
        self._plane, self._field = self._canvas(scene.plane), self._canvas(scene.field)
        self._coarse = torch.zeros_like(self._plane, dtype=torch.float16)
        self._features = self._plane.new_zeros(1, *self._grid, FEATURES)
        self._unrefined = self._plane.new_zeros(1, *self._grid)
        self._attention = torch.zeros_like(self._unrefined)
        for cells in Box.whole(self._grid).tiles(TILE // cell):
            self._segment_coarsely(cells)
        self._probability = self._coarse.clone()
        self._patch_means = model.jump.patch_means(self._attention)
        self._memory: Memory | None = None

    def probability(self) -> np.ndarray:
        """A float16 copy of the latest probability."""
        return _to_array(self._crop(self._probability, Box.whole(self._shape))[0, 0])

    def attention(self) -> np.ndarray:
        return _to_array(self._attention[0])

    def moves(self) -> Iterator[Move]:
        """Every patch until the policy stops, and then the clean-up."""
        settings = self._model.settings
        for _ in range(ceil(settings.steps_per_megapixel * self._plane.numel() / 1e6)):
            cells = self._choose()
            if cells is None:
                break
            self._refine(cells)
            attention = _to_array(self._attention[0][cells.slices])
            box = cells.times(self._cell).clipped(self._shape)
            probability = _to_array(self._crop(self._probability, box)[0, 0])
            yield Move(box, box.slices, probability, False, cells, attention)
        (rows, cols), probability = clean_up(self.probability(), settings)
        if rows.size:
            box = Box.between(*map(int, (rows.min(), cols.min(), rows.max() + 1, cols.max() + 1)))
            yield Move(box, (rows, cols), probability, True, Box(0, 0, 0, 0), np.empty((0, 0)))

    def _segment_coarsely(self, cells: Box) -> None:
        context = cells.grown(TILE_HALO // self._cell).clipped(self._grid)
        box, inner = cells.times(self._cell), cells.relative_to(context)
        logits, deepest = self._model.global_unet(
            self._crop(self._plane, context.times(self._cell))
        )
        field = self._crop(self._field, box).float()
        coarse = logits[(..., *inner.times(self._cell).slices)].sigmoid() * field
        self._crop(self._coarse, box).copy_(coarse)
        holistic = deepest[(..., *inner.slices)].permute(0, 2, 3, 1)
        self._features[0][cells.slices] = self._model.attention.embed(holistic)[0]
        self._unrefined[0][cells.slices] = cell_means(field, self._cell)[0, ..., 0]
        self._attend(cells, coarse)

    @torch.inference_mode()
    def _choose(self) -> Box | None:
        """The cells of the policy's likeliest patch, or None to stop."""
        decision = self._model.jump(
            self._patch_means, self._attention, self._features, self._memory
        )
        self._memory = decision.memory
        kinds = decision.kind_logits[0].softmax(dim=0).tolist()
        if kinds[STOP] > 0.5:
            return None
        size = int(np.argmax(kinds[STOP + 1 :]))
        row, col = divmod(int(decision.best_cells[0, size]), self._grid[1])
        if self._patch_means[0, size, row, col] < 1e-3:  # nothing is left that a step could change
            return None
        side = self._model.settings.patch_cells[size]
        return Box(row, col, 1, 1).grown(side // 2).clipped(self._grid)

    @torch.inference_mode()
    def _refine(self, cells: Box) -> None:
        model, box = self._model, cells.times(self._cell)
        context = box.grown(model.settings.halo)
        logits = model.local_logits(
            self._crop(self._plane, context), self._crop(self._coarse, context).float()
        )
        local = logits[(..., *box.relative_to(context).slices)].sigmoid()
        latest = self._crop(self._probability, box)
        merged = model.merge(latest.float(), local * self._crop(self._field, box))
        latest.copy_(merged)
        self._unrefined[0][cells.slices] *= model.settings.gamma
        self._attend(cells, merged)
        touching = cells.grown(model.jump.reach).clipped(self._grid)
        around = touching.grown(model.jump.reach).clipped(self._grid)
        means = model.jump.patch_means(self._attention[(..., *around.slices)])
        self._patch_means[(..., *touching.slices)] = means[
            (..., *touching.relative_to(around).slices)
        ]

    def _attend(self, cells: Box, probability: Tensor) -> None:
        at = (slice(None), *cells.slices)
        summary = summarise(probability, self._cell)
        self._attention[at] = self._model.attention(
            self._features[at], summary, self._unrefined[at]
        )

    def _canvas(self, pixels: np.ndarray) -> Tensor:
        """On the device, padded to whole cells and with room for a patch's halo all round."""
        halo = self._model.settings.halo
        below, right = (-side % self._cell + halo for side in self._shape)
        padded = np.pad(pixels, ((halo, below), (halo, right)))
        return torch.from_numpy(padded).to(self._model.device)[None, None]

    def _crop(self, canvas: Tensor, box: Box) -> Tensor:
        halo = self._model.settings.halo
        return canvas[(..., *box.moved(halo, halo).slices)]


def _to_array(tensor: Tensor) -> np.ndarray:
    return tensor.to("cpu", copy=True).numpy()
