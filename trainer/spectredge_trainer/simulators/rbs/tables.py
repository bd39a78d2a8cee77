"""pyrump's elements and stopping powers."""

import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import pyrump
from pyrump.atomic.tables import PeriodicTable
from pyrump.io.kalbitzer import parse_kalbitzer
from pyrump.physics.kinematics import kinematic_factor
from pyrump.stopping.kalbitzer import KalbitzerStopping
from pyrump.stopping.registry import StoppingRegistry

HEAVIEST = 92  # the stopping tables end at uranium
_DATA = Path(pyrump.__file__).parent / "data"


class Ion(NamedTuple):
    z: int
    mass: float


@cache
def periodic_table() -> Any:
    return PeriodicTable.load(_DATA / "atom4.dat", _DATA / "pscoef.dat")


@cache
def stopping_tables() -> tuple[Any, Any]:
    """Ziegler's 1985 stopping powers, and the same with Konac and Kalbitzer's fits for carbon and silicon."""
    elements = periodic_table().elements
    measured = KalbitzerStopping(parse_kalbitzer(_DATA / "newstop.kal"), elements)
    return StoppingRegistry(elements), StoppingRegistry(elements, kalbitzer=measured)


@cache
def element(symbol: str) -> Any:
    """Letter case counts, since CO is not Co."""
    known = {entry.symbol: entry for entry in periodic_table().elements[:HEAVIEST]}
    if symbol not in known:
        close = symbol.capitalize()
        hint = f"did you mean {close!r}?" if close in known else "use the symbols from H to U"
        raise ValueError(f"unknown element {symbol!r}; {hint}")
    return known[symbol]


def ion(name: str) -> Ion:
    """From such as "4He". Without a mass number it is the commonest isotope."""
    parts = re.fullmatch(r"(\d*)([A-Za-z]+)\+*", name)
    if parts is None:
        raise ValueError(f'must be a mass number and a symbol, such as "4He" or "1H", not {name!r}')
    atom = element(parts[2])
    number = int(parts[1] or atom.ziegler.most_abundant_mass_number)
    if abs(number - atom.mass) > 1.1 + 0.06 * atom.mass:
        raise ValueError(f"{atom.symbol} has no isotope of mass {number}")
    return Ion(atom.z, atom.real_mass(number))


def scatters_back(beam: Ion, symbol: str) -> bool:
    """An ion cannot bounce back from a nucleus as light as itself, which then only slows it."""
    atom = element(symbol)
    return bool(min((isotope.mass for isotope in atom.isotopes), default=atom.mass) > beam.mass + 0.5)


def kinematic_share(beam: Ion, symbol: str, angle_deg: float) -> float:
    """The share of its energy that an ion keeps when it is scattered."""
    return float(kinematic_factor(beam.mass, element(symbol).mass, angle_deg))


def rutherford_limit_keV(beam: Ion, symbol: str) -> float:
    """Bozoian's estimate of the beam energy above which nuclear forces alter the cross-section."""
    atom = element(symbol)
    return float(1000 * (1 + beam.mass / atom.mass) * beam.z * atom.z / (10 if beam.z == 1 else 8))
