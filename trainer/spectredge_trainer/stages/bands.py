"""Weigh each band of the spectrum by how much it says about the target."""

import numpy as np
from scipy import linalg

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge_export.compiler.tensor import Tensor
from spectredge_export.folds import first_of_each_sample
from spectredge_trainer.stages.base import SupervisedStage

_ROUNDS = 7  # more would keep ever fewer bands, and trust chance on a small set
_MOST_ROWS = 400
_NOISE_RATIOS = 10.0 ** np.arange(-11, 1.1, 0.5)


class BandWeights(SupervisedStage):
    """Soft interval selection, by automatic relevance determination (MacKay, Neural Comput. 4, 1992).

    In a Bayesian linear model each of `bands` equal bands gets the prior deviation that makes the lab values
    likeliest, and its channels are multiplied by that.
    """

    def __init__(self, bands: int = 20) -> None:
        self.bands = bands

    def _learn_from(self, spectra: Array, Y: Array, samples: Array) -> None:
        if self.bands < 1:
            raise InputError(f"the number of bands must be at least 1; got {self.bands}")
        channels = spectra.shape[1]
        edges = np.linspace(0, channels, min(self.bands, channels) + 1).astype(int)
        # Replicates share a lab error, which the model would take for signal; one of each is used.
        rows = first_of_each_sample(samples, Y)
        rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_ROWS)).astype(int)]
        X, Y = spectra[rows] - spectra[rows].mean(axis=0), Y[rows] - Y[rows].mean(axis=0)
        self.weights_ = np.ones(channels)
        if X.any() and Y.any():
            variances = _prior_variances(X / np.linalg.norm(X), Y / (Y.std(axis=0) + 1e-300), edges)
            self.weights_ = np.repeat(np.sqrt(variances / variances.max()), np.diff(edges))

    def _apply(self, spectra: Array) -> Array:
        return spectra * self.weights_

    def lower(self, x: Tensor) -> Tensor:
        return x * self.weights_


def _prior_variances(X: Array, Y: Array, edges: Array) -> Array:
    """Y ~ N(0, C), C = Σ vᵦ Xᵦ Xᵦᵀ + σ² I. Each round multiplies vᵦ by ‖Xᵦᵀ C⁻¹ y‖² / tr(Xᵦᵀ C⁻¹ Xᵦ)."""
    rows, starts = len(X), edges[:-1]
    variance, noise = _likeliest_ridge(X, Y)
    variances = np.full(len(starts), variance)
    for _ in range(_ROUNDS):
        weighted = X * np.repeat(np.sqrt(variances), np.diff(edges))
        covariance = weighted @ weighted.T + 1  # the 1 stands for the intercept
        covariance += max(noise, 1e-13 * np.trace(covariance)) * np.eye(rows)
        root = linalg.lapack.dtrtri(linalg.cholesky(covariance, lower=True, check_finite=False), lower=1)[0]
        duals = root.T @ (root @ Y)
        explained = np.add.reduceat(np.mean((X.T @ duals) ** 2, axis=1), starts)
        expected = np.add.reduceat(np.sum((root @ X) ** 2, axis=0), starts)
        variances = variances * explained / (expected + 1e-300) + 1e-300
        noise *= np.sum(duals**2) / Y.shape[1] / np.sum(root**2)
    return variances


def _likeliest_ridge(X: Array, Y: Array) -> tuple[float, float]:
    """v and σ² where all bands are alike."""
    squares, U = np.linalg.eigh(X @ X.T - 1 / len(X))  # sorts the constant first
    spreads = np.maximum(squares[1:, None], 0) + _NOISE_RATIOS
    variances = np.mean(np.mean((U[:, 1:].T @ Y) ** 2, axis=1)[:, None] / spreads, axis=0)
    best = (np.log(variances) + np.log(spreads).mean(axis=0)).argmin()
    return variances[best], variances[best] * _NOISE_RATIOS[best]
