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

    `window=None` takes 15, or all that a shorter spectrum has. The result is `scipy.signal.savgol_filter`'s,
    without the half second that its import takes.
    """

    def __init__(self, window: int | None = None, derivative: int = 0, order: int = 2) -> None:
        self.window = window
        self.derivative = derivative
        self.order = order

    def _learn(self, spectra: Array) -> None:
        widest = min(15, (spectra.shape[1] - 1) // 2 * 2 + 1)
        self.window_ = widest if self.window is None else self.window
        if self.window_ % 2 == 0 or not 0 <= self.derivative <= min(self.order, self.window_ - 1):
            raise InputError(
                "Savitzky-Golay needs an odd window and a derivative within the order; got window "
                f"{self.window_}, derivative {self.derivative} and order {self.order}"
            )
        if self.window_ > spectra.shape[1]:
            raise InputError(
                f"a Savitzky-Golay window of {self.window_} is wider than its input "
                f"(n_features = {spectra.shape[1]}); narrow it"
            )

    def _apply(self, spectra: Array) -> Array:
        half, order = self.window_ // 2, min(self.order, self.window_ - 1)
        positions = np.linspace(-1, 1, self.window_)
        polynomials = np.linalg.pinv(np.polynomial.polynomial.polyvander(positions, order))
        derivatives = np.polynomial.polynomial.polyder(polynomials, self.derivative, 1 / max(half, 1))
        weights = np.polynomial.polynomial.polyval(positions, derivatives)  # [from channel, at channel]
        filtered: Array = ndimage.correlate1d(spectra, weights[:, half])
        filtered[:, : half + 1] = spectra[:, : self.window_] @ weights[:, : half + 1]
        filtered[:, -half - 1 :] = spectra[:, -self.window_ :] @ weights[:, half:]
        return filtered

    def lower(self, x: Tensor) -> Tensor:
        matrix = banded_matrix(self._apply, x.width, self.window_ - 1)
        matrix.eliminate_zeros()
        filtered: Tensor = x @ matrix
        return filtered
