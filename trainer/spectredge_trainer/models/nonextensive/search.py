"""The search over size, q and trials: what the nets see, and which of them are kept."""

import numpy as np

from spectredge.arrays import Array
from spectredge_export.folds import make_folds

# A direction with less than this share of the largest deviation is rounding error.
_RESOLUTION = 1e-6
# The paper counts a net as finished below this mean squared error, so gains far below it buy no units.
_GOAL = 1e-5


def input_map(centred: Array) -> Array:
    """[features, axes]: onto the principal axes, Pareto-scaled, with a total variance of one.

    Sign-based steps crawl along correlated inputs; PCA and PLS scores are on their axes already. Equal
    variances would raise noise to the level of the signal, and one scale for all would bury the minor
    components. Dividing each by the root of its deviation lies between the two.
    """
    _, singular, axes = np.linalg.svd(centred, full_matrices=False)
    deviations = singular / np.sqrt(len(centred))
    real = deviations > _RESOLUTION * deviations[0]
    return np.asarray(axes[real].T / np.sqrt(deviations[real] * deviations.sum()))


def held_out_rows(samples: Array, Y: Array, trials: int, generator: np.random.Generator) -> Array:
    """[trials, rows]: each trial stops on one fold of a repeated cross-validation, stratified by `Y`."""
    order = np.unique(Y, axis=0, return_inverse=True)[1].ravel()
    folds: list[Array] = []
    while len(folds) < trials:
        folds += [left_out for _, left_out in make_folds(samples, order, int(generator.integers(2**31)))]
    return np.array([np.isin(np.arange(len(samples)), fold) for fold in folds[:trials]])


def smallest_as_good(errors: Array) -> tuple[int, int]:
    """Indices into errors [sizes, q, trials]: the first size within a standard error of the best."""
    logs = np.log(errors + _GOAL)
    means = logs.mean(axis=2)
    # Every candidate meets the same folds, so a fold's difficulty is no part of the error of a comparison.
    scatter = logs - means[..., None] - (logs.mean(axis=(0, 1)) - logs.mean())
    standard_error = scatter.std() * np.sqrt(2 / errors.shape[2])
    size = int(np.argmax(means.min(axis=1) <= means.min() + standard_error))
    return size, int(means[size].argmin())
