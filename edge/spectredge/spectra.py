"""Spectra on one axis, with whatever was written beside them."""

from dataclasses import dataclass, field

import numpy as np

from spectredge.arrays import Array
from spectredge.errors import InputError


@dataclass(frozen=True, eq=False)
class Spectra:
    """`values` is [spectra, channels]; `axis` is [channels], or None where the file gives none.

    `columns` holds the named columns as text, one cell a spectrum, with "" for a missing cell.
    `unit` is the axis's ("nm", "um", "cm-1", "keV", "eV", "channel"), or None where unknown.
    """

    values: Array
    axis: Array | None
    ids: list[str]
    unit: str | None = None
    columns: dict[str, list[str]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.values)

    def find(self, name: str) -> str | None:
        """The heading that matches `name`, in any letter case."""
        if name in self.columns:
            return name
        return next((heading for heading in self.columns if heading.casefold() == name.casefold()), None)

    def text(self, name: str) -> list[str]:
        """A column's cells, with "" where one is missing."""
        heading = self.find(name)
        if heading is None:
            raise InputError(f"there is no column {name!r}; the columns are: {', '.join(self.columns) or 'none'}")
        return self.columns[heading]

    def numbers(self, name: str) -> Array:
        """A column as float64, with NaN where a cell is missing."""
        try:
            return np.array([cell or "nan" for cell in self.text(name)], dtype=float)
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"column {name!r} must hold numbers: {error}") from None

    def describe(self) -> str:
        """Such as "43 spectra, 100 channels, 850 to 1048 nm"."""
        count = f"{len(self)} {'spectrum' if len(self) == 1 else 'spectra'}"
        return f"{count}, {self.values.shape[1]} channels, {describe_range(self.axis, self.unit)}"


def describe_range(axis: Array | None, unit: str | None) -> str:
    if axis is None:
        return "no axis"
    return f"{axis[0]:g} to {axis[-1]:g} {unit or ''}".rstrip()
