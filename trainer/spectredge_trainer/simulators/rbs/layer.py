"""A layer of an RBS sample, with ranges for what is unknown, and random layers within those ranges."""

import re
from itertools import combinations
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator
from scipy.constants import Avogadro

from spectredge.arrays import Array
from spectredge_trainer.simulators.rbs import tables
from spectredge_trainer.simulators.setup import Range, Section

AREAL_UNIT = "1e15 at/cm2"
# Thirds written as 0.333 are accepted.
_SUM_SLACK = 0.005
_SWEEPS = 20
_FORMULA_PART = r"([A-Z][a-z]?)(\d+(?:\.\d+)?)?"

Ends = tuple[float, float]


def _within(highest: float, what: str) -> AfterValidator:
    def check(ends: Ends) -> Ends:
        if ends[0] < 0 or ends[1] > highest:
            wrong = ends[0] if ends[0] < 0 else ends[1]
            raise ValueError(f"{what} must lie between 0 and {highest:g}, not {wrong:g}")
        return ends

    return AfterValidator(check)


Depth = Annotated[Range, _within(1e7, "a thickness")]
Fraction = Annotated[
    Range,
    _within(1, "an atomic fraction"),
    BeforeValidator(lambda value: [0, 1] if value == "rest" else value),
]


class Film(NamedTuple):
    """One layer of one sample, in 1e15 atoms/cm². The thickness of a substrate is infinite."""

    thickness: float
    roughness: float
    fractions: dict[str, float]


class Layer(Section):
    name: str | None = None
    thickness: Depth | None = None
    thickness_nm: Depth | None = None
    density_g_cm3: Annotated[float, Field(strict=True, gt=0, le=25)] | None = None
    roughness: Depth = (0.0, 0.0)
    composition: dict[str, Fraction]

    @field_validator("name")
    @classmethod
    def _plain_name(cls, name: str) -> str:
        if not name.isidentifier():
            raise ValueError(f"must be letters, digits and underscores, as it heads a column, not {name!r}")
        return name

    @field_validator("composition", mode="before")
    @classmethod
    def _from_formula(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if not re.fullmatch(f"(?:{_FORMULA_PART})+", value):
            raise ValueError(
                f'must be a table of atomic fractions or a formula such as "SiO2", not {value!r}'
            )
        atoms: dict[str, float] = {}
        for symbol, count in re.findall(_FORMULA_PART, value):
            atoms[symbol] = atoms.get(symbol, 0) + float(count or 1)
        return {symbol: count / (sum(atoms.values()) or 1) for symbol, count in atoms.items()}

    @field_validator("composition")
    @classmethod
    def _adds_up(cls, composition: dict[str, Ends]) -> dict[str, Ends]:
        """Each range is narrowed to what the others leave for it."""
        for symbol in composition:
            tables.element(symbol)
        least, most = (sum(ends[side] for ends in composition.values()) for side in (0, 1))
        if least > 1 + _SUM_SLACK or most < 1 - _SUM_SLACK:
            total = f"{least:.4g}" if least == most else f"between {least:.4g} and {most:.4g}"
            raise ValueError(f"the atomic fractions add up to {total}, and they must add up to 1")
        varied = [symbol for symbol, (low, high) in composition.items() if low < high]
        if len(varied) == 1 and composition[varied[0]] != (0, 1):
            raise ValueError(
                f'{varied[0]} cannot vary alone, as the sum is 1; give another fraction a range, or "rest"'
            )
        whole = min(max(1, least), most)
        narrowed = {
            symbol: (max(low, high - (most - whole)), min(high, low + (whole - least)))
            for symbol, (low, high) in composition.items()
        }
        return {
            symbol: (round(low / whole, 9), round(high / whole, 9))
            for symbol, (low, high) in narrowed.items()
        }

    @model_validator(mode="after")
    def _one_thickness(self) -> "Layer":
        if self.thickness and self.thickness_nm:
            raise ValueError("give thickness or thickness_nm, not both")
        if (self.thickness_nm is None) != (self.density_g_cm3 is None):
            raise ValueError(
                f"thickness_nm and density_g_cm3 go together; thickness alone is in {AREAL_UNIT}"
            )
        if self.is_substrate and self.is_rough:
            raise ValueError("roughness needs a thickness")
        if (self.thickness or self.thickness_nm) == (0, 0):
            raise ValueError("the thickness is 0; remove the layer")
        return self

    @property
    def is_substrate(self) -> bool:
        return self.thickness is None and self.thickness_nm is None

    @property
    def is_rough(self) -> bool:
        return self.roughness[1] > 0

    @property
    def depths(self) -> dict[str, Ends]:
        given = {"thickness": self.thickness, "thickness_nm": self.thickness_nm, "roughness": self.roughness}
        return {key: ends for key, ends in given.items() if ends}

    @property
    def unknowns(self) -> dict[str, Ends]:
        return {key: ends for key, ends in (self.depths | self.composition).items() if ends[0] < ends[1]}

    def unit(self, key: str) -> str:
        if key in self.composition:
            return "atomic fraction"
        return "nm" if self.thickness_nm else AREAL_UNIT

    def describe(self) -> str:
        """Such as "thickness 400 to 4000, Si 0.333, O 0.667"."""
        given = {key: ends for key, ends in (self.depths | self.composition).items() if ends[1]}
        return ", ".join(
            f"{key} {low:.4g}" + f" to {high:.4g}" * (low < high) for key, (low, high) in given.items()
        )

    def draw(self, n: int, rng: np.random.Generator, margin: float = 0.0) -> dict[str, Array]:
        """[n] values of each depth and fraction, from ranges widened at each end by the share `margin`."""
        drawn = {}
        for key, (low, high) in self.depths.items():
            # Evenly in the logarithm, so that thin films get as many samples as their accuracy needs.
            floor = depth_floor(high)
            start, end = np.log(np.array(_widened(low, high, margin, low / 3, np.inf)) + floor)
            drawn[key] = np.exp(rng.uniform(start, end, n)) - floor if low < high else np.full(n, low)
        lows, highs = np.transpose([_widened(*ends, margin, 0, 1) for ends in self.composition.values()])
        return drawn | dict(zip(self.composition, _draw_fractions(lows, highs, n, rng), strict=True))

    def film(self, drawn: dict[str, Array], row: int) -> Film:
        fractions = {symbol: float(drawn[symbol][row]) for symbol in self.composition}
        if self.is_substrate:
            return Film(np.inf, 0.0, fractions)
        if self.density_g_cm3 is None:
            return Film(drawn["thickness"][row], drawn["roughness"][row], fractions)
        mass = sum(share * tables.element(symbol).mass for symbol, share in fractions.items())
        per_nm = 1e-7 * self.density_g_cm3 * Avogadro / mass / 1e15
        return Film(drawn["thickness_nm"][row] * per_nm, drawn["roughness"][row] * per_nm, fractions)


def depth_floor(highest: float) -> float:
    """Added to a thickness before its logarithm is taken, since a range may start at 0."""
    return highest / 20 or 1.0


def _widened(low: float, high: float, margin: float, lowest: float, highest: float) -> Ends:
    return max(low - margin * (high - low), lowest), min(high + margin * (high - low), highest)


def _draw_fractions(lows: Array, highs: Array, n: int, rng: np.random.Generator) -> Array:
    """[elements, n], uniform over all mixtures within the ranges.

    Pairs of elements trade a random amount again and again (Gibbs sampling), which keeps the sum exactly and,
    unlike rejection, takes no longer when the ranges leave little room.
    """
    spans = highs - lows
    start = lows + spans * (1 - lows.sum()) / (spans.sum() or 1)
    fractions = np.tile(start[:, None], n)
    for a, b in list(combinations(np.flatnonzero(spans), 2)) * _SWEEPS:
        both = fractions[a] + fractions[b]
        least, most = np.maximum(lows[a], both - highs[b]), np.minimum(highs[a], both - lows[b])
        fractions[a] = least + (most - least) * rng.random(n)
        fractions[b] = both - fractions[a]
    return np.asarray(np.maximum(fractions, 0))
