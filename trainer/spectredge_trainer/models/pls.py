"""Partial least squares, the baseline of the field."""

import numpy as np

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge_export.folds import gather, make_folds
from spectredge_trainer.models.base import Classifier, Linear, Regressor

MOST_COMPONENTS = 25


def components(X: Array, Y: Array, count: int) -> tuple[Array, Array]:
    """Rotations R [channels, count] and loadings Q [count, outputs] of centred X and Y: Ŷ = X R Q.

    The first kernel algorithm of Dayal and MacGregor (J. Chemometrics 11, 1997). It gives scikit-learn's
    `PLSRegression(scale=False)` without deflating X, which is what makes a search affordable.
    Components beyond what the data hold are zero.
    """
    rotations, x_loadings = np.zeros((2, count, X.shape[1]))
    y_loadings = np.zeros((count, Y.shape[1]))
    covariance, least = X.T @ Y, 1e-22 * np.vdot(X, X)
    for a in range(count):
        weight = (
            covariance[:, 0] if Y.shape[1] == 1 else np.linalg.svd(covariance, full_matrices=False)[0][:, 0]
        )
        weight = weight / (np.linalg.norm(weight) or 1)
        rotation = weight - (x_loadings[:a] @ weight) @ rotations[:a]
        scores = X @ rotation
        if scores @ scores <= least:
            break
        scale = 1 / np.linalg.norm(scores)
        rotations[a], x_loadings[a] = rotation * scale, (scores * scale) @ X
        y_loadings[a] = rotations[a] @ covariance
        covariance = covariance - np.outer(x_loadings[a], y_loadings[a])
    return rotations.T, y_loadings


class _PLS(Linear):
    def __init__(self, n_components: int | None = None) -> None:
        self.n_components = n_components

    def _learn(self, X: Array, Y: Array, samples: Array) -> Array | None:
        most, left_out = min(X.shape[1], len(X) - 1), None
        if self.n_components is None:
            path = _left_out_path(X, Y, samples, min(MOST_COMPONENTS, most))
            best = int(np.sum((path - Y[:, None]) ** 2, axis=(0, 2)).argmin())
            self.n_components_, left_out = best + 1, path[:, best]
        elif 1 <= self.n_components <= most:
            self.n_components_ = self.n_components
        else:
            raise InputError(f"PLS can have 1 to {most} components here, not {self.n_components}")
        x_mean, y_mean = X.mean(axis=0), Y.mean(axis=0)
        rotations, loadings = components(X - x_mean, Y - y_mean, self.n_components_)
        self.coef_ = (rotations @ loadings).T
        self.intercept_ = y_mean - self.coef_ @ x_mean
        return left_out


class PLSRegressor(_PLS, Regressor):
    """PLS on unscaled channels. `n_components=None` chooses up to 25 by cross-validation."""


class PLSClassifier(_PLS, Classifier):
    """PLS-DA with calibrated probabilities. `n_components=None` chooses up to 25 by cross-validation."""


def _left_out_path(X: Array, Y: Array, samples: Array, count: int) -> Array:
    """[rows, count, outputs] cross-validated predictions with 1 to `count` components."""
    folds, paths = make_folds(samples, Y), []
    for fit, left_out in folds:
        x_mean, y_mean = X[fit].mean(axis=0), Y[fit].mean(axis=0)
        rotations, loadings = components(X[fit] - x_mean, Y[fit] - y_mean, count)
        scores = (X[left_out] - x_mean) @ rotations
        paths.append(y_mean + np.cumsum(scores[:, :, None] * loadings, axis=1))
    return gather(folds, paths)
