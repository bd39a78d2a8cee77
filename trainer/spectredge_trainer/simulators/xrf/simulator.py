"""XRF spectra of random samples on random instruments, a few hundred at a time.

Fluorescence is primary only, in a flat and even layer of mass m a cm². For photons I(E) on the sample,

    area = c Σ I(E) σ(E) (1 − exp(−χ m)) / χ,    χ = μ(E) / sin ψ₁ + μ(line) / sin ψ₂,

with one effective μ(E) for each line, which makes the sum a matrix product. Scatter follows the same law.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from spectredge.arrays import Array
from spectredge_trainer.simulators.xrf import atoms
from spectredge_trainer.simulators.xrf.blank import draw_blanks
from spectredge_trainer.simulators.xrf.detector import FWHM_PER_SIGMA, Detectors, Grid, Response, sigma
from spectredge_trainer.simulators.xrf.keys import Tube, log_uniform, uniform
from spectredge_trainer.simulators.xrf.samples import Samples
from spectredge_trainer.simulators.xrf.tube import Beams, Source, ripple

if TYPE_CHECKING:
    from spectredge_trainer.simulators.xrf.setup import XrfSetup

FAINTEST_SNR = 2.0
_PLAIN_SNR = 40.0
_PILOT_SPECTRA = 200
_SNR_WINDOW_FWHM = 1.2
_ELECTRON_KEV = 511.0


@dataclass(frozen=True, eq=False)
class Exposures:
    """One tube setting. `yields` [n, lines] are the counts that a mass fraction of 1 would give.

    `background` [n, channels] is all but the sample's own lines.
    """

    yields: Array
    background: Array


@dataclass(frozen=True, eq=False)
class Batch:
    """`expected` is [n, channels × tube settings]. `snr` is [n, elements], and 0 for an absent element."""

    expected: Array
    snr: Array
    fractions: Array
    exposures: list[Exposures]
    detectors: Detectors


class Simulator:
    def __init__(self, setup: "XrfSetup") -> None:
        self.setup = setup
        self.grid = Grid(setup.axis, setup.detector)
        self.lines = setup.lines
        self.response = Response(self.grid, self.lines.energy)
        self._targets = [atoms.SYMBOLS.index(symbol) for symbol in setup.elements]
        self._main = setup.main_lines.T.astype(np.float32)
        self._settings = [
            _Setting(self, tube, blank) for tube, blank in zip(setup.tube, setup.blanks, strict=True)
        ]

    def draw(
        self, n: int, rng: np.random.Generator, borderline: bool = False, drift: Array | float = 0
    ) -> Batch:
        """An amount too faint for any method to see is left out, so that every label can be decided.

        With `borderline`, each element that is not plain to see is drawn again, as absent or as faint at
        even odds. Those are the cases from which a model learns most.
        """
        setup = self.setup
        samples = Samples.draw(setup.sample, n, rng)
        air = uniform(rng, setup.geometry.air_mm, n, 1) / 10 * atoms.AIR_G_CM3
        detectors = Detectors.draw(setup.detector, self.grid, air, rng, drift)
        # The tables of L and M lines are about three times less certain than those of K lines.
        errors = setup.detector.line_error * np.where(np.char.startswith(self.lines.name, "K"), 1, 3)
        ratios = np.exp(errors.astype(np.float32) * rng.standard_normal((n, len(errors)), np.float32))
        exposures = [setting.draw(samples, detectors, ratios, rng) for setting in self._settings]

        fractions = samples.fractions.copy()
        sensitivity = self._sensitivity(fractions, exposures, detectors)
        amounts = fractions[:, self._targets]
        if borderline:
            faint = log_uniform(rng, (FAINTEST_SNR, _PLAIN_SNR), *amounts.shape) / (sensitivity + 1e-9)
            faint *= (rng.random(amounts.shape) < 0.5) & (faint < 1)
            amounts = np.where(amounts * sensitivity < _PLAIN_SNR, faint, amounts)
        amounts *= amounts * sensitivity >= FAINTEST_SNR
        fractions[:, self._targets] = amounts
        expected = self.fluorescence(fractions, exposures, detectors)
        expected += np.hstack([exposure.background for exposure in exposures])
        return Batch(expected, amounts * sensitivity, fractions, exposures, detectors)

    def fluorescence(self, fractions: Array, exposures: list[Exposures], detectors: Detectors) -> Array:
        """[n, channels × tube settings] the counts from the lines of these mass `fractions` alone."""
        areas = (exposure.yields * fractions[:, self.lines.element] for exposure in exposures)
        return np.hstack([detectors.record(self.response.peaks(area, detectors)) for area in areas])

    def setting_weights(self, rng: np.random.Generator) -> Array:
        """[tube settings, elements] signal over background, which weighs a sum best, up to 1."""
        channels = np.searchsorted(self.grid.axis, self.setup.centres)
        exposures = self.draw(_PILOT_SPECTRA, rng).exposures
        ratios = [each.yields @ self._main / (each.background[:, channels] + 1) for each in exposures]
        typical = np.median(ratios, axis=1).astype(float) + 1e-30
        weights: Array = typical / typical.max(axis=0)
        return weights

    def _sensitivity(self, fractions: Array, exposures: list[Exposures], detectors: Detectors) -> Array:
        """[n, elements] the signal-to-noise ratio for a mass fraction of 1.

        That is the main line's area over the root of all else within 1.2 FWHM. Settings add in quadrature.
        """
        centres, axis = self.setup.centres, self.grid.axis
        reach = _SNR_WINDOW_FWHM * FWHM_PER_SIGMA * sigma(centres, self.grid.fwhm_eV) * detectors.widening
        starts, ends = np.searchsorted(axis, [centres - reach, centres + reach]).clip(1, len(axis)) - 1
        squares = np.zeros(reach.shape)
        for exposure in exposures:
            unit = exposure.yields @ self._main
            net = unit * fractions[:, self._targets]
            total = self.fluorescence(fractions, [exposure], detectors) + exposure.background
            running = np.cumsum(total, axis=1, dtype=float)
            inside = np.take_along_axis(running, ends, axis=1) - np.take_along_axis(running, starts, axis=1)
            # A peak on nothing still needs a few counts, and the window misses a little of a strong one.
            squares += unit.astype(float) ** 2 / np.maximum(inside - net, 1 + 0.005 * net)
        return np.sqrt(squares)


class _Setting:
    """The tables of one tube setting, over its energies, the grid's and the lines' side by side."""

    def __init__(self, simulator: Simulator, tube: Tube, blank: Array | None) -> None:
        setup = simulator.setup
        self.tube, self.blank = tube, blank
        self.grid, self.lines, self.response = simulator.grid, simulator.lines, simulator.response
        self.source = Source(tube, self.grid.energies)
        self._source_response = Response(self.grid, self.source.energies)
        self._satellite_shares = setup.detector.satellites
        mains = np.array([self.lines.main(symbol, *setup.axis.keV) for symbol in tube.stray], bool)
        self._stray_yields, self._stray_families = self._stray_tables(mains.reshape(-1, len(self.lines)))
        self._blank_sample = atoms.fractions(setup.sample[0].matrix[0])[None].astype(np.float32)
        self._blank_mass = float(np.sqrt(np.prod(setup.sample[0].mass_mg_cm2))) / 1000

        angles = np.radians([setup.geometry.incidence_deg, setup.geometry.takeoff_deg])
        self._path_in, self._path_out = (1 / np.sin(angles)).tolist()
        self._angle = float(angles.sum())
        scattered = np.r_[self.source.energies, self.grid.energies]
        self._ends = [len(self.source.energies), len(scattered)]
        self._attenuation = atoms.attenuation(np.r_[scattered, self.lines.energy]).astype(np.float32)
        self._rayleigh, self._compton = np.array(atoms.scattering(scattered, self._angle), np.float32)
        self._fluorescence = (self.lines.cross_sections(self.source.energies) / (4 * np.pi)).astype(
            np.float32
        )

    def draw(
        self, samples: Samples, detectors: Detectors, ratios: Array, rng: np.random.Generator
    ) -> Exposures:
        n, grid, (bands, points) = len(ratios), self.grid, self._ends
        beams = self.source.draw(detectors.absorbers[:, :1], rng)
        efficiency = detectors.efficiency(self._attenuation)
        yields = self._yields(samples, beams) * ratios * efficiency[:, points:]
        beam = np.hstack([beams.photons, beams.continuum * grid.steps]) * efficiency[:, :points]
        albedo = self._albedo(samples.fractions, samples.mass)
        scatter, continuum = np.hsplit(beam * albedo, [bands])

        on_axis = (self.lines.energy > grid.axis[0]) & (self.lines.energy < grid.axis[-1])
        areas = yields * samples.fractions[:, self.lines.element]
        arriving = np.hstack([scatter, areas])
        sharp = self.response.evenly(areas) + self._source_response.evenly(scatter * self.source.is_line)
        own = detectors.sum_peaks(sharp, arriving.sum(axis=1, keepdims=True))
        own += self.response.shelf(areas, detectors) + self._satellites(areas * on_axis, rng)
        own += self.response.peaks(self._stray_lines(arriving, rng), detectors)
        own += self._diffraction(samples, continuum, rng)
        scattered = continuum + self._tube_lines(samples, scatter, rng)
        # Hard photons also leave Compton electrons in the crystal, so their shelf is far from level.
        slope = np.exp(ripple(grid.energies, 3 * self.tube.continuum_error, n, rng))
        scattered += self._source_response.shelf(scatter, detectors) * slope
        background = detectors.record(scattered)

        of_matrix = (yields * samples.matrix[:, self.lines.element]) @ on_axis + background.sum(axis=1)
        # No exposure is exact, and a net that took it to be would read a brighter spectrum as more lines.
        counts = log_uniform(rng, self.tube.counts, n) * rng.lognormal(0, self.tube.continuum_error, n)
        scale = (counts / of_matrix).astype(np.float32)[:, None]
        if self.blank is not None:
            # A sample scatters more or less than the blank does, and has absorption edges of its own.
            relative = (albedo / self._albedo(self._blank_sample, self._blank_mass))[:, bands:]
            relative *= np.exp(ripple(grid.energies, self.tube.continuum_error, n, rng))
            measured = draw_blanks(self.blank, detectors, rng) * grid.read(relative, detectors.channels)
            background = measured * (background.sum(axis=1) / measured.sum(axis=1))[:, None]
        return Exposures(yields * scale, (background + detectors.record(own)) * scale)

    def _yields(self, samples: Samples, beams: Beams) -> Array:
        incident, _, leaving = np.hsplit(samples.fractions @ self._attenuation, self._ends)
        excitation = beams.photons @ self._fluorescence
        effective = excitation / ((beams.photons / incident) @ self._fluorescence + 1e-30)
        return excitation * _depth(effective * self._path_in + leaving * self._path_out, samples.mass)

    def _albedo(self, fractions: Array, mass: Array | float) -> Array:
        """[n, source energies and grid points] the share of the beam that scatters towards the detector."""
        chi = fractions @ self._attenuation[:, : self._ends[1]] * (self._path_in + self._path_out)
        shares: Array = fractions @ (self._rayleigh + self._compton) * _depth(chi, mass)
        return shares

    def _tube_lines(self, samples: Samples, scatter: Array, rng: np.random.Generator) -> Array:
        """The anode's lines, scattered: sharp by Rayleigh, and shifted and Doppler-broadened by Compton."""
        seen = np.flatnonzero(self.source.is_line & (self.source.energies < self.grid.energies[-1]))
        energies, areas = self.source.energies[seen], scatter[:, seen]
        rayleigh, compton = (samples.fractions @ table[:, seen] for table in (self._rayleigh, self._compton))
        elastic = areas * rayleigh / (rayleigh + compton)
        angle = self._angle + rng.normal(0, self.tube.continuum_error, (len(areas), 1))
        shifted = energies / (1 + energies / _ELECTRON_KEV * (1 - np.cos(angle)))
        photons: Array = elastic @ self.grid.sticks(energies)
        return photons + self.grid.humps(shifted, 0.008 * energies, areas - elastic)

    def _diffraction(self, samples: Samples, continuum: Array, rng: np.random.Generator) -> Array:
        """Bragg reflections of the continuum, widened by the beam's divergence."""
        grid, heights = self.grid, samples.diffraction
        energies = rng.uniform(grid.energies[0], grid.energies[-1], heights.shape)
        widths = energies * log_uniform(rng, (0.007, 0.05), len(heights), 1)
        seen_widths = np.hypot(widths, sigma(energies, grid.fwhm_eV))
        level = grid.read(continuum / grid.steps, energies)
        return grid.humps(energies, widths, heights * level * seen_widths * np.sqrt(2 * np.pi))

    def _satellites(self, areas: Array, rng: np.random.Generator) -> Array:
        """Weak humps below the strongest line, from radiative Auger emission and scatter on the way out."""
        shape = len(areas), 2
        energies = self.lines.energy[areas.argmax(axis=1), None] * rng.uniform(0.82, 0.95, shape)
        strengths = areas.max(axis=1, keepdims=True) * log_uniform(rng, self._satellite_shares, *shape)
        return self.grid.humps(energies, rng.uniform(0.06, 0.25, shape), strengths)

    def _stray_lines(self, arriving: Array, rng: np.random.Generator) -> Array:
        """[n, lines] of the detector's own metals, which `arriving` photons excite in half of the spectra."""
        shape = len(arriving), len(self.tube.stray)
        shares = log_uniform(rng, self.tube.stray_share, *shape) * (rng.random(shape) < 0.5)
        areas: Array = (shares.astype(np.float32) * (arriving @ self._stray_yields)) @ self._stray_families
        return areas

    def _stray_tables(self, mains: Array) -> tuple[Array, Array]:
        """[source energies and lines, metals] how well a photon excites each, and [metals, lines] its lines.

        In a thick metal the yield goes as μ(E) / (μ(E) + μ(line)) above the edge.
        """
        lines, first = self.lines, mains.argmax(axis=1)
        energies = np.r_[self.source.energies, lines.energy]
        metals = atoms.attenuation(energies)[lines.element[first]]
        own = metals[np.arange(len(first)), len(self.source.energies) + first, None]
        yields = metals / (metals + own) * (energies > lines.edge[first, None])
        families = lines.branching * (lines.edge == lines.edge[first, None])
        return yields.T.astype(np.float32), (families / (mains @ lines.branching)[:, None]).astype(np.float32)


def _depth(chi: Array, mass: Array | float) -> Array:
    """The g/cm² of a layer that count in full: all of a thin one, and 1/χ of a thick one."""
    depth: Array = -np.expm1(-chi * mass) / chi
    return depth
