"""An XRF instrument, its samples, and the elements to look for."""

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, model_validator

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge.spectra import Spectra
from spectredge_trainer.simulators.setup import Number, Setup
from spectredge_trainer.simulators.xrf import atoms
from spectredge_trainer.simulators.xrf.blank import read_blank
from spectredge_trainer.simulators.xrf.keys import Axis, Detector, Geometry, Sample, Symbols, Tube
from spectredge_trainer.simulators.xrf.simulator import Simulator

if TYPE_CHECKING:
    from spectredge_trainer.calibration import Calibration

_EDGE_KEV = 0.3  # a line needs some background on both sides


class XrfSetup(Setup):
    chunk: ClassVar[int] = 250

    elements: Symbols = Field(min_length=1, max_length=30)
    false_alarms: Number = Field(0.01, ge=0.002, le=0.2)
    form: Literal["default", "paper"] = "default"
    training_spectra: int = Field(100_000, ge=500, le=1_000_000)
    axis: Axis = Field(default_factory=Axis)
    geometry: Geometry = Field(default_factory=Geometry)
    detector: Detector
    tube: list[Tube] = Field(min_length=1, max_length=6)
    sample: list[Sample] = Field(min_length=1)

    @classmethod
    def from_table(cls, table: Mapping[str, Any], name: str = "the set-up") -> "XrfSetup":
        """A blank's path starts from the set-up's folder, and the blank is read at once."""
        setup = super().from_table(table, name)
        tubes = [
            tube.model_copy(update={"blank": tube.blank and str(Path(name).parent / tube.blank)})
            for tube in setup.tube
        ]
        setup = setup.model_copy(update={"tube": tubes})
        try:
            _ = setup.blanks
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        return setup

    @model_validator(mode="after")
    def _check_lines(self) -> "XrfSetup":
        if len(set(self.elements)) < len(self.elements):
            raise ValueError(f"elements: each may stand once, not as in {self.elements}")
        in_samples = set().union(*(sample.symbols for sample in self.sample))
        (low, high), kilovolts = self.axis.keV, max(tube.kV[1] for tube in self.tube)
        unseen = (
            f"has no Kα or Lα line that {kilovolts:g} kV excites, {_EDGE_KEV} keV or more within axis.keV"
        )
        for symbol, main in zip(self.elements, self.main_lines, strict=True):
            if not main.any():
                raise ValueError(f"elements: {symbol} {unseen} ({low:g} to {high:g}); widen the axis")
            if symbol not in in_samples:
                raise ValueError(f"elements: no sample holds {symbol}; add it to a [[sample.content]]")
        for number, tube in enumerate(self.tube, 1):
            if tube.kV[0] < low + 1:
                raise ValueError(f"tube[{number}].kV must be at least 1 above the start of axis.keV, {low:g}")
            for symbol in tube.stray:
                if not self.lines.main(symbol, low, high).any():
                    raise ValueError(f"tube[{number}].stray: {symbol} {unseen}; leave it out")
        if len(set(self.parts)) < len(self.parts):
            raise ValueError(f"tube: each setting needs a name of its own, not {self.parts}")
        return self

    @property
    def parts(self) -> list[str]:
        """The names of the tube settings, where there are several."""
        names = [tube.name or f"tube {number}" for number, tube in enumerate(self.tube, 1)]
        return names if len(names) > 1 else []

    @property
    def inputs(self) -> list[Path]:
        return [Path(tube.blank) for tube in self.tube if tube.blank]

    @cached_property
    def lines(self) -> atoms.Lines:
        symbols = set(self.elements).union(
            *(each.symbols for each in self.sample), *(t.stray for t in self.tube)
        )
        return atoms.Lines.of(symbols, max(tube.kV[1] for tube in self.tube))

    @cached_property
    def main_lines(self) -> Array:
        """[elements, lines] marks the lines by which each element is judged."""
        low, high = self.axis.keV
        return np.array(
            [self.lines.main(symbol, low + _EDGE_KEV, high - _EDGE_KEV) for symbol in self.elements]
        )

    @cached_property
    def centres(self) -> Array:
        """[elements] the energies of the main lines."""
        return np.array([self.lines.centre(main) for main in self.main_lines])

    @cached_property
    def blanks(self) -> list[Array | None]:
        blanks = []
        for number, tube in enumerate(self.tube, 1):
            try:
                blanks.append(read_blank(Path(tube.blank), self.axis.energies) if tube.blank else None)
            except (InputError, OSError) as error:
                raise InputError(f"tube[{number}].blank: {error}") from None
        return blanks

    @cached_property
    def simulator(self) -> Simulator:
        return Simulator(self)

    def measure(self, n: int, rng: np.random.Generator, borderline: bool = False) -> tuple[Array, Array]:
        """Counts [n, channels × tube settings], and each element's signal-to-noise ratio, 0 if absent."""
        batch = self.simulator.draw(n, rng, borderline)
        return rng.poisson(batch.expected).astype(np.float32), batch.snr

    def gather(
        self,
        draw: Callable[[int, np.random.Generator], tuple[Array, Array]],
        n: int,
        seed: int,
        stream: int,
        label: str = "Simulating",
    ) -> tuple[Array, Array]:
        """`in_chunks` for a `draw` that gives two arrays, each joined up."""
        firsts, seconds = zip(*self.in_chunks(draw, n, seed, stream, label), strict=True)
        return np.concatenate(firsts), np.concatenate(seconds)

    def draw(self, n: int, rng: np.random.Generator) -> Spectra:
        counts, snr = self.measure(n, rng)
        columns = {}
        for symbol, ratios in zip(self.elements, snr.T, strict=True):
            columns[symbol] = [str(int(ratio > 0)) for ratio in ratios]
            columns[f"{symbol}_snr"] = [f"{ratio:.4g}" for ratio in ratios]
        axis = np.tile(self.axis.energies, len(self.tube))
        return Spectra(counts.astype(float), axis, [""] * n, "keV", columns, counts=True)

    def calibrate(self, seed: int = 0) -> "Calibration":
        from spectredge_trainer.simulators.xrf.training import calibrate  # torch, which `simulate` can spare

        return calibrate(self, seed)
