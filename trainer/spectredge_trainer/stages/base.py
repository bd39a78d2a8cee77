"""What every stage shares."""

from abc import ABC, abstractmethod
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from spectredge.arrays import Array
from spectredge_export.compiler.tensor import Tensor
from spectredge_export.folds import sample_numbers

S = TypeVar("S", bound="Stage")
U = TypeVar("U", bound="SupervisedStage")


class Stage(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, ABC):
    """Maps [spectra, channels] to [spectra, outputs], each spectrum by itself."""

    def fit(self: S, X: Any, y: Any = None) -> S:
        self._learn(validate_data(self, X, dtype=float))
        return self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        return self._apply(validate_data(self, X, dtype=float, reset=False))

    @property
    def _n_features_out(self) -> int:
        return int(self._apply(np.ones((1, self.n_features_in_))).shape[1])

    def _learn(self, spectra: Array) -> None:
        """Check the settings, and set the attributes that end in an underscore."""

    @abstractmethod
    def _apply(self, spectra: Array) -> Array:
        """The reference."""

    @abstractmethod
    def lower(self, x: Tensor) -> Tensor:
        """The same in the exporter's operations."""


class SupervisedStage(Stage):
    """A stage that learns from the lab values too, so it must be refitted in every fold."""

    def fit(self: U, X: Any, y: Any = None, groups: Any = None) -> U:
        """`y` holds numbers, or labels as text. `groups` is equal for replicates of one sample."""
        X, y = validate_data(self, X, y, dtype=float, multi_output=True, ensure_min_samples=2)
        Y = y.reshape(len(y), -1)
        if y.dtype.kind not in "fiub":
            Y = np.equal(Y, np.unique(y))
        self._learn_from(X, Y.astype(float), sample_numbers(X, groups))
        return self

    @abstractmethod
    def _learn_from(self, spectra: Array, Y: Array, samples: Array) -> None: ...

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
