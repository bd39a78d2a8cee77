"""The parts of an RBS model: binned counts, a network that reads the layers, and one that checks them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge_export.compiler.tensor import Tensor
from spectredge_trainer.models.base import Regressor
from spectredge_trainer.simulators.rbs import network
from spectredge_trainer.stages.base import Stage

# Added under the root, as a share of the mean bin, so that stray counts in an empty region weigh little.
_PEDESTAL = 0.05


class BinnedRoots(Stage):
    """The roots of sums of `width` channels from `start` to `stop`, relative to the mean sum.

    That is each spectrum's own mean if `normalise`, so that the fluence does not matter, and else the
    training set's.
    """

    def __init__(
        self, start: int = 0, stop: int | None = None, width: int = 1, normalise: bool = True
    ) -> None:
        self.start = start
        self.stop = stop
        self.width = width
        self.normalise = normalise

    def edges(self, channels: int) -> Array:
        """Each bin's first channel, and the one after the last bin."""
        return np.arange(self.start, min(self.stop or channels, channels) + 1, self.width)

    def roots(self, sums: Array) -> Array:
        sums = np.maximum(sums, 0)
        with np.errstate(invalid="ignore"):
            roots: Array = np.sqrt(
                sums / (sums.mean(1, keepdims=True) if self.normalise else self.level_) + _PEDESTAL
            )
        return roots

    def _summing(self, channels: int) -> Any:
        edges = self.edges(channels)
        rows = np.arange(edges[0], edges[-1])
        return sparse.csr_matrix(
            (np.ones(len(rows)), (rows, (rows - self.start) // self.width)), (channels, len(edges) - 1)
        )

    def _learn(self, spectra: Array) -> None:
        if len(self.edges(spectra.shape[1])) < 2:
            raise InputError(f"no bin fits from channel {self.start} of {spectra.shape[1]}")
        self.level_ = float(np.abs(spectra @ self._summing(spectra.shape[1])).mean())

    def _apply(self, spectra: Array) -> Array:
        return self.roots(np.ascontiguousarray(spectra @ self._summing(spectra.shape[1])))

    def lower(self, x: Tensor) -> Tensor:
        sums: Tensor = (x @ self._summing(x.width)).apply("Relu")
        return (sums / (sums.reduce("Mean") if self.normalise else self.level_) + _PEDESTAL).apply("Sqrt")


class LayerNetwork(Regressor):
    """Three hidden layers from a spectrum to thicknesses and fractions.

    A target with an entry above 0 in `floors` is learnt as log(y + floor), so that its relative error counts.
    """

    def __init__(
        self, floors: Sequence[float] | None = None, epochs: int = 20, random_state: int = 0
    ) -> None:
        self.floors = floors
        self.epochs = epochs
        self.random_state = random_state

    def _learn(self, X: Array, Y: Array, samples: Array) -> None:
        self.floors_ = np.zeros(Y.shape[1]) if self.floors is None else np.array(self.floors, float)
        logged, Y = self.floors_ > 0, Y.copy()
        Y[:, logged] = np.log((Y + self.floors_)[:, logged])
        self.layers_ = network.train(X, Y, (96, 96, 96), self.epochs, self.random_state, "Training")

    def _scores(self, X: Array) -> Array:
        logged, values = self.floors_ > 0, network.forward(self.layers_, X)
        values[:, logged] = np.exp(values[:, logged])
        scores: Array = values - self.floors_
        return scores

    def _lower_scores(self, x: Tensor) -> Tensor:
        logged, values = self.floors_ > 0, network.lower(self.layers_, x)
        if logged.all():
            return values.apply("Exp") - self.floors_
        if logged.any():
            values = values.kept()
            values = values.apply("Exp") * logged + values * ~logged
        return values - self.floors_


class Misfit(Stage):
    """What is left of a spectrum after an autoencoder has rebuilt it from `factors` numbers.

    Edges that move with the thickness span so many principal components that a foreign element hides among
    them. The autoencoder follows the edges, so it leaves the element standing, as a failed fit would.
    """

    def __init__(self, factors: int = 12, epochs: int = 20, random_state: int = 0) -> None:
        self.factors = factors
        self.epochs = epochs
        self.random_state = random_state

    def _learn(self, spectra: Array) -> None:
        widths = (96, self.factors, 96, 128)
        self.layers_ = network.train(
            spectra, None, widths, self.epochs, self.random_state, "Learning to check"
        )

    def _apply(self, spectra: Array) -> Array:
        left: Array = spectra - network.forward(self.layers_, spectra)
        return left

    def lower(self, x: Tensor) -> Tensor:
        return (x - network.lower(self.layers_, x)).kept()
