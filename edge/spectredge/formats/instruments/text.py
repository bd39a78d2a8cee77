"""What the readers of instruments' text files share."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.polynomial import polynomial

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge.formats.source import Source
from spectredge.formats.tables.cells import ends_mid_number, shorten
from spectredge.formats.tables.records import Record
from spectredge.spectra import Spectra

_FIXED_FORMAT_EVIDENCE = 8


class Text:
    """`lines` holds each line that is not blank, with its number and without padding."""

    def __init__(self, source: Source) -> None:
        self.source = source
        stripped = [line.strip(" \t\n\0\x1a") for line in source.lines()]
        self.lines = [(number, line) for number, line in enumerate(stripped, 1) if line]
        self.last_line = len(stripped)

    def number(self, cell: str, line: int) -> float:
        """Instrument software follows the computer's decimal mark, and never groups thousands."""
        try:
            return float(cell.replace(",", "."))
        except ValueError:
            raise self.source.error(f"{shorten(cell)} is not a number", line) from None

    def finite(self, cell: str, line: int) -> float:
        value = self.number(cell, line)
        if not math.isfinite(value):
            raise self.source.error(f"{shorten(cell)} is not a finite number", line)
        return value

    def series(self, rows: Sequence[Record], width: int = 1) -> Array:
        """All the numbers of the rows, however many each has."""
        self.source.check_size(1, len(rows), rows[0][0] if rows else None)
        try:
            values = np.array(" ".join([text for _, text in rows]).replace(",", ".").split(), float)
        except ValueError:  # again, to name the line
            values = np.array([self.number(cell, line) for line, text in rows for cell in text.split()])
        self.source.check_size(1, len(values) // width)
        return values

    def table(self, rows: Sequence[Record], width: int, delimiter: str | None = None) -> Array:
        """[rows, width], where the first column is an axis."""
        if len(rows) < 2 or width < 2:
            raise self.source.error("the file is cut short: it holds no spectrum", self.last_line)
        self.source.check_size(width, len(rows), rows[0][0])
        for line, text in rows:
            if (found := len(text.rstrip(";").split(delimiter))) != width:
                message = f"the row has {found} numbers where {width} belong; it is cut short or damaged"
                raise self.source.error(message, line)
        spaced = [(line, text.replace(delimiter, " ")) for line, text in rows] if delimiter else rows
        values = self.series(spaced, width)
        if len(values) != len(rows) * width or not np.isfinite(values[::width]).all():
            for line, text in rows:
                for cell in text.rstrip(";").split(delimiter):
                    self.finite(cell, line)
        if rows[-1][0] == self.last_line and not self.source.ends_in_newline:
            last_column = [text.split(delimiter)[-1] for _, text in rows[-_FIXED_FORMAT_EVIDENCE - 1 :]]
            if ends_mid_number(last_column, _FIXED_FORMAT_EVIDENCE):
                raise self.source.error(
                    "the file is cut short in the middle of its last number", self.last_line
                )
        return values.reshape(-1, width)

    def check_count(self, found: int, declared: float, what: str, line: int) -> None:
        if found != declared:
            message = (
                f"{what} gives {declared:.0f} points, but the file holds {found}; it is cut short or damaged"
            )
            raise self.source.error(message, line)

    def check_line_end(self) -> None:
        """Where no count confirms the length, the last line's end is the only sign that the file is whole."""
        if not self.source.ends_in_newline:
            raise self.cut_short("a line end; if it is whole, add one")

    def cut_short(self, missing: str) -> InputError:
        return self.source.error(f"the file is cut short: it ends without {missing}", self.last_line)


def counted_spectrum(
    source: Source,
    format_name: str,
    counts: Array,
    calibration: Sequence[float] | Array,
    times: dict[str, float],
    first_channel: int = 0,
) -> Spectra:
    """Counts on keV = Σ calibration[k] · channel^k, or on channel numbers where there is no calibration."""
    axis, unit = np.arange(first_channel, first_channel + len(counts), dtype=float), "channel"
    details = {"format": format_name, "quantity": "counts"}
    if len(calibration):
        axis, unit = polynomial.polyval(axis, calibration), "keV"
        terms = (f"{value:.9g}{name}" for value, name in zip(calibration, _powers(), strict=False))
        details["energy_calibration"] = f"keV = {' + '.join(terms)}".replace("+ -", "- ")
        if not (np.diff(axis) > 0).all():
            raise source.error(f"the energy does not rise with the channel: {details['energy_calibration']}")
    return Spectra(counts[None], axis, [source.name], unit, time_columns(times), details=details)


def time_columns(times: dict[str, float]) -> dict[str, list[str]]:
    """`times` is {"live": seconds, "real": seconds}."""
    return {f"{kind}_time_s": [f"{seconds:.12g}"] for kind, seconds in times.items()}


def _powers() -> list[str]:
    return ["", " * channel", *(f" * channel^{power}" for power in range(2, 10))]
