"""Cross-validation in which replicates and duplicates share a fold."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from spectredge.arrays import Array
from spectredge_export.reference import reference_output

FOLDS = 5
Fold = tuple[Array, Array]  # the rows to fit, and the rows left out


def sample_numbers(spectra: Array, groups: Any = None) -> Array:
    """A number for each spectrum, equal for those of one group and for exact duplicates."""
    twins = _first_rows([hash(spectrum.tobytes()) for spectrum in spectra])
    return twins if groups is None else linked(twins, np.asarray(groups).tolist())


def linked(samples: Array, names: Sequence[Hashable]) -> Array:
    """`samples`, with those joined that share a name. An empty name joins nothing."""
    twins = _first_rows(samples.tolist())
    partners = _first_rows([(row,) if name in ("", None) else name for row, name in enumerate(names)])
    if np.array_equal(partners[twins], partners):
        return partners
    rows = np.arange(len(samples))
    links = sparse.csr_matrix(
        (np.ones(2 * len(rows)), (np.r_[rows, rows], np.r_[twins, partners])), (len(rows),) * 2
    )
    numbers: Array = connected_components(links, directed=False)[1]
    return numbers


def _first_rows(keys: Sequence[Hashable]) -> Array:
    first: dict[Hashable, int] = {}
    return np.array([first.setdefault(key, row) for row, key in enumerate(keys)])


def count_samples(samples: Array, y: Array | None) -> int:
    """Replicates count once. Given a group for each fold, lab values tell the samples of a batch apart."""
    groups = len(np.unique(samples))
    return groups if y is None or groups < FOLDS else len(first_of_each_sample(samples, y))


def first_of_each_sample(samples: Array, y: Array) -> Array:
    """The first row of each group and lab value."""
    keys = list(zip(samples.tolist(), map(str, np.reshape(y, (len(y), -1)).tolist()), strict=True))
    return np.unique(_first_rows(keys))


def make_folds(samples: Array, y: Array, seed: int | None = 0, count: int = FOLDS) -> list[Fold]:
    """Deal the samples out in order of `y`, so that each fold spans its range or holds each class."""
    _, first, sample_of_row = np.unique(samples, return_index=True, return_inverse=True)
    count = min(count, len(first))
    generator = np.random.default_rng(seed)
    order = np.lexsort((generator.random(len(first)), np.reshape(y, (len(y), -1))[first, 0]))
    # Numbers are dealt at random within each run of neighbours. Ties, such as classes, are shuffled already.
    deals = np.tile(np.arange(count), (-(-len(first) // count), 1))
    if len(np.unique(y[first])) > len(deals):
        deals = generator.permuted(deals, axis=1)
    fold_of_sample = np.empty(len(first), int)
    fold_of_sample[order] = deals.ravel()[: len(first)]
    fold_of_row = fold_of_sample[sample_of_row]
    return [
        (np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold)) for fold in range(count)
    ]


def fit_copy(chain: Any, spectra: Array, y: Array, samples: Array | None = None) -> Any:
    """Fit a clone, and tell the stages that tune themselves which rows are one sample."""
    chain = clone(chain)
    return chain.fit(
        spectra, y, **{} if samples is None else dict.fromkeys(_group_parameters(chain), samples)
    )


def _group_parameters(chain: Any, prefix: str = "") -> list[str]:
    if isinstance(chain, Pipeline):
        return [name for key, step in chain.steps for name in _group_parameters(step, f"{prefix}{key}__")]
    return [f"{prefix}groups"] if has_fit_parameter(chain, "groups") else []


def predict_left_out(chain: Any, spectra: Array, y: Array, samples: Array, fold: Fold) -> Array:
    """[left out, outputs] from a copy fitted to the other rows."""
    fit, left_out = fold
    return left_out_output(fit_copy(chain, spectra[fit], y[fit], samples[fit]), spectra[left_out], y)


def left_out_output(fitted: Any, spectra: Array, y: Array) -> Array:
    """A class of `y` that the fitted rows lacked has probability 0."""
    predicted = reference_output(fitted, spectra)
    if not is_classifier(fitted) or y.ndim > 1:
        return predicted
    placed: Array = predicted @ (fitted.classes_[:, None] == np.unique(y))
    return placed


def gather(folds: list[Fold], predictions: list[Array]) -> Array:
    """Each fold's predictions, back in the order of the rows."""
    order = np.argsort(np.concatenate([left_out for _, left_out in folds]))
    return np.concatenate(predictions)[order]


def labelled(y: Array) -> Array:
    """Which rows of one target have a lab value: a number that is not NaN, or a label that is not empty."""
    known: Array = ~np.isnan(y) if y.dtype.kind == "f" else y.astype(str) != ""
    return known
