"""What the detector makes of a yield: resolution, calibration, background and counting noise."""

import numpy as np
from scipy import ndimage, signal

from spectredge.arrays import Array
from spectredge_trainer.simulators.rbs.instrument import Beam, Detector, Tolerance, deviation, factor

_FWHM_PER_SIGMA = 2.3548
_TAIL_KEV = (10, 80)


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
    fewest, most = np.log(beam.fluence_particles)
    ions = np.exp(rng.uniform(fewest, most, n)) * factor(tolerance.fluence, rng, n)

    yields = yields * _ripple(n, yields.shape[1], tolerance.shape, rng)
    yields += _background(yields, fine[1], tolerance.background, rng)
    counts = np.empty((n, len(edges_keV) - 1))
    for row in range(n):
        below = np.cumsum(ndimage.gaussian_filter1d(yields[row], widths[row]))
        true_edges = offsets[row] + gains[row] * (edges_keV - detector.offset_keV)
        counts[row] = np.diff(np.interp(true_edges, fine[1:], below))
    counts[:, edges_keV[:-1] < detector.discriminator_keV] = 0
    expected: Array = np.maximum(counts, 0) * (ions * detector.solid_angle_msr)[:, None]
    return expected


def _background(yields: Array, step_keV: float, tolerance: float, rng: np.random.Generator) -> Array:
    """Counts that single scattering does not give, each kind as a share of all counts that is mostly small.

    The detector draws a tail below each edge. Slit scattering spreads an ion's energy evenly below its own,
    and plural scattering mostly far below it. Pile-up is nearly level across the spectrum.
    """
    n = len(yields)
    tail, slit, plural, pile_up = tolerance * rng.random((4, n, 1)) ** 2
    decays = np.exp(-step_keV / rng.uniform(*_TAIL_KEV, n))
    tails = np.array(
        [signal.lfilter([1 - d], [1, -d], row[::-1])[::-1] for d, row in zip(decays, yields, strict=True)]
    )
    spread = _spread_below(yields)
    level = yields.mean(axis=1, keepdims=True)
    background: Array = (
        2 * tail * tails + slit * spread + 4 * plural * _spread_below(spread) + pile_up / 4 * level
    )
    return background


def _spread_below(counts: Array) -> Array:
    return np.cumsum((counts / np.arange(1, counts.shape[1] + 1))[:, ::-1], axis=1)[:, ::-1]


def _ripple(n: int, bins: int, tolerance: float, rng: np.random.Generator) -> Array:
    """[n, bins] smooth factors near 1, for whatever else the simulation lacks."""
    orders = np.arange(1, 9)
    waves = np.cos(np.outer(orders, np.linspace(0, np.pi, bins))) / orders[:, None]
    ripple: Array = np.exp(deviation(tolerance, rng, (n, len(orders))) @ waves)
    return ripple
