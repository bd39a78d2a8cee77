"""A weighted mean of chains, each fitted to one target on the rows that have a lab value for it."""

from functools import partial
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import (
    assert_all_finite,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from spectredge.arrays import Array
from spectredge_export.compiler.lower import lower
from spectredge_export.compiler.tensor import Tensor
from spectredge_export.folds import fit_copy, labelled, sample_numbers
from spectredge_export.reference import reference_output
from spectredge_trainer.models.base import labels
from spectredge_trainer.progress import in_parallel

C = TypeVar("C", bound="_Committee")


class _Committee(BaseEstimator):
    def __init__(self, members: Any = (), weights: Any = None, targets: Any = None) -> None:
        self.members = members
        self.weights = weights
        self.targets = targets

    def fit(self: C, X: Any, y: Any, groups: Any = None) -> C:
        y_rules = {"dtype": None, "ensure_2d": False, "ensure_all_finite": "allow-nan"}
        X, y = validate_data(self, X, y, validate_separately=({"dtype": float}, y_rules))
        check_consistent_length(X, y)
        if y.ndim == 1:  # only one of several targets may be missing
            assert_all_finite(y, input_name="y")
        count, Y = len(self.members), y.reshape(len(y), -1)
        weights = np.full(count, 1 / count) if self.weights is None else self.weights
        seats = (
            [
                (member, weight, target)
                for target in range(Y.shape[1])
                for member, weight in zip(self.members, weights, strict=True)
            ]
            if self.targets is None
            else list(zip(self.members, weights, self.targets, strict=True))
        )
        tasks = [(member, Y[:, target]) for member, _, target in seats]
        self.members_ = in_parallel(partial(_fit_member, X, sample_numbers(X, groups)), tasks, "Fitting")
        self._describe(y)
        self.mixing_ = [weight * self._placement(target, Y.shape[1]) for _, weight, target in seats]
        return self

    def _describe(self, y: Array) -> None:
        self.target_shape_ = list(y.shape[1:])

    def _placement(self, target: int, targets: int) -> Array:
        """[a member's outputs, the committee's outputs]."""
        return np.eye(targets)[[target]]

    def _mean(self, X: Any) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=float, reset=False)
        pairs = zip(self.members_, self.mixing_, strict=True)
        return np.asarray(sum(reference_output(member, X) @ mixing for member, mixing in pairs))

    def lower(self, x: Tensor) -> Tensor:
        first, *others = (
            lower(member, x) @ mix for member, mix in zip(self.members_, self.mixing_, strict=True)
        )
        total: Tensor = sum(others, first)
        return total


class CommitteeRegressor(RegressorMixin, _Committee):
    """Member i predicts column `targets[i]` of y, in which NaN is a missing value, and has `weights[i]`.

    Without `targets`, every member is fitted to every column.
    """

    def predict(self, X: Any) -> Array:
        return self._mean(X).reshape(-1, *self.target_shape_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class CommitteeClassifier(ClassifierMixin, _Committee):
    """Averages probabilities: of the classes, or of a 1 in column `targets[i]` of several 0/1 columns."""

    def _describe(self, y: Array) -> None:
        self.multilabel_ = y.ndim == 2 and y.shape[1] > 1
        self.classes_ = np.arange(y.shape[1]) if self.multilabel_ else np.unique(column_or_1d(y, warn=True))

    def _placement(self, target: int, targets: int) -> Array:
        return np.outer([0, 1], np.eye(targets)[target]) if self.multilabel_ else np.eye(len(self.classes_))

    def predict_proba(self, X: Any) -> Array:
        return self._mean(X)

    def predict(self, X: Any) -> Array:
        return labels(self, self.predict_proba(X))


def _fit_member(X: Array, samples: Array, task: tuple[Any, Array]) -> Any:
    member, y = task
    rows = labelled(y)
    return fit_copy(member, X[rows], y[rows], samples[rows])
