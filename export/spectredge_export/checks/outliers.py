"""Leverage and spectral residual against a principal-component model of the calibration set."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from spectredge.arrays import Array
from spectredge_export.compiler.tensor import Tensor
from spectredge_export.folds import gather, make_folds

MOST_COMPONENTS = 24


@dataclass(frozen=True, eq=False)
class OutlierModel:
    """Both scores are squared distances, as multiples of their limits."""

    mean: Array
    loadings: Array
    deviations: Array
    limits: Array

    @classmethod
    def fit(cls, spectra: Array, samples: Array) -> "OutlierModel":
        """Limits come from spectra that were left out, which score far higher than those fitted."""
        components = int(np.clip(min(len(set(samples)) // 4, spectra.shape[1] // 3), 1, MOST_COMPONENTS))
        folds = make_folds(samples, np.zeros(len(spectra)))
        scores = gather(folds, [cls._of(spectra[fit], components).scores(spectra[out]) for fit, out in folds])
        return cls._of(spectra, components, 1.5 * np.quantile(scores, 0.99, axis=0) + 1e-12)

    @classmethod
    def _of(cls, spectra: Array, components: int, limits: Array | None = None) -> "OutlierModel":
        mean = spectra.mean(axis=0)
        _, singular, loadings = linalg.svd(spectra - mean, full_matrices=False)
        deviations = np.maximum(singular[:components], 1e-6 * singular[0]) / np.sqrt(len(spectra))
        return cls(mean, loadings[:components].T, deviations, np.ones(2) if limits is None else limits)

    def scores(self, spectra: Array) -> Array:
        """[spectra, 2]: leverage (Hotelling's T²) and residual (Q)."""
        scores = (spectra - self.mean) @ self.loadings
        residual = spectra - self.mean - scores @ self.loadings.T
        both: Array = (
            np.column_stack([((scores / self.deviations) ** 2).sum(1), (residual**2).sum(1)]) / self.limits
        )
        return both

    def lower(self, x: Tensor) -> list[Tensor]:
        scores = ((x - self.mean) @ self.loadings).kept()
        residual = x - self.mean - scores @ self.loadings.T
        return [
            (scores / self.deviations).reduce("SumSquare") / self.limits[0],
            residual.reduce("SumSquare") / self.limits[1],
        ]
