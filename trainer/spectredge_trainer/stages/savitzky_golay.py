"""Smoothing and derivatives by local polynomials (Savitzky and Golay, Anal. Chem. 36, 1964)."""

import numpy as np
from scipy import ndimage

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge_export.compiler.tensor import Tensor
from spectredge_trainer.stages.banded import banded_matrix
from spectredge_trainer.stages.base import Stage


class SavitzkyGolay(Stage):
    """The derivative, per channel, of a polynomial fitted to `window` channels. Keeps the edge channels.

    It equals `scipy.signal.savgol_filter`, whose import takes longer than most calibrations.
    """

    def __init__(self, window: int = 15, derivative: int = 0, order: int = 2) -> None:
        self.window = window
        self.derivative = derivative
        self.order = order

    def _learn(self, spectra: Array) -> None:
        if self.window % 2 == 0 or not 0 <= self.derivative <= self.order < self.window:
            raise InputError(
                "Savitzky-Golay needs an odd window and 0 ≤ derivative ≤ order < window; got window "
                f"{self.window}, derivative {self.derivative} and order {self.order}"
            )
        if self.window > spectra.shape[1]:
            raise InputError(
                f"a Savitzky-Golay window of {self.window} is wider than its input "
                f"(n_features = {spectra.shape[1]}); narrow it"
            )

    def _apply(self, spectra: Array) -> Array:
        half = self.window // 2
        positions = np.linspace(-1, 1, self.window)
        polynomials = np.linalg.pinv(np.polynomial.polynomial.polyvander(positions, self.order))
        derivatives = np.polynomial.polynomial.polyder(polynomials, self.derivative, 1 / max(half, 1))
        weights = np.polynomial.polynomial.polyval(positions, derivatives)  # [from channel, at channel]
        filtered: Array = ndimage.correlate1d(spectra, weights[:, half])
        filtered[:, : half + 1] = spectra[:, : self.window] @ weights[:, : half + 1]
        filtered[:, -half - 1 :] = spectra[:, -self.window :] @ weights[:, half:]
        return filtered

    def lower(self, x: Tensor) -> Tensor:
        matrix = banded_matrix(self._apply, x.width, self.window - 1)
        matrix.eliminate_zeros()
        return x @ matrix
