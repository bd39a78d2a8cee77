"""What the outlier scores see of an XRF spectrum."""

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline

from spectredge.arrays import Array
from spectredge_export.compiler.lower import lower
from spectredge_export.compiler.tensor import Tensor, concatenate
from spectredge_trainer.stages.base import Stage

_BAND_EV, _LAG_EV = 200, 20
_FOURTH_DIFFERENCE = (1.0, -4.0, 6.0, -4.0, 1.0)
_QUIET = 0.05  # standard deviations
_LOUD = 0.55  # the mean of tanh(z² / 2) is 0.33 for counts, and strong peaks add a little
_EMPTY = 1e-3  # counts
_WEIGHT = 100.0  # enough to make the quiet share a principal component of its own
_SURE = 0.95  # a spectrum without peaks may well be shifted, so its probability of a fault is near a half
_ALARM = 1e4  # takes a slight excess over _LOUD or _SURE beyond every limit of the outlier scores


class CountingOutline(Stage):
    """The log of the counts in coarse bands, the share of quiet channels, and any excess of noise.

    A verdict rests on Poisson noise. A spectrum in counts a second would read as empty, and a scaled one as
    full of peaks: the last two numbers make such a spectrum an outlier.
    """

    def __init__(self, step_eV: float, parts: int = 1) -> None:
        self.step_eV = step_eV
        self.parts = parts

    def _matrices(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        channels, lag = self.n_features_in_ // self.parts, max(round(_LAG_EV / self.step_eV), 1)
        band = np.arange(channels) * round(channels * self.step_eV / _BAND_EV) // channels
        bands = sparse.csr_array((np.ones(channels), (np.arange(channels), band)))
        differences = sparse.diags(_FOURTH_DIFFERENCE, -lag * np.arange(5), (channels, channels - 4 * lag))
        return tuple(
            sparse.csr_array(sparse.block_diag([each] * self.parts)) for each in (bands, differences)
        )

    def _apply(self, spectra: Array) -> Array:
        bands, differences = self._matrices()
        counts = np.maximum(spectra, 0)
        variances = counts @ differences**2
        squares = (counts @ differences) ** 2 / (variances + _EMPTY)
        quiet = np.exp(-squares / (2 * _QUIET**2)) * variances / (variances + _EMPTY)
        loud = np.maximum(np.tanh(squares / 2).mean(axis=1) - _LOUD, 0)
        return np.column_stack([np.log(counts @ bands + 1), _WEIGHT * quiet.mean(1), _ALARM * loud])

    def lower(self, x: Tensor) -> Tensor:
        bands, differences = self._matrices()
        counts = x.apply("Relu")
        variances, changes = (counts @ differences**2).kept(), (counts @ differences).kept()
        squares = changes * changes / (variances + _EMPTY)
        quiet = (squares / (-2 * _QUIET**2)).apply("Exp") * (variances / (variances + _EMPTY))
        loud = ((squares / 2).apply("Tanh").reduce("Mean") - _LOUD).apply("Relu")
        return concatenate([(counts @ bands + 1).apply("Log"), quiet.reduce("Mean") * _WEIGHT, loud * _ALARM])


class XrfGuard(Stage):
    """The fitted `outline`, and a number that is 0 unless the net `faults` is sure of a fault."""

    def __init__(self, outline: CountingOutline, faults: Pipeline) -> None:
        self.outline = outline
        self.faults = faults

    def _apply(self, spectra: Array) -> Array:
        alarm = _ALARM * np.maximum(self.faults.predict_proba(spectra) - _SURE, 0)
        return np.hstack([self.outline.transform(spectra), alarm])

    def lower(self, x: Tensor) -> Tensor:
        return concatenate([self.outline.lower(x), (lower(self.faults, x) - _SURE).apply("Relu") * _ALARM])
