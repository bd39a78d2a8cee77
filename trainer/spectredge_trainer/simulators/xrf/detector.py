"""A silicon detector: efficiency, escape and sum peaks, shelf, tails, Fano width, gain and offset.

Photons are gathered on a grid whose step grows with the peak width. There every peak has one shape,
so a whole spectrum is broadened by one Fourier transform.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft, sparse

from spectredge.arrays import Array
from spectredge_trainer.simulators.xrf import atoms
from spectredge_trainer.simulators.xrf.keys import Axis, Detector, log_uniform, uniform

FWHM_PER_SIGMA = 2.3548
_FANO_KEV = 0.115 * 3.64e-3  # σ² = noise² + F ε E
_MN_K_ALPHA = 5.895
_SI_K_ALPHA, _SI_EDGE = 1.740, 1.839
_STEPS_PER_SIGMA = 5
_MARGIN_KEV = 1.0
_EVEN_STEP_KEV = 0.02


def sigma(energies: Array, fwhm_eV: float) -> Array:
    """A peak's standard deviation in keV, for a detector with this width at Mn Kα."""
    return np.sqrt((fwhm_eV / 1000 / FWHM_PER_SIGMA) ** 2 + _FANO_KEV * (energies - _MN_K_ALPHA))


def typical_fwhm(detector: Detector) -> float:
    return float(np.sqrt(np.prod(detector.fwhm_eV)))


class Grid:
    """`energies` [points] cover the axis and a margin; `steps` is the keV that each point stands for."""

    def __init__(self, axis: Axis, detector: Detector) -> None:
        self.axis, self.channel_keV = axis.energies, axis.step_eV / 1000
        self.fwhm_eV = typical_fwhm(detector)
        ends = np.array([max(axis.keV[0] - _MARGIN_KEV, 0.5), axis.keV[1] + _MARGIN_KEV])
        # dσ/dE = F ε / 2σ, so steps that are a fixed share of σ are even in σ itself.
        self._first, last = sigma(ends, self.fwhm_eV).tolist()
        self._stride = _FANO_KEV / 2 / _STEPS_PER_SIGMA
        sigmas = np.arange(self._first, last, self._stride)
        self.energies = (ends[0] + (sigmas**2 - self._first**2) / _FANO_KEV).astype(np.float32)
        self.steps = (sigmas / _STEPS_PER_SIGMA).astype(np.float32)
        # Energies add in pile-up, which needs even steps from zero.
        self.even = np.arange(0, ends[1], _EVEN_STEP_KEV)
        self.from_even = self.sticks(self.even)

    def __len__(self) -> int:
        return len(self.energies)

    def locate(self, energies: Array) -> tuple[Array, Array]:
        """The point below each energy and the share of a step beyond it, held within the grid."""
        position = (sigma(np.maximum(energies, self.energies[0]), self.fwhm_eV) - self._first) / self._stride
        below = np.clip(position.astype(int), 0, len(self) - 2)
        return below, np.clip(position - below, 0, 1).astype(np.float32)

    def sticks(self, energies: Array, heights: Array | float = 1.0) -> sparse.csr_array:
        """[energies, points] shares each line between its two points. A line off the grid is dropped."""
        below, beyond = self.locate(energies)
        heights = heights * ((energies > self.energies[0]) & (energies < self.energies[-1]))
        rows = np.tile(np.arange(len(energies)), 2)
        shares = np.r_[(1 - beyond) * heights, beyond * heights].astype(np.float32)
        return sparse.csr_array((shares, (rows, np.r_[below, below + 1])), (len(energies), len(self)))

    def humps(self, energies: Array, widths: Array, areas: Array) -> Array:
        """[n, points] Gaussians with a width of their own, from arguments that are [n, humps]."""
        total = np.zeros((len(areas), len(self)), np.float32)
        areas = areas * ((energies > self.energies[0]) & (energies < self.energies[-1]))
        widths = np.maximum(widths, self.steps[-1] / 2)
        for column in np.stack(np.broadcast_arrays(energies, widths, areas), dtype=np.float32).T.swapaxes(
            1, 2
        ):
            rows = np.flatnonzero(column[2])
            centre, width, area = column[:, rows, None]
            squares = np.minimum(((self.energies - centre) / width) ** 2, 80)
            total[rows] += area / width * np.exp(-0.5 * squares)
        return total * (self.steps / np.float32(np.sqrt(2 * np.pi)))

    def read(self, values: Array, energies: Array) -> Array:
        """Interpolate each row of `values` [n, points] at its own `energies` [n, any]."""
        below, beyond = self.locate(energies)
        below = below + len(self) * np.arange(len(values))[:, None]
        lower = values.take(below)
        between: Array = lower + beyond * (values.take(below + 1) - lower)
        return between


@dataclass(frozen=True, eq=False)
class Detectors:
    """One for each spectrum. `widening` [n, 1] is its peak width over the grid's typical one.

    `absorbers` [n, 3] are the g/cm² of air, window and crystal. `channels` [n, channels] are the energies
    that its channels really hold. `transfer` is the Fourier transform of its peak shape.
    """

    grid: Grid
    widening: Array
    absorbers: Array
    channels: Array
    transfer: Array
    escape: Array
    shelf: Array
    pile_up: Array

    @classmethod
    def draw(
        cls, keys: Detector, grid: Grid, air_g_cm2: Array, rng: np.random.Generator, drift: Array | float = 0
    ) -> "Detectors":
        """`drift` [n, channels] is a further error of the energy calibration, in keV."""
        n = len(air_g_cm2)
        widening = log_uniform(rng, keys.fwhm_eV, n, 1) / grid.fwhm_eV
        window = uniform(rng, keys.window_um, n, 1) * 1e-4 * atoms.density("Be")
        crystal = log_uniform(rng, keys.silicon_um, n, 1) * 1e-4 * atoms.density("Si")
        gain, offset = rng.standard_normal((2, n, 1), np.float32)
        channels = grid.axis.astype(np.float32) * (1 + keys.gain_error * gain)
        channels += keys.offset_error_eV / 1000 * offset + drift
        pile_up = log_uniform(rng, keys.pile_up, n, 1)
        transfer = _peak_shape(len(grid), widening, log_uniform(rng, keys.tail, n, 1), pile_up, rng)
        escape, shelf = rng.uniform(0.75, 1.25, (n, 1)), log_uniform(rng, keys.shelf, n, 1)
        absorbers = np.hstack([air_g_cm2, window, crystal])
        values = widening, absorbers, channels, transfer, escape, shelf, pile_up
        return cls(grid, *(value.astype(np.float32) if np.isrealobj(value) else value for value in values))

    def efficiency(self, attenuation: Array) -> Array:
        """[n, energies], given the elements' `attenuation` [92, energies]."""
        materials = np.array([atoms.fractions(name) for name in (atoms.AIR, "Be", "Si")], np.float32)
        coefficients = materials @ attenuation
        reaching = np.exp(-np.minimum(self.absorbers[:, :2] @ coefficients[:2], 30))
        stopped: Array = reaching * -np.expm1(-self.absorbers[:, 2:] * coefficients[2])
        return stopped

    def sum_peaks(self, evenly: Array, total: Array) -> Array:
        """[n, points] from pairs of photons. `pile_up` is the share that meets another.

        `evenly` is from `Response.evenly`, and `total` [n, 1] counts the photons of every energy.
        """
        size = fft.next_fast_len(2 * evenly.shape[1], real=True)
        pairs = fft.irfft(fft.rfft(evenly / (total + 1e-30), size) ** 2, size)[:, : evenly.shape[1]]
        photons: Array = (pairs * (total * self.pile_up / 2)) @ self.grid.from_even
        return photons

    def record(self, photons: Array) -> Array:
        """[n, channels] expected counts, from the `photons` [n, points] detected on the grid."""
        size = 2 * (self.transfer.shape[1] - 1)
        broadened = fft.irfft(fft.rfft(photons, size) * self.transfer, size)[:, : len(self.grid)]
        a_channel = broadened * (self.grid.channel_keV / self.grid.steps)
        counts: Array = np.maximum(self.grid.read(a_channel, self.channels), 0)
        return counts


class Response:
    """Where the detector puts the photons of some fixed energies."""

    def __init__(self, grid: Grid, energies: Array) -> None:
        self._steps = grid.steps
        self._peaks = grid.sticks(energies)
        self._escapes = grid.sticks(energies - _SI_K_ALPHA, escape_share(energies))
        self._shelf_ends = grid.sticks(np.minimum(energies, grid.energies[-2]), 1 / energies)
        shares = np.maximum(1 - np.abs(energies[:, None] - grid.even) / _EVEN_STEP_KEV, 0)
        self._even = sparse.csr_array(shares.astype(np.float32))

    def peaks(self, areas: Array, detectors: Detectors) -> Array:
        """[n, points] full-energy and escape peaks."""
        photons: Array = areas @ self._peaks + detectors.escape * (areas @ self._escapes)
        return photons

    def evenly(self, areas: Array) -> Array:
        """[n, even steps] the full-energy peaks, with no width."""
        photons: Array = areas @ self._even
        return photons

    def shelf(self, areas: Array, detectors: Detectors) -> Array:
        """[n, points] the photons whose charge is partly lost, spread evenly below their energy."""
        from_above = np.cumsum((areas @ self._shelf_ends)[:, ::-1], axis=1)[:, ::-1]
        photons: Array = from_above * self._steps * detectors.shelf
        return photons


def escape_share(energies: Array) -> Array:
    """At normal incidence: ½ ω (1 − 1/r) [1 − m ln(1 + 1/m)], m = μ(Si Kα)/μ(E), and ω (1 − 1/r) = 0.043."""
    silicon = atoms.attenuation(np.r_[_SI_K_ALPHA, energies])[atoms.SYMBOLS.index("Si")]
    ratio = silicon[0] / silicon[1:]
    shares: Array = 0.5 * 0.043 * (1 - ratio * np.log1p(1 / ratio)) * (energies > _SI_EDGE)
    return shares


def _peak_shape(points: int, widening: Array, tail: Array, pile_up: Array, rng: np.random.Generator) -> Array:
    """A Gaussian with a short and a long exponential tail below it, and one above from partial pile-up."""
    n, size = len(tail), 2 * fft.next_fast_len(3 * points // 4, real=True)  # room for the tails to die away
    omega = (2 * np.pi * _STEPS_PER_SIGMA * fft.rfftfreq(size)).astype(np.float32)  # radians a σ
    omega = omega[omega * widening.min() < 6.5]  # beyond this the Gaussian is below float32's resolution
    shares = np.stack([tail, tail * rng.uniform(0, 0.4, (n, 1)), pile_up * rng.uniform(0, 0.3, (n, 1))])
    lengths = np.stack([uniform(rng, span, n, 1) for span in ((0.7, 2.5), (3, 10), (-12, -2))])
    tails = shares.astype(np.float32) / (1 - 1j * omega * lengths.astype(np.float32))
    transfer = np.zeros((n, size // 2 + 1), np.complex64)
    transfer[:, : len(omega)] = (1 - shares.sum(0) + tails.sum(0)) * np.exp(-0.5 * (omega * widening) ** 2)
    return transfer
