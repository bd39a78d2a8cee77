"""Weigh candidates by their out-of-fold errors, [candidates, rows, outputs]."""

from collections.abc import Callable

import numpy as np

from spectredge.arrays import Array
from spectredge_export.folds import Fold, gather

Selector = Callable[[Array, Array], Array]  # errors and each row's sample, to weights

_RESAMPLES = 64
_STEPS = 6
_MOST_MEMBERS = 8
_MOST_COSTLY = 3


def best_one(errors: Array, samples: Array, among: Array | bool = True) -> Array:
    squares = np.where(among, np.sum(errors**2, axis=(1, 2)), np.inf)
    weights: Array = np.eye(len(errors))[squares.argmin()]
    return weights


def committee(errors: Array, samples: Array, costly: Array, seed: int) -> Array:
    """Greedy selection with replacement (Caruana et al., ICML 2004), averaged over resamples of the samples.

    Few `costly` members are kept, since each adds to the time that a prediction takes.
    """
    _, sample = np.unique(samples, return_inverse=True)
    times = np.random.default_rng(seed).exponential(size=(_RESAMPLES, sample.max() + 1))[:, sample]
    products = np.array([np.tensordot(errors * row[:, None], errors, ([1, 2], [1, 2])) for row in times])
    kept = np.arange(len(errors))
    while True:
        weights = _greedy(products[:, kept[:, None], kept])
        kept, weights = kept[np.argsort(-weights, kind="stable")], np.sort(weights)[::-1]
        affordable = ~costly[kept] | (np.cumsum(costly[kept]) <= _MOST_COSTLY)
        survivors = kept[affordable & (weights > 0.02)][:_MOST_MEMBERS]
        if len(survivors) in (0, len(kept)):
            return np.bincount(kept, weights, len(errors))
        kept = survivors


def _greedy(products: Array) -> Array:
    """`products` is [resamples, candidates, candidates]. ‖S + e‖² = ‖S‖² + 2 S·e + ‖e‖² ranks each addition."""
    resamples = np.arange(len(products))
    counts, with_sum = np.zeros((2, *products.shape[:2]))
    for _ in range(_STEPS):
        added = (2 * with_sum + np.diagonal(products, axis1=1, axis2=2)).argmin(axis=1)
        counts[resamples, added] += 1
        with_sum += products[resamples, added]
    weights: Array = counts.mean(axis=0) / _STEPS
    return weights


def nested(select: Selector, answers: Array, truth: Array, samples: Array, folds: list[Fold]) -> Array:
    """Out-of-fold answers that allow for the selection: each fold is answered by the other folds' choice."""
    errors = answers - truth
    return gather(
        folds, [np.tensordot(select(errors[:, fit], samples[fit]), answers[:, out], 1) for fit, out in folds]
    )
