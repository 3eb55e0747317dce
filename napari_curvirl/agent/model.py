"""A model: the agent's four networks and its settings."""

import copy
from typing import Annotated, Self

import torch
from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, model_validator
from torch import Tensor, nn

from napari_curvirl.agent.attention import Attention
from napari_curvirl.agent.policies import Jump
from napari_curvirl.agent.unet import UNet, UNetShape

Share = Annotated[float, Field(ge=0, lt=1)]


class Settings(BaseModel, frozen=True, extra="forbid"):
    """Lengths are in working pixels. `docs/reference.md` describes each setting."""

    global_unet: UNetShape = UNetShape(fold=4, widths=(24, 32, 48))
    local_unet: UNetShape = UNetShape(fold=2, widths=(32, 48, 64))
    field_diameter: PositiveFloat | None = None
    patch_cells: tuple[PositiveInt, ...] = (3, 5, 7)
    halo: PositiveInt = 8
    gamma: Share = 0.1
    threshold: Share = 0.5
    steps_per_megapixel: PositiveInt = 2000
    faint_threshold: Share = 0.15
    smallest_piece: int = 20

    @model_validator(mode="after")
    def _patches_fit(self) -> Self:
        sides = [cells * self.cell + 2 * self.halo for cells in (1, 2)]
        if any(side % self.local_unet.stride for side in sides):
            raise ValueError("a patch with its halo must fit the local U-Net's stride")
        if not self.patch_cells or not all(cells % 2 for cells in self.patch_cells):
            raise ValueError("patches are centred on a cell, so their sides are odd")
        return self

    @property
    def cell(self) -> int:
        """The side of an attention cell: one position of the global U-Net's deepest level."""
        return self.global_unet.stride


class Model(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.global_unet = UNet(1, settings.global_unet)
        self.local_unet = UNet(2, settings.local_unet)
        self.attention = Attention(settings.global_unet.widths[-1])
        self.jump = Jump(settings.patch_cells)

    @property
    def device(self) -> torch.device:
        return self.jump.kernels.device

    def local_logits(self, plane: Tensor, coarse: Tensor) -> Tensor:
        """The coarse probability brings in the wider context, so a thin halo is enough."""
        logits: Tensor = self.local_unet(torch.cat([plane, coarse], dim=1))[0]
        return logits

    def merge(self, latest: Tensor, local: Tensor) -> Tensor:
        return self.settings.gamma * latest + (1 - self.settings.gamma) * local

    def frozen(self) -> Self:
        """A faster copy that cannot be trained."""
        model = copy.deepcopy(self).eval().requires_grad_(False)
        model.global_unet.fold_normalisation()
        model.local_unet.fold_normalisation()
        return model
