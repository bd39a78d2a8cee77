"""An RBS set-up: the instrument, the layers, and what is to be found."""

from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field, StrictInt, model_validator

from spectredge.arrays import Array
from spectredge.spectra import Spectra
from spectredge_trainer.simulators.rbs import tables
from spectredge_trainer.simulators.rbs.detection import expected_counts, fine_edges_keV
from spectredge_trainer.simulators.rbs.instrument import Beam, Detector, Geometry, Tolerance
from spectredge_trainer.simulators.rbs.layer import Layer
from spectredge_trainer.simulators.rbs.scattering import backscatter
from spectredge_trainer.simulators.setup import Section, Setup

if TYPE_CHECKING:
    from spectredge_trainer.calibration import Calibration

MOST_LAYERS, MOST_ROUGH_LAYERS = 20, 2
# Below this share of the beam energy, plural scattering takes over and pyrump's slabs run out.
_LOWEST_ENERGY = 0.2
_FEWEST_CHANNELS = 32


class Unknown(NamedTuple):
    """A key that is given as a range, in the layer of this index."""

    layer: int
    key: str


class Training(Section):
    samples: Annotated[StrictInt, Field(ge=200, le=20_000)] = 2500


class RbsSetup(Setup):
    chunk = 25

    kind: Literal["rbs"]
    targets: Annotated[list[str], Field(min_length=1)] | None = None
    beam: Beam
    geometry: Geometry
    detector: Detector
    layer: Annotated[list[Layer], Field(min_length=1, max_length=MOST_LAYERS)]
    tolerance: Tolerance = Tolerance()
    training: Training = Training()

    @model_validator(mode="after")
    def _check_layers(self) -> "RbsSetup":
        names = [layer.name for layer in self.layer]
        for index, layer in enumerate(self.layer):
            if layer.is_substrate and index < len(self.layer) - 1:
                raise ValueError(
                    f"layer[{index + 1}].thickness is missing; only the last layer may be a substrate"
                )
            if layer.name and layer.name in names[:index]:
                raise ValueError(f"layer[{index + 1}].name: another layer is called {layer.name!r} too")
        if sum(layer.is_rough for layer in self.layer) > MOST_ROUGH_LAYERS:
            raise ValueError(f"layer: at most {MOST_ROUGH_LAYERS} layers may have a roughness")
        if not self.scatterers:
            raise ValueError(f"beam.ion: no element of the sample is heavier than {self.beam.ion}")
        for name in self.targets or ():
            if name not in self.unknowns:
                raise ValueError(
                    f"targets: {name!r} has no range; those that do are {', '.join(self.unknowns)}"
                )
        return self

    @model_validator(mode="after")
    def _check_window(self) -> "RbsSetup":
        edges, window = self.detector.edges_keV, self.window
        if window.stop - window.start < _FEWEST_CHANNELS:
            low, high = self._window_keV
            raise ValueError(
                f"detector: keV_per_channel, offset_keV and channels span {edges[0]:g} to {edges[-1]:g} keV, "
                f"and fewer than {_FEWEST_CHANNELS} channels lie within window_keV, {low:g} to {high:g}"
            )
        return self

    @property
    def scatterers(self) -> list[str]:
        symbols = dict.fromkeys(symbol for layer in self.layer for symbol in layer.composition)
        return [symbol for symbol in symbols if tables.scatters_back(tables.ion(self.beam.ion), symbol)]

    @property
    def unknowns(self) -> dict[str, Unknown]:
        """By name: the key, after the layer's name or, where several layers have unknowns, its number."""
        several = sum(bool(layer.unknowns) for layer in self.layer) > 1
        unknowns: dict[str, Unknown] = {}
        for index, layer in enumerate(self.layer):
            prefix = f"{layer.name}_" if layer.name else f"layer{index + 1}_" * several
            unknowns |= {prefix + key: Unknown(index, key) for key in layer.unknowns}
        return unknowns

    @property
    def target_names(self) -> list[str]:
        return list(dict.fromkeys(self.targets or self.unknowns))

    @property
    def _window_keV(self) -> tuple[float, float]:
        detector, energy = self.detector, self.beam.energy_keV
        low, high = detector.window_keV or (_LOWEST_ENERGY * energy, np.inf)
        return max(low, detector.discriminator_keV), min(high, energy + detector.fwhm_keV)

    @property
    def window(self) -> slice:
        """The channels that a model reads."""
        edges, (low, high) = self.detector.edges_keV, self._window_keV
        return slice(int(np.searchsorted(edges, low)), int(np.searchsorted(edges, high, side="right")) - 1)

    def draw_yields(self, n: int, rng: np.random.Generator, margin: float = 0.0) -> tuple[Array, Array]:
        """[n, fine bins] yields of random samples, and their [n, targets] values."""
        drawn = [layer.draw(n, rng, margin) for layer in self.layer]
        edges, yields = fine_edges_keV(self.beam, self.detector), []
        for row in range(n):
            films = [layer.film(own, row) for layer, own in zip(self.layer, drawn, strict=True)]
            yields.append(backscatter(films, self.beam, self.geometry, self.tolerance, edges, rng))
        targets = [self.unknowns[name] for name in self.target_names]
        return np.array(yields), np.reshape([drawn[layer][key] for layer, key in targets], (-1, n)).T

    def measure(self, yields: Array, edges_keV: Array, rng: np.random.Generator) -> Array:
        """[spectra, bins] noisy counts."""
        means = expected_counts(yields, edges_keV, self.beam, self.detector, self.tolerance, rng)
        return rng.poisson(means).astype(float)

    def draw(self, n: int, rng: np.random.Generator) -> Spectra:
        yields, values = self.draw_yields(n, rng)
        labels = zip(self.target_names, values.T, strict=True)
        return Spectra(
            self.measure(yields, self.detector.edges_keV, rng),
            np.arange(self.detector.channels, dtype=float),
            [""] * n,
            "channel",
            {name: [f"{value:.7g}" for value in column] for name, column in labels},
            counts=True,
        )

    def calibrate(self, seed: int = 0) -> "Calibration":
        from spectredge_trainer.simulators.rbs.training import calibrate

        return calibrate(self, seed)
