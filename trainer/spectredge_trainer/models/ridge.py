"""Ridge regression whose penalty is chosen by exact leave-one-out, from one decomposition."""

from dataclasses import dataclass

import numpy as np

from spectredge.arrays import Array
from spectredge_trainer.models.base import Classifier, Linear, Regressor

PENALTIES = 10.0 ** np.arange(-11, 1.1, 0.5)  # as shares of the features' total sum of squares


@dataclass(frozen=True, eq=False)
class RidgeFit:
    """`left_out` is each row's prediction while its sample is left out, and `error` their mean square."""

    weights: Array
    intercept: Array
    left_out: Array
    error: float


def tuned_ridge(features: Array, Y: Array, samples: Array) -> RidgeFit:
    """With H = U diag(s² / (s² + λ)) Uᵀ + 1/n, a sample's left-out errors are (I − H)ₛₛ⁻¹ (Y − H Y)ₛ."""
    mean, y_mean = features.mean(axis=0), Y.mean(axis=0)
    centred, Y = features - mean, Y - y_mean
    squares, U = _left_singular(centred)
    penalties = PENALTIES * (squares.sum() or 1.0)
    # λ / (s² + λ) is summed as it stands. 1 − leverage would cancel when features outnumber rows.
    shrinkage = penalties / (squares[:, None] + penalties)
    complete = U.shape[1] == len(Y) - 1
    projected = U.T @ Y
    errors = np.tensordot(U, shrinkage[:, :, None] * projected[:, None], 1)  # [rows, penalties, outputs]
    if not complete:
        errors += (Y - U @ projected)[:, None]
    for rows in _rows_by_sample(samples):
        errors[rows] = _leave_out(errors[rows], U[rows], shrinkage, None if complete else len(Y))
    scores = np.mean(errors**2, axis=(0, 2))
    best = int(scores.argmin())
    weights = centred.T @ (U @ (projected / (squares[:, None] + penalties[best])))
    return RidgeFit(weights, y_mean - mean @ weights, Y + y_mean - errors[:, best], float(scores[best]))


def _left_singular(centred: Array) -> tuple[Array, Array]:
    """s² and U, through the smaller Gram matrix. A wide input gives all n − 1 directions of centred data."""
    rows, columns = centred.shape
    if columns >= rows - 1:
        gram = centred @ centred.T
        squares, U = np.linalg.eigh(gram - (np.trace(gram) or 1.0) / rows)  # sorts the constant first
        return np.maximum(squares[1:], 0), U[:, 1:]
    squares, V = np.linalg.eigh(centred.T @ centred)
    kept = squares > 1e-13 * squares[-1]
    return squares[kept], centred @ (V[:, kept] / np.sqrt(squares[kept]))


def _rows_by_sample(samples: Array) -> list[Array]:
    """For each number of replicates, the rows [samples, replicates]."""
    _, sample, counts = np.unique(samples, return_inverse=True, return_counts=True)
    order = np.argsort(sample, kind="stable")
    return [order[counts[sample[order]] == size].reshape(-1, size) for size in np.unique(counts)]


def _leave_out(residuals: Array, U: Array, shrinkage: Array, rows: int | None) -> Array:
    """`residuals` is [samples, replicates, penalties, outputs]. `rows` is given where U is incomplete."""
    size = U.shape[1]
    beyond = np.zeros((1, size, size)) if rows is None else np.eye(size) - 1 / rows - U @ U.swapaxes(1, 2)
    if size == 1:
        free = U[:, 0] ** 2 @ shrinkage + np.maximum(beyond[:, 0], 0)
        scaled: Array = residuals / np.maximum(free, 1e-15)[:, None, :, None]
        return scaled
    for index, factors in enumerate(shrinkage.T):
        free = (U * factors) @ U.swapaxes(1, 2) + beyond + 1e-15 * np.eye(size)
        residuals[:, :, index] = np.linalg.solve(free, residuals[:, :, index])
    return residuals


class _Ridge(Linear):
    def _learn(self, X: Array, Y: Array, samples: Array) -> Array:
        fit = tuned_ridge(X, Y, samples)
        self.coef_, self.intercept_ = fit.weights.T, fit.intercept
        return fit.left_out


class RidgeRegressor(_Ridge, Regressor):
    """Like scikit-learn's `RidgeCV`, but leaves replicates out together and needs no list of penalties."""


class RidgeClassifier(_Ridge, Classifier):
    """`RidgeRegressor` on a 0/1 column for each class, with calibrated probabilities."""
