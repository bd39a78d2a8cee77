"""Full-batch training of many nets in step, each stopped early on rows of its own."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from spectredge.arrays import Array
from spectredge_trainer.models.nonextensive.nets import Nets


class Rule(Protocol):
    def update(self, weights: Array, gradient: Array, errors: Array, epoch: int) -> None:
        """Move [nets, weights] in place, given each net's training error and its gradient."""

    def keep(self, nets: Array) -> None:
        """Forget the nets that the mask leaves out."""


@dataclass(frozen=True)
class Trained:
    """Each net at the epoch of its lowest validation error."""

    weights: Array
    errors: Array
    epochs: Array


def train(
    nets: Nets, weights: Array, units: Array, held_out: Array, rule: Rule, max_epochs: int, patience: int
) -> Trained:
    """A net leaves the batch after `patience` epochs without a lower error on its `held_out` [nets, rows]."""
    best = Trained(weights.copy(), np.full(len(weights), np.inf), np.zeros(len(weights), int))
    fitting, checking = (
        (rows / rows.sum(axis=1, keepdims=True)).astype(weights.dtype) for rows in (~held_out, held_out)
    )
    running, weights = np.arange(len(weights)), weights.copy()
    for epoch in range(max_epochs + 1):
        errors, gradient = nets.evaluate(weights, units, fitting)
        validation = np.einsum("nr,nr->n", errors, checking)
        better = validation < best.errors[running]
        improved = running[better]
        best.weights[improved], best.errors[improved] = weights[better], validation[better]
        best.epochs[improved] = epoch
        rule.update(weights, gradient, np.einsum("nr,nr->n", errors, fitting), epoch + 1)

        going = epoch - best.epochs[running] < patience
        if not going.any():
            break
        if not going.all():
            running, weights, units = running[going], weights[going], units[going]
            fitting, checking = fitting[going], checking[going]
            rule.keep(going)
    return best
