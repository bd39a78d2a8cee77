"""Weigh candidates by their out-of-fold errors."""

from collections.abc import Callable

import numpy as np

from spectredge.arrays import Array
from spectredge_export.folds import Fold, gather
from spectredge_trainer.search.trials import Trials

Selector = Callable[[Trials], Array]  # gives a weight for each candidate

_RESAMPLES = 64
_STEPS = 6
_LEAST_WEIGHT = 0.02
_MOST_MEMBERS = 8
_TIE = 4.0  # mean squared errors within this share, over √samples, are too close for the data to tell apart


def best_one(trials: Trials, among: Array | bool = True) -> Array:
    squares = np.where(among, np.sum(trials.errors**2, axis=(1, 2)), np.inf)
    weights: Array = np.eye(len(squares))[squares.argmin()]
    return weights


def committee(trials: Trials, costly: Array, most_costly: int, seed: int) -> Array:
    """Greedy selection with replacement (Caruana et al., ICML 2004), averaged over resampled errors.

    Among committees that tie, it leans to the one that drift moves least. At most `most_costly` of the
    `costly` candidates are kept, since each adds to the time that a prediction takes.
    """
    _, sample = np.unique(trials.samples, return_inverse=True)
    count = sample.max() + 1
    resamples = np.random.default_rng(seed).exponential(size=(_RESAMPLES, count))[:, sample]
    errors = np.array([_products(trials.errors * np.sqrt(times)[:, None]) for times in resamples])
    drifts = _products(trials.drifts)
    weights = _greedy(errors)
    # So priced, all the drift that could be shed is worth no more than a tie in error.
    price = _TIE / np.sqrt(count) * (weights @ errors.mean(0) @ weights) / (weights @ drifts @ weights or 1.0)
    losses, kept = errors + price * drifts, np.arange(len(drifts))
    while True:
        weights = _greedy(losses[:, kept[:, None], kept])
        kept, weights = kept[np.argsort(-weights, kind="stable")], np.sort(weights)[::-1]
        affordable = ~costly[kept] | (np.cumsum(costly[kept]) <= most_costly)
        survivors = kept[affordable & (weights >= min(_LEAST_WEIGHT, weights[0]))][:_MOST_MEMBERS]
        if len(survivors) == len(kept):
            return np.bincount(kept, weights, len(drifts))
        kept = survivors


def _products(errors: Array) -> Array:
    flat = errors.reshape(len(errors), -1)
    products: Array = flat @ flat.T
    return products


def _greedy(products: Array) -> Array:
    """`products` is [resamples, candidates, candidates]. ‖S + e‖² − ‖S‖² = 2 S·e + ‖e‖² ranks additions."""
    resamples = np.arange(len(products))
    counts, with_sum = np.zeros((2, *products.shape[:2]))
    for _ in range(_STEPS):
        added = (2 * with_sum + np.diagonal(products, axis1=1, axis2=2)).argmin(axis=1)
        counts[resamples, added] += 1
        with_sum += products[resamples, added]
    weights: Array = counts.mean(axis=0) / _STEPS
    return weights


def nested(select: Selector, trials: Trials, folds: list[Fold]) -> Array:
    """[rows, outputs] errors that allow for the selection: each fold's are of the other folds' choice."""
    return gather(
        folds, [np.tensordot(select(trials.take(fit)), trials.errors[:, out], 1) for fit, out in folds]
    )
