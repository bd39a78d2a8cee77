"""What the detector makes of a yield: resolution, calibration, background and counting noise."""

import numpy as np
from scipy import ndimage

from spectredge.arrays import Array
from spectredge_trainer.simulators.rbs.instrument import Beam, Detector, Tolerance, deviation, factor

_FWHM_PER_SIGMA = 2.3548


def fine_edges_keV(beam: Beam, detector: Detector) -> Array:
    """The grid on which yields are computed, once, to be measured many times."""
    step = max(min(detector.fwhm_keV / 8, detector.keV_per_channel), beam.energy_keV / 4096)
    return np.arange(0, 1.1 * beam.energy_keV + 3 * detector.fwhm_keV, step)


def expected_counts(
    yields: Array,
    edges_keV: Array,
    beam: Beam,
    detector: Detector,
    tolerance: Tolerance,
    rng: np.random.Generator,
) -> Array:
    """[spectra, bins] mean counts of the bins that the set-up's calibration puts between `edges_keV`."""
    n, fine = len(yields), fine_edges_keV(beam, detector)
    widths = detector.fwhm_keV * factor(tolerance.fwhm, rng, n) / _FWHM_PER_SIGMA / fine[1]
    gains, offsets = (
        factor(tolerance.gain, rng, n),
        detector.offset_keV + deviation(tolerance.offset_keV, rng, n),
    )
    ions = np.exp(rng.uniform(*np.log(beam.fluence_particles), n)) * factor(tolerance.fluence, rng, n)

    yields = yields + _background(yields, tolerance.background, rng)
    counts = np.empty((n, len(edges_keV) - 1))
    for row in range(n):
        below = np.cumsum(ndimage.gaussian_filter1d(yields[row], widths[row]))
        true_edges = offsets[row] + gains[row] * (edges_keV - detector.offset_keV)
        counts[row] = np.diff(np.interp(true_edges, fine[1:], below))
    counts[:, edges_keV[:-1] < detector.discriminator_keV] = 0
    return np.maximum(counts, 0) * (ions * detector.solid_angle_msr)[:, None]


def _background(yields: Array, tolerance: float, rng: np.random.Generator) -> Array:
    """Counts that single scattering does not give, each kind as a share of all counts that is mostly small.

    Plural and slit scattering spread an ion's energy evenly below its own, or mostly far below it.
    Pile-up is nearly level across the spectrum.
    """
    n, bins = yields.shape
    near, far, level = tolerance * rng.random((3, n, 1)) ** 2
    rising = np.arange(1, bins + 1)
    spread = np.cumsum((yields / rising)[:, ::-1], axis=1)[:, ::-1]
    twice = np.cumsum((spread / rising)[:, ::-1], axis=1)[:, ::-1]
    background: Array = near * spread + 4 * far * twice + level / 4 * yields.mean(axis=1, keepdims=True)
    return background
