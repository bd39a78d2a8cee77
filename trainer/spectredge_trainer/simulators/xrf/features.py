"""What the default form sees: along the spectrum, its level and how far a peak stands out of the noise."""

from functools import cached_property

import numpy as np
from scipy import sparse

from spectredge.arrays import Array
from spectredge_export.compiler.tensor import Tensor, concatenate
from spectredge_trainer.simulators.xrf.detector import FWHM_PER_SIGMA, sigma
from spectredge_trainer.stages.base import Stage

# Each filter fits a peak and a polynomial background: (peak width, reach in peak widths, degree).
_FILTERS = ((0.9, 2.2, 1), (1.0, 4.5, 1), (1.0, 10.0, 3))
_CLOSE_FWHM = 5.0  # this near to a line that is looked for, the points are dense
_DENSE_FWHM, _SPARSE_FWHM = 0.3, 0.7
_KNEE = 3.0  # standard deviations, above which a peak's significance is compressed


class PeakSignificance(Stage):
    """Counts on `axis` become four numbers at each of `points_`: the log of the level, and three z-scores.

    A z-score is h·x / √(h²·x + 1) for a filter h that is blind to the background. It means the same at any
    exposure and on any continuum, which is what lets a net carry over from simulation to an instrument.
    `weights` [tube settings, lines] say how much each setting counts at each of the lines' `centres`.
    """

    def __init__(self, axis: Array, centres: Array, fwhm_eV: float, weights: Array) -> None:
        self.axis = axis
        self.centres = centres
        self.fwhm_eV = fwhm_eV
        self.weights = weights

    def _learn(self, spectra: Array) -> None:
        points = [self.axis[0] + self.fwhm_eV / 1000]
        while True:
            fwhm = FWHM_PER_SIGMA * float(sigma(np.array(points[-1]), self.fwhm_eV))
            is_close = np.abs(self.centres - points[-1]).min() < _CLOSE_FWHM * fwhm
            following = points[-1] + fwhm * (_DENSE_FWHM if is_close else _SPARSE_FWHM)
            if following > self.axis[-1] - fwhm / 2:
                break
            points.append(following)
        self.points_ = np.array(points)
        self.__dict__.pop("_kernels", None)

    @cached_property
    def _kernels(self) -> tuple[sparse.csr_array, sparse.csr_array, sparse.csr_array, Array]:
        """The sum over the settings, the levels, the filters, and the order that interleaves those two."""
        rising = np.argsort(self.centres)
        weights = [np.interp(self.axis, self.centres[rising], row[rising]) for row in self.weights]
        offsets = (self.axis[:, None] - self.points_) / sigma(self.points_, self.fwhm_eV)
        levels = np.exp(-2 * offsets**2) * (np.abs(offsets) < 1.5)
        peaks = np.transpose([_peak_filter(column, *shape) for column in offsets.T for shape in _FILTERS])
        count = len(self.points_)
        order = np.c_[np.arange(count), count + np.arange(peaks.shape[1]).reshape(count, -1)].ravel()
        merging = sparse.vstack([sparse.diags(row) for row in weights])
        return sparse.csr_array(merging), sparse.csr_array(levels), sparse.csr_array(peaks), order

    def _apply(self, spectra: Array) -> Array:
        merging, levels, peaks, order = self._kernels
        positive = np.maximum(spectra, 0)
        counts, variances = positive @ merging, positive @ merging**2
        scores = counts @ peaks / np.sqrt(variances @ peaks**2 + 1)
        features: Array = np.hstack([np.log(counts @ levels + 1), np.arcsinh(scores / _KNEE)])[:, order]
        return features

    def lower(self, x: Tensor) -> Tensor:
        merging, levels, peaks, order = self._kernels
        counts, variances = (x.apply("Relu") @ matrix for matrix in (merging, merging**2))
        if len(self.weights) > 1:  # folded, the filters would run over each setting
            counts, variances = counts.kept(), variances.kept()
        scores = (counts @ peaks) / (variances @ peaks**2 + 1).apply("Sqrt") / _KNEE
        # asinh z = sign z · ln(|z| + √(z² + 1)), since onnxruntime has no float64 Asinh.
        size = (scores.apply("Abs") + (scores * scores + 1).apply("Sqrt")).apply("Log")
        return concatenate([(counts @ levels + 1).apply("Log"), size * scores.apply("Sign")]).columns(order)


def _peak_filter(offsets: Array, width: float, reach: float, degree: int) -> Array:
    """[channels] a peak, less the polynomial that fits it best under a window with soft ends."""
    offsets = offsets / width
    window = np.clip(reach + 0.5 - np.abs(offsets), 0, 1)
    peak, inside = np.exp(-0.5 * offsets**2), window > 0
    basis = np.vander(offsets[inside], min(degree + 1, inside.sum()))
    root = np.sqrt(window[inside])
    peak[inside] -= basis @ np.linalg.lstsq(basis * root[:, None], peak[inside] * root, rcond=None)[0]
    kernel: Array = peak * window
    return kernel / max(np.abs(kernel).max(), 1e-9)
