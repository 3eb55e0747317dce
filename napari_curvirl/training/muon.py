"""The Muon optimiser, for convolution kernels: torch's own takes only matrices.

In equal time on a CPU, the U-Nets learn more with it than with AdamW.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
WEIGHT_DECAY = 0.01
QUINTIC = (3.4445, -4.775, 2.0315)  # repeated, it takes every singular value close to 1


class Muon(torch.optim.Optimizer):
    def __init__(self, kernels: Iterable[Tensor], lr: float) -> None:
        super().__init__(kernels, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for kernel in group["params"]:
            average = self.state[kernel].setdefault("average", torch.zeros_like(kernel))
            average.lerp_(kernel.grad, 1 - MOMENTUM)
            direction = _orthogonalised(kernel.grad.lerp(average, MOMENTUM).flatten(1))
            kernel.mul_(1 - group["lr"] * WEIGHT_DECAY)
            kernel.sub_(direction.view(kernel.shape), alpha=group["lr"])


def _orthogonalised(matrix: Tensor) -> Tensor:
    linear, cubic, quintic = QUINTIC
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(
            gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear
        )
    return matrix
