"""Training the global and the local U-Net together, on the same crops."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from napari_curvirl.agent.model import Model
from napari_curvirl.training.augment import Source, crops

BATCH = 8
CROP = 128  # the global U-Net is cheap, and gains from context
PATCH = (..., slice(24, -24), slice(24, -24))  # the part of it that the local U-Net sees


class Supervised:
    name = "U-Nets"
    learning_rate = 7e-3

    def __init__(self, model: Model, sources: list[Source]) -> None:
        self._model, self._sources = model, sources
        weights = [*model.global_unet.parameters(), *model.local_unet.parameters()]
        self.optimiser = torch.optim.AdamW(weights, betas=(0.9, 0.99), weight_decay=0.05)

    def update(self, rng: np.random.Generator) -> dict[str, float]:
        model = self._model.train()
        batch = torch.from_numpy(crops(self._sources, BATCH, CROP, rng)).to(model.device)
        plane, truth, counts, field = batch
        coarse, _ = model.global_unet(plane)
        local = model.local_logits(plane[PATCH], (coarse.detach().sigmoid() * field)[PATCH])
        coarse_loss = _loss(coarse, truth, counts)
        local_loss = _loss(local, truth[PATCH], counts[PATCH])
        self.optimiser.zero_grad()
        (coarse_loss + local_loss).backward()
        self.optimiser.step()
        return {"global loss": coarse_loss.item(), "local loss": local_loss.item()}


def _loss(logits: Tensor, truth: Tensor, counts: Tensor) -> Tensor:
    """Cross-entropy plus Dice, over the pixels that count."""
    entropy = F.binary_cross_entropy_with_logits(logits, truth, counts, reduction="sum")
    found = logits.sigmoid() * counts
    dice = (2 * (found * truth).sum() + 1) / (found.sum() + (truth * counts).sum() + 1)
    return entropy / (counts.sum() + 1) + 1 - dice
