"""Spectra on one axis, with whatever was written beside them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from spectredge.arrays import Array
from spectredge.errors import InputError

NUMBER = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_MEANT_AS_NUMBER = re.compile(r"[<>~]?\s*[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?\s*%?")
_COUNTING_UNITS = ("keV", "eV", "channel")


@dataclass(frozen=True, eq=False)
class Spectra:
    """`values` is [spectra, channels]; `axis` is [channels], or None where the file gives none.

    `columns` holds the named columns as text, one cell a spectrum, with "" for a missing cell.
    `unit` is the axis's ("nm", "um", "cm-1", "keV", "eV", "channel"), or None where unknown.
    `counts` marks a counting detector, which an axis of energies or channels implies.
    `details` is what else the file says of itself, such as its format and energy calibration.
    """

    values: Array
    axis: Array | None
    ids: list[str]
    unit: str | None = None
    columns: dict[str, list[str]] = field(default_factory=dict)
    counts: bool = False
    details: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.unit in _COUNTING_UNITS:
            object.__setattr__(self, "counts", True)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Sequence[int] | Array) -> "Spectra":
        """The spectra at these indices, or where this mask is true."""
        kept = np.arange(len(self))[rows]
        columns = {heading: [cells[row] for row in kept] for heading, cells in self.columns.items()}
        return replace(self, values=self.values[kept], ids=[self.ids[row] for row in kept], columns=columns)

    def find(self, name: str) -> str | None:
        """The heading that matches `name`, in any letter case."""
        return find_heading(name, self.columns)

    def text(self, name: str) -> list[str]:
        """A column's cells, with "" where one is missing."""
        heading = self.find(name)
        if heading is None:
            known = ", ".join(self.columns) or "none"
            raise InputError(f"there is no column {name!r}; the columns are: {known}")
        return self.columns[heading]

    def is_numeric(self, name: str) -> bool:
        """Whether most filled cells look like numbers: a typing slip never turns a quantity into classes."""
        filled = [cell for cell in self.text(name) if cell]
        return 2 * sum(bool(_MEANT_AS_NUMBER.fullmatch(cell)) for cell in filled) > len(filled) or not filled

    def numbers(self, name: str) -> Array:
        """A column as float64, with NaN where a cell is missing."""
        cells = self.text(name)
        for sample, cell in zip(self.ids, cells, strict=True):
            if cell and not (NUMBER.fullmatch(cell) and np.isfinite(float(cell))):
                raise InputError(
                    f"column {name!r} must hold numbers, but sample {sample!r} has {cell!r}; "
                    "correct the cell, or empty it to leave the sample out"
                )
        return np.array([cell or "nan" for cell in cells], dtype=float)

    def describe(self) -> str:
        """Such as "43 spectra, 100 channels, 850 to 1048 nm"."""
        channels = self.values.shape[1]
        return f"{count_spectra(len(self))}, {channels} channels, {describe_range(self.axis, self.unit)}"


def find_heading(name: str, headings: Iterable[str]) -> str | None:
    """`name` itself, or else the one heading that differs from it only in letter case."""
    alike = [heading for heading in headings if heading.casefold() == name.casefold()]
    if name in alike:
        return name
    if len(alike) > 1:
        raise InputError(f"{name!r} could be any of the columns {', '.join(alike)}; give its letter case")
    return alike[0] if alike else None


def count_spectra(count: int) -> str:
    return f"{count} {'spectrum' if count == 1 else 'spectra'}"


def describe_range(axis: Array | None, unit: str | None) -> str:
    if axis is None:
        return "no axis"
    if unit == "channel":
        return f"channel {axis[0]:g} to {axis[-1]:g}"
    return f"{axis[0]:g} to {axis[-1]:g} {unit or ''}".rstrip()
