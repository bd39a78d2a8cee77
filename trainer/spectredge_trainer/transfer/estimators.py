"""What a transfer puts before or after the parent's chain. Both are built from numbers, not fitted."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin

from spectredge.arrays import Array
from spectredge_export.compiler.lower import lower
from spectredge_export.compiler.tensor import Tensor
from spectredge_export.reference import reference_output


class InstrumentMap(BaseEstimator):
    """x (B + U V) + offset, from one instrument's channels to another's.

    B is banded, and held as the `weights` at `places` [2, entries]. U is `left` and V is `right`.
    """

    def __init__(self, places: Array, weights: Array, left: Array, right: Array, offset: Array) -> None:
        self.places = places
        self.weights = weights
        self.left = left
        self.right = right
        self.offset = offset

    @classmethod
    def of(
        cls, band: Any, offset: Array, left: Array | None = None, right: Array | None = None
    ) -> "InstrumentMap":
        band = sparse.coo_matrix(band)
        band.eliminate_zeros()
        if left is None or right is None:
            left, right = np.zeros((band.shape[0], 0)), np.zeros((0, band.shape[1]))
        return cls(np.array([band.row, band.col]), band.data, left, right, offset)

    @property
    def band(self) -> Any:
        return sparse.csr_matrix((self.weights, tuple(self.places)), (len(self.left), len(self.offset)))

    def transform(self, X: Any) -> Array:
        X = np.asarray(X, dtype=float)
        mapped: Array = X @ self.band + X @ self.left @ self.right + self.offset
        return mapped

    def lower(self, x: Tensor) -> Tensor:
        terms: list[Tensor] = [x @ self.band] if self.weights.size else []
        terms += [x @ self.left @ self.right] if self.right.size else []
        return sum(terms[1:], terms[0]) + self.offset

    def fit(self, X: Any, y: Any = None) -> "InstrumentMap":
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True


class BiasSlope(RegressorMixin, BaseEstimator):
    """slope × prediction + bias, for each target of a fitted `estimator`."""

    def __init__(self, estimator: Any, slopes: Array, biases: Array) -> None:
        self.estimator = estimator
        self.slopes = slopes
        self.biases = biases

    def predict(self, X: Any) -> Array:
        corrected: Array = reference_output(self.estimator, X) * self.slopes + self.biases
        return corrected[:, 0] if len(self.slopes) == 1 else corrected

    def lower(self, x: Tensor) -> Tensor:
        return lower(self.estimator, x) * self.slopes + self.biases

    def fit(self, X: Any, y: Any = None) -> "BiasSlope":
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True
