"""Atomic constants from xraylib, as arrays. Energies are in keV and cross-sections in cm²/g."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import xraylib
import xraylib_np

from spectredge.arrays import Array

HEAVIEST = 92
NUMBERS = np.arange(1, HEAVIEST + 1)
SYMBOLS = [xraylib.AtomicNumberToSymbol(int(number)) for number in NUMBERS]
AIR = "N1.56O0.42Ar0.0093"
AIR_G_CM3 = 1.2e-3
SOFTEST_LINE = 0.8

# IUPAC names: the shell with the vacancy, then the one that fills it. Kα and Lα come first in their families.
_K_LINES = "KL3 KL2 KM3 KM2 KN3 KN2"
_L_LINES = "L3M5 L3M4 L3N5 L3N1 L3M1 L2M4 L2N4 L2M1 L1M3 L1M2 L1N3"
_LINES = f"{_K_LINES} {_L_LINES} M5N7 M4N6".split()
_ALPHA = {"K": ("KL3", "KL2"), "L": ("L3M5", "L3M4")}


def fractions(formula: str) -> Array:
    """[92] mass fractions. An unknown formula raises a ValueError."""
    try:
        compound = xraylib.CompoundParser(formula)
        shares = np.zeros(HEAVIEST)
        shares[np.array(compound["Elements"]) - 1] = compound["massFractions"]
    except (ValueError, IndexError):
        raise ValueError(f"{formula!r} is not a formula of the elements H to U, such as SiO2") from None
    return shares


def attenuation(energies: Array) -> Array:
    """[92, energies]."""
    table: Array = xraylib_np.CS_Total(NUMBERS, np.asarray(energies, float))
    return table


def scattering(energies: Array, angle: float) -> tuple[Array, Array]:
    """[92, energies] Rayleigh and Compton cross-sections a steradian, at `angle` radians."""
    arguments = NUMBERS, np.asarray(energies, float), np.array([angle])
    return xraylib_np.DCS_Rayl(*arguments)[..., 0], xraylib_np.DCS_Compt(*arguments)[..., 0]


def density(symbol: str) -> float:
    return float(xraylib.ElementDensity(SYMBOLS.index(symbol) + 1))


@dataclass(frozen=True, eq=False)
class Lines:
    """Emission lines. `element` counts from 0 for hydrogen, and `edge` is the energy that excites a line."""

    element: Array
    name: Array
    energy: Array
    edge: Array
    branching: Array

    @classmethod
    def of(cls, symbols: Iterable[str], highest: float) -> "Lines":
        """Every line whose edge is below `highest`."""
        numbers = np.array(sorted({SYMBOLS.index(symbol) + 1 for symbol in symbols}))
        shells = [getattr(xraylib, f"{name[0] if name[0] == 'K' else name[:2]}_SHELL") for name in _LINES]
        energy = xraylib_np.LineEnergy(numbers, _codes(_LINES))
        edge = xraylib_np.EdgeEnergy(numbers, np.array(shells))
        branching = xraylib_np.RadRate(numbers, _codes(_LINES))
        kept = (energy > SOFTEST_LINE) & (edge < highest) & (branching > 0)
        row, column = np.nonzero(kept)
        return cls(numbers[row] - 1, np.array(_LINES)[column], energy[kept], edge[kept], branching[kept])

    def __len__(self) -> int:
        return len(self.energy)

    def cross_sections(self, energies: Array) -> Array:
        """[energies, lines] for fluorescence, with Coster-Kronig transitions and cascades."""
        table = xraylib_np.CS_FluorLine_Kissel(NUMBERS, _codes(_LINES), np.asarray(energies, float))
        chosen: Array = table[self.element, [_LINES.index(name) for name in self.name]].T
        return chosen

    def main(self, symbol: str, lowest: float, highest: float) -> Array:
        """[lines] marks the element's Kα, or failing that its Lα, between two energies. It may mark none."""
        own = (self.element == SYMBOLS.index(symbol)) & (self.energy > lowest) & (self.energy < highest)
        k_alpha, l_alpha = (own & np.isin(self.name, names) for names in _ALPHA.values())
        marks: Array = k_alpha if k_alpha.any() else l_alpha
        return marks

    def centre(self, marks: Array) -> float:
        return float(np.average(self.energy[marks], weights=self.branching[marks]))


def _codes(names: list[str]) -> Array:
    return np.array([getattr(xraylib, f"{name}_LINE") for name in names])
