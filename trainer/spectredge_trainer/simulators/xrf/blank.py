"""A measured blank, which stands in for the simulated scatter and brings the instrument's own lines."""

from pathlib import Path

import numpy as np
from scipy.signal import savgol_filter

from spectredge.arrays import Array
from spectredge.axis import alignment
from spectredge.errors import InputError
from spectredge.formats import read_spectra
from spectredge_trainer.simulators.xrf.detector import Detectors

FEWEST_COUNTS = 5  # a channel, on average


def read_blank(path: Path, axis: Array) -> Array:
    """[blanks, channels] counts on `axis`, from a file, a table or a folder."""
    spectra = read_spectra(path)
    if spectra.axis is None:
        raise InputError(f"{path} has no energy axis; save it with its calibration")
    change = alignment(
        spectra.axis, axis, source_unit=spectra.unit, target_unit="keV", counts=True, owner="the set-up"
    )
    counts: Array = change.apply(spectra.values)
    if not (counts.min() >= 0 and counts.mean(axis=1).min() >= FEWEST_COUNTS):
        raise InputError(
            f"{path} must hold raw counts, none missing or negative and at least {FEWEST_COUNTS} a channel "
            f"on average, but they run from {counts.min():g} to {counts.max():g}"
        )
    return counts


def draw_blanks(counts: Array, detectors: Detectors, rng: np.random.Generator) -> Array:
    """[n, channels] blanks that could have given a row of `counts`, each drifted as its detector has.

    The row and its noise are drawn for each, so that the false-alarm rate allows for how blanks differ.
    """
    grid = detectors.grid
    window = max(2 * round(grid.fwhm_eV / 1000 / grid.channel_keV / 2) + 1, 5)
    chosen = counts[rng.integers(len(counts), size=len(detectors.channels))]
    drifted = [np.interp(own, grid.axis, row) for own, row in zip(detectors.channels, chosen, strict=True)]
    drawn = rng.poisson(drifted).astype(np.float32)
    smooth: Array = np.maximum(savgol_filter(drawn, window, 2), 0)
    return smooth
