"""Kalman filtering along the channels, for a level that walks at random and is read with noise.

    level[k] = level[k − 1] + w,  var w = Q        reading[k] = level[k] + v,  var v = R

The gains depend only on Q / R, never on the readings, so filter and smoother are linear maps.
"""

import numpy as np

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge_export.compiler.tensor import Tensor
from spectredge_trainer.stages.banded import banded_matrix
from spectredge_trainer.stages.base import Stage

_GAINS = np.linspace(0.1, 0.95, 35)  # the settled gains among which the data choose
_SPECTRA_TO_ESTIMATE = 32
_NEGLIGIBLE = 1e-10  # the weight at which the exported kernel ends


class KalmanFilter(Stage):
    """The causal filter. It moves peaks by (1 − K) / K channels at gain K; `KalmanSmoother` does not.

    `noise_ratio` is Q / R, and smaller is smoother. None takes the most likely ratio for the data.
    """

    def __init__(self, noise_ratio: float | None = None) -> None:
        self.noise_ratio = noise_ratio

    def _learn(self, spectra: Array) -> None:
        if self.noise_ratio is not None and not 0 < self.noise_ratio < np.inf:
            raise InputError(f"the Kalman noise ratio must be above 0; got {self.noise_ratio}")
        self.noise_ratio_ = _likeliest_ratio(spectra) if self.noise_ratio is None else float(self.noise_ratio)

    def _variances(self, channels: int) -> Array:
        """P[k] / R, which is also the gain K[k]. Nothing is known before the first reading, so P[0] = R."""
        variances = np.ones(channels)
        for k in range(1, channels):
            prior = variances[k - 1] + self.noise_ratio_
            variances[k] = prior / (prior + 1)
        return variances

    def _apply(self, spectra: Array) -> Array:
        levels = spectra.T.copy()
        self._estimate(levels, self._variances(len(levels)))
        return np.ascontiguousarray(levels.T)

    def _estimate(self, levels: Array, variances: Array) -> None:
        """Turn readings [channels, spectra] into levels, in place."""
        for k in range(1, len(levels)):
            levels[k] = levels[k - 1] + variances[k] * (levels[k] - levels[k - 1])

    def lower(self, x: Tensor) -> Tensor:
        # A reading's weight falls by 1 − K a channel, and K is least at the last one.
        decay = np.clip(1 - self._variances(x.width)[-1], _NEGLIGIBLE, 1 - _NEGLIGIBLE)
        reach = int(np.ceil(np.log(_NEGLIGIBLE) / np.log(decay)))
        filtered: Tensor = x @ banded_matrix(self._apply, x.width, reach)
        return filtered


class KalmanSmoother(KalmanFilter):
    """The filter, then the backward pass of Rauch, Tung and Striebel (AIAA J. 3, 1965). Peaks stay put.

    `noise_ratio` is Q / R, and smaller is smoother. None takes the most likely ratio for the data.
    """

    def _estimate(self, levels: Array, variances: Array) -> None:
        super()._estimate(levels, variances)
        weights = variances / (variances + self.noise_ratio_)
        for k in range(len(levels) - 2, -1, -1):
            levels[k] += weights[k] * (levels[k + 1] - levels[k])


def _likeliest_ratio(spectra: Array) -> float:
    """The likeliest settled gain is the one with the least squared innovations, and Q / R = K² / (1 − K)."""
    readings = spectra[:: -(-len(spectra) // _SPECTRA_TO_ESTIMATE)]
    innovation = np.zeros((len(_GAINS), len(readings)))
    squares = np.zeros_like(innovation)
    for step in np.diff(readings).T:
        innovation = step + (1 - _GAINS[:, None]) * innovation
        squares += innovation**2
    gain = _GAINS[np.log(squares + 1e-300).sum(axis=1).argmin()]
    return float(gain**2 / (1 - gain))
