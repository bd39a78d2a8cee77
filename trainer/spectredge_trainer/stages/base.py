"""What every stage shares."""

from abc import ABC, abstractmethod
from typing import Any, TypeVar

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from spectredge.arrays import Array
from spectredge_export.compiler.tensor import Tensor

S = TypeVar("S", bound="Stage")


class Stage(TransformerMixin, BaseEstimator, ABC):
    """Maps [spectra, channels] to [spectra, outputs], each spectrum by itself."""

    def fit(self: S, X: Any, y: Any = None) -> S:
        self._learn(validate_data(self, X, dtype=float))
        return self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        return self._apply(validate_data(self, X, dtype=float, reset=False))

    def _learn(self, spectra: Array) -> None:
        """Check the settings, and set the attributes that end in an underscore."""

    @abstractmethod
    def _apply(self, spectra: Array) -> Array:
        """The reference."""

    @abstractmethod
    def lower(self, x: Tensor) -> Tensor:
        """The same in the exporter's operations."""
