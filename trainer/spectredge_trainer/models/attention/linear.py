"""What lets a net learn from a small table of collinear spectra: a ridge fit to build on, and whitening."""

import numpy as np
from scipy import linalg

from spectredge.arrays import Array

_MOST_DIRECTIONS = 200
_PENALTIES = np.geomspace(1e-10, 1, 31)  # as shares of the largest squared singular value
_WHITENED_DIRECTIONS = 10
_MOST_INPUTS = 96


def principal_axes(x: Array) -> tuple[Array, Array]:
    """The leading singular values of centred `x`, and their directions [features, directions]."""
    _, singular, axes = linalg.svd(x, full_matrices=False)
    return np.maximum(singular[:_MOST_DIRECTIONS], 1e-12), axes[:_MOST_DIRECTIONS].T


def ridge_members(scores: Array, y: Array, left_out: Array) -> tuple[Array, Array]:
    """Slopes [members, directions, outputs] and intercepts [members, 1, outputs], each without its rows.

    Each output has the penalty that predicts the `left_out` [members, rows] best.
    """
    penalties = _PENALTIES[:, None] * max(float(scores[:, 0] @ scores[:, 0]), 1e-12)
    slopes, intercepts, errors = [], [], np.zeros((len(penalties), y.shape[1]))
    for out in left_out:
        centre, mean = scores[~out].mean(axis=0), y[~out].mean(axis=0)
        left, singular, right = linalg.svd(scores[~out] - centre, full_matrices=False)
        path = right.T @ ((singular / (singular**2 + penalties))[..., None] * (left.T @ (y[~out] - mean)))
        errors += (((scores[out] - centre) @ path + mean - y[out]) ** 2).sum(axis=1)
        slopes.append(path)
        intercepts.append(mean - centre[None] @ path)
    best = errors.argmin(axis=0)[None, None, None]
    slope, intercept = (np.take_along_axis(np.array(each), best, 1)[:, 0] for each in (slopes, intercepts))
    return slope, intercept


def whitening(singular: Array, axes: Array, rows: int) -> Array:
    """[features, inputs] evens out the leading directions and turns back to the channels (ZCA).

    An input is then still a place in the spectrum. Neighbours are summed where there are many.
    """
    floor = singular[min(_WHITENED_DIRECTIONS, len(singular), max(rows // 4, 1)) - 1]
    places = np.add.reduceat(axes, np.linspace(0, len(axes), min(len(axes), _MOST_INPUTS), False, dtype=int))
    inputs = places.T / np.hypot(singular, floor)[:, None]
    spread = np.sqrt(np.mean((singular[:, None] * inputs) ** 2) * len(singular) / rows)
    matrix: Array = axes @ inputs / spread
    return matrix
