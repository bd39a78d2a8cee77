"""A method that fits columns of numbers becomes a regressor or a classifier through these."""

from abc import ABC, abstractmethod
from typing import Any, TypeVar

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge_export.compiler.tensor import Tensor
from spectredge_export.folds import gather, make_folds, sample_numbers
from spectredge_trainer.models.probabilities import logistic_scaling, softmax_scaling

R = TypeVar("R", bound="Regressor")
C = TypeVar("C", bound="Classifier")


class Method(BaseEstimator, ABC):
    @abstractmethod
    def _learn(self, X: Array, Y: Array, samples: Array) -> Array | None:
        """Fit Y [rows, outputs]; `samples` is equal for replicates. Return left-out scores, if at hand."""

    @abstractmethod
    def _scores(self, X: Array) -> Array:
        """[rows, outputs]."""

    @abstractmethod
    def _lower_scores(self, x: Tensor) -> Tensor: ...

    def _checked_scores(self, X: Any) -> Array:
        check_is_fitted(self)
        return self._scores(validate_data(self, X, dtype=float, reset=False))

    def _checked(self, X: Any, y: Any, groups: Any) -> tuple[Array, Array, Array]:
        X, y = validate_data(self, X, y, dtype=float, multi_output=True, ensure_min_samples=2)
        return X, y, self._samples(X, groups)

    def _samples(self, X: Array, groups: Any) -> Array:
        samples = sample_numbers(X, groups)
        return samples if samples.any() else np.arange(len(X))


class Linear(Method):
    coef_: Array
    intercept_: Array

    def _scores(self, X: Array) -> Array:
        scores: Array = X @ self.coef_.T + self.intercept_
        return scores

    def _lower_scores(self, x: Tensor) -> Tensor:
        scores: Tensor = x @ self.coef_.T + self.intercept_
        return scores


class Regressor(RegressorMixin, Method):
    def fit(self: R, X: Any, y: Any, groups: Any = None) -> R:
        """`groups` is equal for replicates of one sample, which are then left out together."""
        X, y, samples = self._checked(X, y, groups)
        self.target_shape_ = list(y.shape[1:])
        self._learn(X, y.astype(float).reshape(len(y), -1), samples)
        return self

    def predict(self, X: Any) -> Array:
        return self._checked_scores(X).reshape(-1, *self.target_shape_)

    def lower(self, x: Tensor) -> Tensor:
        return self._lower_scores(x)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class Classifier(ClassifierMixin, Method):
    """Fits a 0/1 column for each class, and scales the scores to probabilities on left-out rows."""

    def fit(self: C, X: Any, y: Any, groups: Any = None) -> C:
        """`y` is a label a row, or several 0/1 columns. `groups` is equal for replicates of one sample."""
        X, y, samples = self._checked(X, y, groups)
        check_classification_targets(y)
        self.multilabel_ = type_of_target(y) == "multilabel-indicator"
        if self.multilabel_:
            self.classes_, Y = np.arange(y.shape[1]), y.astype(float)
        else:
            self.classes_, numbers = np.unique(column_or_1d(y, warn=True), return_inverse=True)
            Y = np.eye(len(self.classes_))[numbers]
        if len(self.classes_) < 2:
            raise InputError(f"classifying needs two classes or more, but there is one class, {y[0]}")
        left_out = self._learn(X, Y, samples)
        if left_out is None:
            left_out = self._cross_validate(X, Y, samples)
        self.slopes_, self.offsets_ = (logistic_scaling if self.multilabel_ else softmax_scaling)(left_out, Y)
        return self

    def _cross_validate(self, X: Array, Y: Array, samples: Array) -> Array:
        folds, scores = make_folds(samples, Y.argmax(axis=1)), []
        for fit, left_out in folds:
            copy = clone(self)
            copy._learn(X[fit], Y[fit], samples[fit])
            scores.append(copy._scores(X[left_out]))
        return gather(folds, scores)

    def predict_proba(self, X: Any) -> Array:
        logits = self._checked_scores(X) * self.slopes_ + self.offsets_
        probabilities: Array = expit(logits) if self.multilabel_ else softmax(logits, axis=1)
        return probabilities

    def predict(self, X: Any) -> Array:
        return labels(self, self.predict_proba(X))

    def lower(self, x: Tensor) -> Tensor:
        logits = self._lower_scores(x) * self.slopes_ + self.offsets_
        return logits.apply("Sigmoid" if self.multilabel_ else "Softmax")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def labels(classifier: Any, probabilities: Array) -> Array:
    """The most probable class, or 0/1 for each element."""
    if classifier.multilabel_:
        return (probabilities >= 0.5).astype(int)
    chosen: Array = classifier.classes_[probabilities.argmax(axis=1)]
    return chosen
