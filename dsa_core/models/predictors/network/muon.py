"""The Muon optimiser (Jordan et al., 2024), in single precision.

PyTorch's own works in bfloat16, which a CPU without it emulates some twenty times as slowly.
"""

from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
# Five rounds of this polynomial take every singular value near to 1.
_POLYNOMIAL, _ROUNDS = (3.4445, -4.775, 2.0315), 5


class Muon(torch.optim.Optimizer):
    """Moves each matrix along its orthogonalised momentum, by about as much as AdamW would."""

    def __init__(self, matrices: list[nn.Parameter], rate: float, decay: float) -> None:
        super().__init__(matrices, {"lr": rate, "weight_decay": decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for matrix in group["params"]:
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
            direction = _orthogonalised(matrix.grad.lerp(momentum, _MOMENTUM))
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.sub_(direction, alpha=group["lr"] * 0.2 * max(matrix.shape) ** 0.5)


def _orthogonalised(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    (a, b, c), matrix = _POLYNOMIAL, matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(_ROUNDS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
