"""A clipped spectrum has several channels at exactly its highest value."""

import numpy as np

from spectredge.arrays import Array

# No rounding makes channels equal that lie apart by this share of the span, and by this many least steps.
_CLEAR_SHARE, _CLEAR_STEPS = 0.01, 20


def top_channels(spectra: Array) -> Array:
    """For each spectrum, how many channels share its highest value."""
    ties: Array = np.sum(spectra == spectra.max(axis=1, keepdims=True), axis=1)
    return ties


def at_full_scale(spectra: Array) -> Array:
    """Which spectra are level at the highest value of the whole set."""
    level: Array = (spectra.max(axis=1) == spectra.max()) & (top_channels(spectra) > 1)
    return level


def plateau_limit(spectra: Array) -> int:
    """How many equal top channels mean clipping: well beyond what the calibration spectra have by chance.

    Clipped ones among them do not count, unless they are the majority, as with a band of total absorption.
    """
    clipped = at_full_scale(spectra)
    usual = spectra if clipped.mean() > 0.5 else spectra[~clipped]
    limit = min(2 * int(np.quantile(top_channels(usual), 0.95, method="lower")) + 2, spectra.shape[1])
    # With few channels or sharp peaks, the highest are always far apart, and even two or three are too many.
    highest = np.sort(np.partition(usual, -limit, axis=1)[:, -limit:])[:, ::-1]
    resolution = np.diff(np.unique(highest)).min(initial=np.inf)
    clear = np.maximum(_CLEAR_SHARE * np.ptp(usual, axis=1, keepdims=True), _CLEAR_STEPS * resolution)
    apart = np.all(highest[:, :1] - highest > clear, axis=0)
    return int(apart.argmax()) + 1 if apart.any() else limit
