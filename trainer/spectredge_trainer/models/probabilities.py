"""Scale scores so that a probability of 0.9 is right nine times in ten.

As in Platt's method (Advances in Large Margin Classifiers, 1999), the targets are drawn in by one imagined
mistake, so that a set without errors does not give certainty.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from spectredge.arrays import Array


def softmax_scaling(scores: Array, truth: Array) -> tuple[Array, Array]:
    """One slope, and an offset for each class, that make `truth` [rows, classes] likeliest."""
    rows, classes = truth.shape
    targets = (rows * truth + 1) / (rows + classes)

    def loss(parameters: Array) -> tuple[float, Array]:
        slope, offsets = parameters[0], parameters[1:]
        logarithms = log_softmax(slope * scores + offsets, axis=1)
        excess = np.exp(logarithms) - targets
        # A unit normal prior holds the offsets where the data say little.
        value = offsets @ offsets / 2 - np.sum(targets * logarithms)
        return value, np.r_[np.sum(excess * scores), excess.sum(axis=0) + offsets]

    bounds = [(1e-3, None), *[(None, None)] * classes]
    best = minimize(loss, np.r_[4.0, np.zeros(classes)], jac=True, method="L-BFGS-B", bounds=bounds).x
    return np.full(classes, best[0]), best[1:]


def logistic_scaling(scores: Array, truth: Array) -> tuple[Array, Array]:
    """A slope and an offset for each 0/1 column: the case of two classes, column by column."""
    slopes, offsets = np.empty((2, truth.shape[1]))
    for index, (score, column) in enumerate(zip(scores.T, truth.T, strict=True)):
        slope, offset = softmax_scaling(
            np.column_stack([1 - score, score]), np.column_stack([1 - column, column])
        )
        slopes[index], offsets[index] = 2 * slope[0], offset[1] - offset[0] - slope[0]
    return slopes, offsets
