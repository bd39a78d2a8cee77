"""Back-propagation for all the members of a committee at once."""

from collections.abc import Callable
from dataclasses import dataclass
from math import cos, pi

import torch
from torch import Tensor
from tqdm import trange

from spectredge_trainer.models.attention.networks import Network

# [population, rows] losses from scores [population, rows, outputs] and targets [rows, outputs].
Loss = Callable[[Tensor, Tensor], Tensor]

_CHECKS = 50
_WARM_UP = 0.05
_STEEPEST = 1.0
_MOMENTUM, _MEMORY = 0.9, 0.99


@dataclass(frozen=True, eq=False)
class Problem:
    """`baseline` [members, rows, outputs] is added to the net's scores, so that it learns what remains."""

    network: Network
    loss: Loss
    x: Tensor
    y: Tensor
    baseline: Tensor

    def losses(self, genes: Tensor, rows: Tensor | slice) -> Tensor:
        return self.loss(self.network(genes, self.x[rows]) + self.baseline[:, rows], self.y[rows])

    def scorer(self, member: int, rows: Tensor) -> Callable[[Tensor], Tensor]:
        """The mean loss of each of a population of candidates for one member."""
        x, y, baseline = self.x[rows], self.y[rows], self.baseline[member, rows]
        return lambda genes: self.loss(self.network(genes, x) + baseline, y).mean(dim=1)


def descend(
    problem: Problem,
    genes: Tensor,
    left_out: Tensor,
    *,
    steps: int,
    batch_size: int,
    learning_rate: float,
    weight_decay: float,
    rng: torch.Generator,
) -> tuple[Tensor, list[float]]:
    """AdamW with a cosine schedule. Returns the genes, and the training loss at each check.

    `left_out` [members, rows] marks the rows that each member never trains on. If there are any, the genes
    are those of the check at which the members' loss on them was least.
    """
    genes = genes.clone().requires_grad_()
    mean, square = torch.zeros_like(genes), torch.zeros_like(genes)
    best, least, curve, recent = genes.detach(), torch.inf, [], []
    batches: list[Tensor] = []
    for step in trange(1, steps + 1, desc="Training", leave=False, disable=None, delay=5):
        batches = batches or _batches(len(problem.x), batch_size, rng)
        rows = batches.pop()
        loss = (problem.losses(genes, rows) * ~left_out[:, rows]).mean()
        (gradient,) = torch.autograd.grad(loss, genes)
        recent.append(loss.item())
        rate = learning_rate * min(step / steps / _WARM_UP, 1) * (1 + cos(pi * (step - 1) / steps)) / 2
        with torch.no_grad():
            # Written out because importing torch.optim takes longer than fitting a small table.
            gradient *= (_STEEPEST / gradient.norm()).clamp(max=1)
            mean.lerp_(gradient, 1 - _MOMENTUM)
            square.mul_(_MEMORY).addcmul_(gradient, gradient, value=1 - _MEMORY)
            unbiased = (1 - _MEMORY**step) ** 0.5 / (1 - _MOMENTUM**step)
            genes.mul_(1 - rate * weight_decay).addcdiv_(
                mean, square.sqrt().add_(1e-9), value=-rate * unbiased
            )
            if step * _CHECKS // steps == (step - 1) * _CHECKS // steps:
                continue
            curve.append(sum(recent) / len(recent))
            recent.clear()
            if (
                left_out.any()
                and (error := problem.losses(genes, slice(None))[left_out].mean().item()) < least
            ):
                best, least = genes.detach().clone(), error
    return best, curve


def _batches(rows: int, size: int, rng: torch.Generator) -> list[Tensor]:
    return list(torch.randperm(rows, generator=rng).tensor_split(-(-rows // size)))
