"""What an X-ray tube sends to the sample: a Kramers continuum and the anode's lines, through its filters."""

from dataclasses import dataclass

import numpy as np

from spectredge.arrays import Array
from spectredge_trainer.simulators.xrf import atoms
from spectredge_trainer.simulators.xrf.keys import Tube, log_uniform, uniform

_BANDS = 64
_WINDOW_UM = (50.0, 300.0)  # beryllium
_DEPTH_G_CM2 = (5e-5, 1.5e-3)  # of anode, between where the photons arise and its surface
_LINE_STRENGTH = (0.7, 3.0)
_SHELL_WEIGHTS = {"KL": 1.0, "KM": 1.0, "L3": 1.0, "L2": 0.45, "L1": 0.15}


def ripple(energies: Array, spread: float, n: int, rng: np.random.Generator) -> Array:
    """[n, energies] a smooth random curve of standard deviation about `spread`, for what no model holds."""
    orders = np.arange(8)[:, None]
    waves = np.cos(orders * np.log(energies) + np.pi / 2 * orders * (orders + 1) / 3) / (1 + orders / 2)
    curves: Array = rng.standard_normal((n, len(waves)), np.float32) @ (spread * waves).astype(np.float32)
    return curves


@dataclass(frozen=True, eq=False)
class Beams:
    """`photons` [n, energies] excite the sample. `continuum` [n, grid] is a keV, to be scattered."""

    photons: Array
    continuum: Array


class Source:
    """One tube setting. Its `energies` are bands of the continuum, then the lines marked by `is_line`."""

    def __init__(self, tube: Tube, grid: Array) -> None:
        self.tube = tube
        lines = atoms.Lines.of(tube.anode, tube.kV[1])
        weights = lines.branching * [_SHELL_WEIGHTS.get(name[:2], 0.0) for name in lines.name]
        strong = weights > 0.025
        self._owners, self._edges, self._weights = lines.element[strong], lines.edge[strong], weights[strong]

        edges = np.geomspace(1, tube.kV[1], _BANDS + 1)
        self._widths = np.diff(edges)
        self.energies = np.r_[np.sqrt(edges[1:] * edges[:-1]), lines.energy[strong]]
        self.is_line = np.arange(len(self.energies)) >= _BANDS
        self._everywhere = np.r_[self.energies, grid].astype(np.float32)
        self._attenuation = atoms.attenuation(self._everywhere).astype(np.float32)

    def draw(self, air_g_cm2: Array, rng: np.random.Generator) -> Beams:
        tube, n, count = self.tube, len(air_g_cm2), len(self.energies)
        kilovolts = log_uniform(rng, tube.kV, n, 1).astype(np.float32)
        anode = rng.choice([atoms.SYMBOLS.index(symbol) for symbol in tube.anode], n)

        # Kramers: photons a keV go as E₀/E − 1. A line goes as Eₑ (U ln U − U + 1), with U = E₀/Eₑ.
        emitted = np.maximum(kilovolts / self._everywhere - 1, 0)
        emitted[:, :_BANDS] *= self._widths
        overvoltage = np.maximum(kilovolts / self._edges, 1)
        lines = self._weights * self._edges * (overvoltage * np.log(overvoltage) - overvoltage + 1)
        lines *= log_uniform(rng, _LINE_STRENGTH, n, 1) * (anode[:, None] == self._owners)
        emitted[:, _BANDS:count] = lines

        depth = self._absorbers(anode, air_g_cm2, rng) @ self._attenuation
        # Only the beam's shape matters, and behind a thick filter its level would underflow.
        depth -= np.where(emitted[:, :count] > 0, depth[:, :count], np.inf).min(axis=1, keepdims=True)
        emitted *= np.exp(ripple(self._everywhere, tube.continuum_error, n, rng) - np.clip(depth, 0, 40))
        return Beams(emitted[:, :count], emitted[:, count:])

    def _absorbers(self, anode: Array, air_g_cm2: Array, rng: np.random.Generator) -> Array:
        """[n, 92] g/cm² of each element between the anode and the sample."""
        tube, n = self.tube, len(anode)
        layers = air_g_cm2 * atoms.fractions(atoms.AIR)
        layers[:, atoms.SYMBOLS.index("Be")] += uniform(rng, _WINDOW_UM, n) * 1e-4 * atoms.density("Be")
        layers[np.arange(n), anode] += log_uniform(rng, _DEPTH_G_CM2, n)
        if tube.filter:
            foils = np.array([atoms.fractions(symbol) * atoms.density(symbol) for symbol in tube.filter])
            thickness = (
                log_uniform(rng, tube.filter_um, n, 1) * 1e-4 * (rng.random((n, 1)) >= tube.unfiltered)
            )
            layers += thickness * foils[rng.integers(len(foils), size=n)]
        return layers.astype(np.float32)
