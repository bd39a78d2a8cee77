"""The tables of an XRF set-up. A range is drawn afresh for each simulated spectrum."""

import difflib
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from spectredge.arrays import Array
from spectredge_trainer.simulators.setup import Number, Range, Section
from spectredge_trainer.simulators.xrf import atoms

MOST_CHANNELS = 4096
Span = tuple[float, float]


def uniform(rng: np.random.Generator, span: Span, *shape: int) -> Array:
    return rng.uniform(*span, shape)


def log_uniform(rng: np.random.Generator, span: Span, *shape: int) -> Array:
    """Each decade is as likely as the next. A range that starts at 0 is drawn evenly instead."""
    low, high = span
    return low * (high / low) ** rng.random(shape) if low > 0 else uniform(rng, span, *shape)


def _within(lowest: float, highest: float) -> AfterValidator:
    def check(span: Span) -> Span:
        if span[0] < lowest or span[1] > highest:
            given = f"{span[0]:g}" if span[0] == span[1] else f"[{span[0]:g}, {span[1]:g}]"
            raise ValueError(f"must lie between {lowest:g} and {highest:g}, not {given}")
        return span

    return AfterValidator(check)


def _symbol(text: str) -> str:
    if text not in atoms.SYMBOLS:
        close = difflib.get_close_matches(text.capitalize(), atoms.SYMBOLS, n=1)
        hint = f"did you mean {close[0]!r}?" if close else "give a symbol from H to U, such as 'Fe'"
        raise ValueError(f"unknown element {text!r}; {hint}")
    return text


def _formula(text: str) -> str:
    atoms.fractions(text)
    return text


def _listed(value: Any) -> Any:
    """One name needs no brackets."""
    return [value] if isinstance(value, str) else value


Symbols = Annotated[list[Annotated[str, AfterValidator(_symbol)]], BeforeValidator(_listed)]
Formulas = Annotated[list[Annotated[str, AfterValidator(_formula)]], BeforeValidator(_listed)]
Share = Annotated[Range, _within(0, 0.5)]
Angle = Annotated[Number, Field(ge=1, le=90)]


class Axis(Section):
    keV: Annotated[Range, _within(1, 40)] = (3.0, 10.0)
    step_eV: Number = Field(default=20.0, ge=2, le=50)

    @model_validator(mode="after")
    def _check_size(self) -> "Axis":
        if self.keV[1] - self.keV[0] < 2:
            raise ValueError("keV must be a range [low, high] that spans at least 2 keV")
        if len(self.energies) > MOST_CHANNELS:
            raise ValueError(f"step_eV gives {len(self.energies)} channels, and {MOST_CHANNELS} is the most")
        return self

    @property
    def energies(self) -> Array:
        """The channels' centres, in keV."""
        step = self.step_eV / 1000
        return np.round(np.arange(self.keV[0], self.keV[1] - step / 2, step), 6)


class Geometry(Section):
    incidence_deg: Angle = 45.0
    takeoff_deg: Angle = 45.0
    air_mm: Annotated[Range, _within(0, 500)] = (0.0, 0.0)


class Detector(Section):
    fwhm_eV: Annotated[Range, _within(120, 400)]
    silicon_um: Annotated[Range, _within(50, 10_000)] = (450.0, 450.0)
    window_um: Annotated[Range, _within(0, 500)] = (12.5, 12.5)
    tail: Share = (0.01, 0.05)
    satellites: Share = (0.0001, 0.001)
    shelf: Share = (0.002, 0.008)
    pile_up: Share = (0.0005, 0.01)
    gain_error: Number = Field(0.001, ge=0, le=0.02)
    offset_error_eV: Number = Field(5.0, ge=0, le=100)
    line_error: Number = Field(0.03, ge=0, le=0.3)


class Tube(Section):
    name: str = ""
    anode: Symbols = Field(min_length=1)
    kV: Annotated[Range, _within(4, 100)]
    filter: Symbols = Field(default_factory=list)
    filter_um: Annotated[Range, _within(0, 5000)] = (0.0, 0.0)
    unfiltered: Number = Field(0.0, ge=0, le=1)
    counts: Annotated[Range, _within(100, 1e9)]
    continuum_error: Number = Field(0.1, ge=0, le=1)
    stray: Symbols = Field(default_factory=list)
    stray_share: Share = (1e-5, 1e-3)
    blank: str | None = None

    @model_validator(mode="after")
    def _check_filter(self) -> "Tube":
        if bool(self.filter) != bool(self.filter_um[1]):
            raise ValueError("filter and filter_um go together; give both or neither")
        return self


class Content(Section):
    """Each of `elements` is in the share `chance` of the samples, in one of the two units."""

    elements: Symbols = Field(min_length=1)
    chance: Number = Field(0.5, gt=0, le=1)
    ppm: Annotated[Range, _within(0, 1e6)] | None = None
    ng_cm2: Annotated[Range, _within(0, 1e7)] | None = None

    @model_validator(mode="after")
    def _check_unit(self) -> "Content":
        if (self.ppm is None) == (self.ng_cm2 is None):
            raise ValueError("give the amount as either ppm or ng_cm2")
        return self


class Sample(Section):
    """A kind of sample: up to `mixed` of the `matrix` formulas in random shares, with the contents added."""

    matrix: Formulas = Field(min_length=1)
    mixed: int = Field(1, ge=1, le=20, strict=True)
    mass_mg_cm2: Annotated[Range, _within(0.001, 1e5)] = (1e4, 1e4)
    diffraction: Annotated[Range, _within(0, 1000)] = (0.0, 0.0)
    content: list[Content] = Field(default_factory=list)

    @property
    def symbols(self) -> set[str]:
        in_matrix = np.flatnonzero(sum(map(atoms.fractions, self.matrix)))
        return {atoms.SYMBOLS[index] for index in in_matrix}.union(*(each.elements for each in self.content))
