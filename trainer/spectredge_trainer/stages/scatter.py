"""Take out what differs from one presentation of a sample to the next: its gain and its offset."""

import numpy as np

from spectredge.arrays import Array
from spectredge_export.compiler.tensor import Tensor
from spectredge_trainer.stages.base import Stage

_TINY = 1e-30  # so that a spectrum of zeros is not 0 / 0; it is the status that refuses one


class AreaNormaliser(Stage):
    """Scale each spectrum to the calibration set's mean Σ|x|, so that counts stay on the scale of counts."""

    def _learn(self, spectra: Array) -> None:
        self.area_ = float(np.abs(spectra).sum(axis=1).mean())

    def _apply(self, spectra: Array) -> Array:
        scaled: Array = spectra / (np.abs(spectra).sum(axis=1, keepdims=True) + _TINY) * self.area_
        return scaled

    def lower(self, x: Tensor) -> Tensor:
        return x / (x.apply("Abs").reduce("Sum") + _TINY) * self.area_


class SNV(Stage):
    """Standard normal variate: (x − mean) / deviation (Barnes et al., Appl. Spectrosc. 43, 1989)."""

    def _apply(self, spectra: Array) -> Array:
        centred = spectra - spectra.mean(axis=1, keepdims=True)
        variance = np.einsum("ij,ij->i", centred, centred)[:, None] / max(spectra.shape[1] - 1, 1)
        scaled: Array = centred / np.sqrt(variance + _TINY)
        return scaled

    def lower(self, x: Tensor) -> Tensor:
        centred, freedom = x - x.reduce("Mean"), max(x.width - 1, 1)
        return (
            centred / (centred.reduce("SumSquare") + freedom * _TINY).apply("Sqrt") * float(np.sqrt(freedom))
        )


class MSC(Stage):
    """Multiplicative scatter correction: (x − a) / b, where x ≈ a + b · the mean calibration spectrum.

    Geladi, MacDougall and Martens, Appl. Spectrosc. 39, 1985.
    """

    def _learn(self, spectra: Array) -> None:
        self.mean_ = spectra.mean(axis=0)

    def _slope_weights(self) -> Array:
        centred = self.mean_ - self.mean_.mean()
        weights: Array = centred[:, None] / (centred @ centred + _TINY)
        return weights

    def _apply(self, spectra: Array) -> Array:
        # With a = mean(x) − b · mean(reference).
        slope = spectra @ self._slope_weights()
        corrected: Array = (spectra - spectra.mean(axis=1, keepdims=True)) / (
            slope + _TINY
        ) + self.mean_.mean()
        return corrected

    def lower(self, x: Tensor) -> Tensor:
        return (x - x.reduce("Mean")) / (x @ self._slope_weights() + _TINY) + float(self.mean_.mean())
