"""The extreme learning machine: Gaussian units exp(−b ‖x − a‖²), a linear term and a constant.

The units are drawn at random and only the output weights are fitted.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge_export.compiler.tensor import Tensor, gaussians
from spectredge_export.principal import principal_axes
from spectredge_trainer.models.base import Classifier, Method, Regressor
from spectredge_trainer.models.ridge import RidgeFit, tuned_ridge

_BLOCK_ROWS = 2048
_LINEAR_COMPONENTS = 100
_GAUSSIAN_COMPONENTS = 30
_WHITENINGS = (0.25, 0.5)  # each component is divided by this power of its deviation
# b for inputs of unit total variance, and the linear term's prior variance over the units' own slope's.
_SHAPES = ((0.01, 30.0), (0.03, 1.0), (0.3, 1.0))
_PLAIN_RIDGE = 1e-6  # bounds the weights, which float32 needs
_WORST_MEMBER = 1.3  # times the best member's mean squared error


class _ELM(Method):
    def __init__(
        self, units: int | None = None, ridge: float | None = None, members: int = 3, random_state: Any = 0
    ) -> None:
        self.units = units
        self.ridge = ridge
        self.members = members
        self.random_state = random_state

    def _learn(self, X: Array, Y: Array, samples: Array) -> Array | None:
        if (self.units is not None and self.units < 1) or self.members < 1 or (self.ridge or 0) < 0:
            raise InputError(f"an ELM needs at least one unit and one member, and a ridge from 0; got {self}")
        generator = np.random.default_rng(self.random_state)
        self.mean_ = X.mean(axis=0)
        if self.ridge is None:
            return self._learn_strong(X - self.mean_, Y, samples, generator)
        self._learn_published(X - self.mean_, Y, self.ridge, generator)
        return None

    def _learn_published(self, X: Array, Y: Array, ridge: float, generator: np.random.Generator) -> None:
        units, inputs = self.units or 40, X.shape[1]
        scale = np.abs(X).max() or 1.0  # one for all inputs, so that noise components stay small
        centres, widths = generator.uniform(-1, 1, (units, inputs)), generator.uniform(0, 1, units)

        def hidden(rows: slice) -> Array:
            block = X[rows] / scale
            layer = np.empty((len(block), units + inputs + 1), order="F")
            _gaussians(block, centres, widths, out=layer[:, :units])
            layer[:, units:-1], layer[:, -1] = block, 1
            return layer

        if ridge == 0:
            weights: Array = np.linalg.lstsq(hidden(slice(None)), Y, rcond=None)[0]
        else:
            gram, moments = ridge * np.eye(units + inputs + 1), np.zeros((units + inputs + 1, Y.shape[1]))
            for start in range(0, len(X), _BLOCK_ROWS):
                layer = hidden(rows := slice(start, start + _BLOCK_ROWS))
                gram += layer.T @ layer
                moments += layer.T @ Y[rows]
            weights = np.linalg.solve(gram, moments)
        self.layers_: list[dict[str, Any]] = [
            {"scale": 1 / scale, "centres": centres, "widths": widths, "weights": weights[:units]}
        ]
        self.linear_, self.intercept_ = weights[units:-1] / scale, weights[-1]

    def _learn_strong(self, X: Array, Y: Array, samples: Array, generator: np.random.Generator) -> Array:
        axes, deviations = principal_axes(X, _LINEAR_COMPONENTS)
        axes = axes / np.linalg.norm(deviations)
        scores, y_scale = X @ axes, Y.std(axis=0) + 1e-300
        units = min(self.units or int(np.clip(len(X) // 4, 200, 500)), len(X))

        def trials(metric: Array) -> list[_Trial]:
            return [
                _Trial.fit(
                    scores, Y / y_scale, samples, metric, generator.permutation(len(X))[:units], *shape
                )
                for shape in _SHAPES
            ]

        tried = []
        for power in _WHITENINGS:
            tried += trials(np.diag(deviations**-power)[:, :_GAUSSIAN_COMPONENTS])
        tried += trials(min(tried, key=lambda trial: trial.ridge.error).steeper_metric(scores))
        tried.sort(key=lambda trial: trial.ridge.error)
        kept = [
            one for one in tried[: self.members] if one.ridge.error <= _WORST_MEMBER * tried[0].ridge.error
        ]

        share = y_scale / len(kept)
        self.layers_ = [
            {
                "scale": axes @ one.metric,
                "centres": one.centres,
                "widths": 1.0,
                "weights": one.weights * share,
            }
            for one in kept
        ]
        self.linear_ = axes @ sum(one.linear for one in kept) * share
        self.intercept_ = sum(one.ridge.intercept for one in kept) * share
        left_out: Array = sum(one.ridge.left_out for one in kept) * share
        return left_out

    def _scores(self, X: Array) -> Array:
        X = X - self.mean_
        scores: Array = X @ self.linear_ + self.intercept_
        for layer in self.layers_:
            scores += (
                _gaussians(np.dot(X, layer["scale"]), layer["centres"], layer["widths"]) @ layer["weights"]
            )
        return scores

    def _lower_scores(self, x: Tensor) -> Tensor:
        x = x - self.mean_
        scores: Tensor = x @ self.linear_ + self.intercept_
        for layer in self.layers_:
            scale, centres = layer["scale"], layer["centres"]
            u = (x @ scale if np.ndim(scale) else x * scale).kept()
            scores = scores + gaussians(u, centres, layer["widths"]) @ layer["weights"]
        return scores


class ELMRegressor(_ELM, Regressor):
    """By default the strong form: units centred on calibration spectra, with their number, width and metric
    and the ridge chosen by exact leave-one-out, and the best `members` averaged.

    A number for `ridge` gives the published form, with `units` (40) random centres and widths; 0 is its
    pseudo-inverse.
    """

    def _samples(self, X: Array, groups: Any) -> Array:
        # The published form leaves nothing out, and looking for duplicates would take a third of its time.
        return super()._samples(X, groups) if self.ridge is None else np.arange(len(X))


class ELMClassifier(_ELM, Classifier):
    """`ELMRegressor` on a 0/1 column for each class, with calibrated probabilities."""


@dataclass(frozen=True, eq=False)
class _Trial:
    """One set of units, exp(−‖scores @ metric − centre‖²), with its output weights."""

    metric: Array
    centres: Array
    weights: Array
    linear: Array
    ridge: RidgeFit

    @classmethod
    def fit(
        cls, scores: Array, Y: Array, samples: Array, metric: Array, rows: Array, width: float, linear: float
    ) -> "_Trial":
        metric = metric * np.sqrt(width / ((scores @ metric).var(axis=0).sum() or 1.0))
        inputs = scores @ metric
        units = _gaussians(inputs, inputs[rows], 1.0)
        # The penalty is βᵀ K β, K being the units' overlap: it charges for roughness, not for large weights.
        root = linalg.cholesky(units[rows] + _PLAIN_RIDGE * np.eye(len(rows)), check_finite=False)
        whitening = linalg.lapack.dtrtri(root)[0]
        slope = np.sqrt(2 * width * linear)
        ridge = tuned_ridge(np.hstack([units @ whitening, slope * scores]), Y, samples)
        weights, slopes = np.split(ridge.weights, [len(rows)])
        return cls(metric, inputs[rows], whitening @ weights, slope * slopes, ridge)

    def steeper_metric(self, scores: Array) -> Array:
        """Stretch the directions in which the fit is steep (Radhakrishnan et al., Science 383, 2024)."""
        inputs = scores @ self.metric
        units = _gaussians(inputs, self.centres, 1.0)
        along_inputs = np.linalg.pinv(self.metric) @ self.linear
        outer = np.zeros((inputs.shape[1],) * 2)
        for weights, linear in zip(self.weights.T, along_inputs.T, strict=True):
            gradients = 2 * (units @ (weights[:, None] * self.centres) - (units @ weights)[:, None] * inputs)
            outer += (gradients + linear).T @ (gradients + linear)
        squares, directions = np.linalg.eigh(outer)
        stretched: Array = self.metric @ directions * np.maximum(squares, 0) ** 0.25
        return stretched


def _gaussians(X: Array, centres: Array, widths: Array | float, out: Array | None = None) -> Array:
    # −b ‖x − a‖² = [x, ‖x‖², 1] · b [2a, −1, −‖a‖²]: one product, and one pass over its result.
    points = np.column_stack([X, np.sum(X**2, axis=1), np.ones(len(X))])
    units = np.vstack([2 * centres.T, -np.ones(len(centres)), -np.sum(centres**2, axis=1)])
    exponents: Array = np.matmul(points, units * widths, out=out)
    return np.exp(exponents, out=exponents)
