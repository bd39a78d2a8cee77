"""One sample's backscattering yield, from pyrump, with the beam and the stopping powers within tolerance."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from pyrump.model.detector import Measurement
from pyrump.model.geometry import Geometry as Paths
from pyrump.model.geometry import GeometryKind
from pyrump.model.spectrum import Calibration as Grid
from pyrump.physics.xsec.rutherford import ScreeningModel
from pyrump.sim import engine
from scipy import constants, linalg

from spectredge.arrays import Array
from spectredge_trainer.simulators.rbs import tables
from spectredge_trainer.simulators.rbs.instrument import Beam, Geometry, Tolerance, deviation, factor
from spectredge_trainer.simulators.rbs.layer import Film

# pyrump's time grows with the square of the slabs. One at the surface may cost the ion this share of its
# energy, in and out; deeper ones are thicker, as straggling blurs them anyway.
_SLAB = 0.025
# Chu's straggling lies down to half below Bohr's, which is all that pyrump has.
_STRAGGLING = (0.5, 1.2)
_ROUGHNESS_NODES = 5
# One ion into 1 msr of an ideal detector. pyrump's default adds pile-up.
_ONE_ION = Measurement(omega_msr=1, charge_uC=1e6 * constants.e, fwhm_keV=0, tau_us=0)


@dataclass(frozen=True)
class Stopping:
    """Stands in for pyrump's registry: a blend of its two tables, with each element's own error.

    The tables differ by 6% for helium in silicon, and SRIM-2013 lies between them.
    """

    blend: float
    energy_keV: float
    errors: dict[int, tuple[float, float]]

    @classmethod
    def draw(
        cls, numbers: list[int], energy_keV: float, tolerance: float, rng: np.random.Generator
    ) -> "Stopping":
        errors = {
            z: (float(deviation(tolerance, rng)), float(deviation(tolerance / 2, rng))) for z in numbers
        }
        return cls(rng.random() if tolerance else 0.5, energy_keV, errors)

    def __call__(self, z1: int, m1: float, z2: int, energy_keV: Any) -> Any:
        ziegler, kalbitzer = tables.stopping_tables()
        result = ziegler(z1, m1, z2, energy_keV)
        values = result.values
        if kalbitzer.source_for(z1, m1, z2) is not result.source:
            values = values + self.blend * (kalbitzer(z1, m1, z2, energy_keV).values - values)
        level, slope = self.errors[z2]
        return replace(
            result, values=values * np.exp(level + slope * np.log(energy_keV / (0.7 * self.energy_keV)))
        )


def backscatter(
    films: Sequence[Film],
    beam: Beam,
    geometry: Geometry,
    tolerance: Tolerance,
    edges_keV: Array,
    rng: np.random.Generator,
) -> Array:
    """Counts for each ion and msr between `edges_keV`, which are evenly spaced from 0."""
    ion, energy = tables.ion(beam.ion), beam.energy_keV * float(factor(tolerance.energy, rng))
    angles = np.array([geometry.incidence_angle_deg, 180 - geometry.scattering_angle_deg, geometry.exit_deg])
    incidence, between, leaving = np.clip(angles + deviation(tolerance.angle_deg, rng, 3), 0.1, [88, 90, 88])
    paths = Paths(incidence, between, leaving, GeometryKind.GENERAL)

    symbols = list(dict.fromkeys(symbol for film in films for symbol in film.fractions))
    numbers = [tables.element(symbol).z for symbol in symbols]
    fractions = np.array([[film.fractions.get(symbol, 0) for symbol in symbols] for film in films])
    stopping = Stopping.draw(numbers, energy, tolerance.stopping, rng)
    # The share of its energy that an ion loses, in and out, for each 1e15 atoms/cm² of each layer.
    powers = [stopping(*ion, z, 0.7 * energy).values[0] for z in numbers]
    losses = 1e-3 * (fractions @ powers) * (paths.sec_in + paths.sec_out) / energy

    # pyrump fails on an element that cannot scatter back, unless it is asked for each of the others.
    heavy = [z for z, symbol in zip(numbers, symbols, strict=True) if tables.scatters_back(ion, symbol)]
    selections = [None] if heavy == numbers else heavy
    straggling, step = rng.uniform(*_STRAGGLING), edges_keV[1]
    counts = np.zeros(len(edges_keV) - 1)
    for (thicknesses, weight), selection in product(_patches(films), selections):
        # Nothing comes back from deeper than this, so a substrate is cut off there.
        thicknesses = np.minimum(thicknesses, 1.6 / losses)
        slabs = _SLAB * (1 + np.minimum(np.cumsum(thicknesses * losses), 1.6))
        sublayers = np.ceil(thicknesses * losses / slabs).astype(int).tolist()
        spectrum = engine.simulate(
            engine.UniformSample(
                thicknesses.tolist(), numbers, fractions.tolist(), sublayers, straggle=straggling
            ),
            engine.Beam(energy / 1000, *ion),
            paths,
            stopping,
            tables.periodic_table(),
            Grid(step, step / 2, npt=len(counts)),  # with straggling, pyrump places a channel by its middle
            _ONE_ION,
            screening=ScreeningModel.ANDERSEN,
            element_filter=selection,
            faithful=False,
        )
        counts += weight * spectrum.counts
    return np.maximum(counts, 0)


def _patches(films: Sequence[Film]) -> Iterator[tuple[Array, float]]:
    """The layers' thicknesses in each patch of a rough sample, and the patch's share of the area."""
    for patch in product(*map(_thicknesses, films)):
        yield np.array([thickness for thickness, _ in patch]), math.prod(weight for _, weight in patch)


def _thicknesses(film: Film) -> list[tuple[float, float]]:
    """Gauss quadrature over the gamma distribution of a rough film's thickness (Golub and Welsch)."""
    thickness = max(film.thickness, 1e-3)
    if film.roughness == 0:
        return [(thickness, 1.0)]
    shape, k = (thickness / film.roughness) ** 2, np.arange(_ROUGHNESS_NODES)
    nodes, vectors = linalg.eigh_tridiagonal(2 * k + shape, np.sqrt(k * (k + shape - 1))[1:])
    return list(zip(np.maximum(nodes * thickness / shape, 1e-3), vectors[0] ** 2, strict=True))
