"""The ways to turn a secondary spectrum into the primary's. Each is affine, and so is any blend of them.

A method first corrects each channel from its neighbours, and may then filter out what still differs.
"""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, ndimage, sparse
from sklearn.utils.extmath import randomized_svd

from spectredge.arrays import Array
from spectredge_trainer.transfer.channels import banded
from spectredge_trainer.transfer.estimators import InstrumentMap

WINDOWS = (0, 1, 7, 17)
_REGIONS = (1, 4, 10)
_NOISES = (1.0, 0.1, 0.01, 0.001)
_MOST_SIGNALS, _MOST_DIFFERENCES = 120, 30
# Neighbouring channels need much the same correction, so their normal equations are pooled over this many.
_POOLED_CHANNELS = 5
_RIDGE = 1e-3


class Method(NamedTuple):
    """`window` is the channels that correct one channel; with 0 only the mean difference is removed.

    With `regions`, the filter follows, and `noise` is its white noise relative to what still differs.
    """

    window: int
    regions: int = 0
    noise: float = 0.0

    @property
    def family(self) -> str:
        direct = {0: "offset", 1: "gain"}.get(self.window, f"pds:{self.window}")
        return f"{direct},wiener" if self.regions else direct


METHODS = [Method(window) for window in WINDOWS] + [
    Method(*way) for way in product(WINDOWS, _REGIONS, _NOISES)
]


def direct_map(source: Array, goal: Array, resampling: Any, window: int) -> InstrumentMap:
    """Piecewise direct standardisation (Wang, Veltkamp and Kowalski, Anal. Chem. 63, 1991), with an offset.

    The ridge pulls each channel's weights towards one common gain, not towards zero.
    """
    band = resampling
    if window:
        S, P = source @ resampling, goal - goal.mean(axis=0)
        S = S - S.mean(axis=0)
        gain, channels = np.vdot(S, P) / np.vdot(S, S), S.shape[1]
        rows = np.arange(channels) + np.arange(window)[:, None] - window // 2
        neighbours = S.T[np.clip(rows.T, 0, channels - 1)]  # [channels, window, samples]
        gram, moment = (
            ndimage.gaussian_filter1d(neighbours @ other, _POOLED_CHANNELS, axis=0)
            for other in (neighbours.transpose(0, 2, 1), (P - gain * S).T[:, :, None])
        )
        sizes = np.trace(gram, axis1=1, axis2=2)
        ridge = _RIDGE * (sizes + 0.01 * sizes.mean())[:, None, None] * np.eye(window)
        weights = np.linalg.solve(gram + ridge, moment)[:, :, 0].T
        weights[window // 2] += gain
        band = resampling @ banded(rows, weights, channels)
    return InstrumentMap.of(band, goal.mean(axis=0) - source.mean(axis=0) @ band)


class Standardisation:
    """Every method, fitted to `secondary` and `primary` spectra of the same samples.

    The Wiener filter gives the likeliest primary spectrum, μ + C (C + D + λI)⁻¹ (x − μ). C is the covariance
    of the `population` of primary spectra, and D that of the differences which the direct map leaves. To a
    linear model this does what training it again with such differences added would do.
    """

    def __init__(self, secondary: Array, primary: Array, population: Array, resampling: Any) -> None:
        self.direct = {window: direct_map(secondary, primary, resampling, window) for window in WINDOWS}
        self.mean = population.mean(axis=0)
        self.signals = _root(population - self.mean, _MOST_SIGNALS)
        self.filters: dict[Method, Array] = {}
        for window, direct in self.direct.items():
            differences = _root(direct.transform(secondary) - primary, _MOST_DIFFERENCES)
            self.filters.update(self._filters(window, differences))

    def _filters(self, window: int, differences: Array) -> Iterator[tuple[Method, Array]]:
        """[channels, signals] matrices. With C + D = ZᵀZ, the inverse is taken among the few rows of Z."""
        channels = len(self.mean)
        power = (np.vdot(differences, differences) + 1e-12 * np.vdot(self.signals, self.signals)) / channels
        for regions in _REGIONS:
            Z = np.vstack([self.signals, _by_region(differences, regions)])
            values, vectors = linalg.eigh(Z @ Z.T, driver="evd")
            for noise in _NOISES:
                inverse = vectors / (np.abs(values) + noise * power) @ vectors[: len(self.signals)].T
                yield Method(window, regions, noise), Z.T @ inverse

    def blend(self, weights: Mapping[Method, float]) -> InstrumentMap:
        """The weighted mean of these methods' maps."""
        inputs, channels = self.direct[0].band.shape
        band, left = sparse.csr_matrix((inputs, channels)), np.zeros((inputs, len(self.signals)))
        offset = np.zeros(channels)
        for method, weight in weights.items():
            direct = self.direct[method.window]
            if method.regions:
                scores = self.filters[method]
                left += weight * (direct.band @ scores)
                offset += weight * (self.mean + (direct.offset - self.mean) @ scores @ self.signals)
            else:
                band, offset = band + weight * direct.band, offset + weight * direct.offset
        return InstrumentMap.of(band, offset, left if left.any() else None, self.signals)


def _root(deviations: Array, most: int) -> Array:
    """At most `most` rows R, where RᵀR is the covariance."""
    root: Array = deviations / np.sqrt(len(deviations) - 1)
    if len(root) <= most:
        return root
    _, singular, directions = randomized_svd(root, min(most, root.shape[1]), n_iter=2, random_state=0)
    leading: Array = singular[:, None] * directions
    return leading


def _by_region(root: Array, regions: int) -> Array:
    """Each row cut into overlapping pieces, which keeps the variance and weakens far correlations.

    A few samples show few of the ways to differ; letting each region differ by itself adds others.
    """
    channels = root.shape[1]
    bells = np.exp(-((np.linspace(0, regions - 1, channels) - np.arange(regions)[:, None]) ** 2))
    pieces: Array = (root[:, None] * bells / np.linalg.norm(bells, axis=0)).reshape(-1, channels)
    return pieces
