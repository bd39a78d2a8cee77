"""Text exports of Ocean's OceanView, SpectraSuite, OOIBase32 and Jaz, in any of their languages."""

import re

import numpy as np

from spectredge.arrays import Array
from spectredge.formats.instruments.text import Text
from spectredge.formats.source import Source
from spectredge.formats.tables.cells import is_number
from spectredge.formats.tables.records import Record
from spectredge.formats.units import axis_unit
from spectredge.spectra import Spectra

_PIXELS = re.compile(r"(?i)^(?:n|anzahl)\w*\W.*p[ií\W]{1,2}xel[^:]*: *(\d+)$")


def read(source: Source) -> list[Spectra]:
    text = Text(source)
    markers = [index for index, (_, content) in enumerate(text.lines) if content.startswith(">>>")]
    if not markers:
        raise text.cut_short("the line >>>>>Begin Spectral Data<<<<<")
    if len(markers) > 2:
        message = "a second spectrum begins; save each as a file of its own"
        raise source.error(message, text.lines[markers[2]][0])
    header = text.lines[: markers[0]]
    rows = text.lines[markers[0] + 1 : markers[1] if len(markers) > 1 else None]
    if rows and rows[0][1].split()[0] == "W":  # Jaz: wavelength, dark, reference, sample, processed
        rows = rows[1:]
    if len(rows) > 1 and not is_number(rows[1][1].split()[0]) and len(rows[0][1].split()) > 5:
        axis, values, ids = _time_series(text, rows)
    else:
        table = text.table(rows, len(rows[0][1].split()) if rows else 0)
        axis, values, ids = table[:, 0], table[None, :, -1], [source.name]

    declared = next(
        ((int(match[1]), line) for line, content in header if (match := _PIXELS.match(content))), None
    )
    if declared and not (len(axis) > declared[0] and _is_spliced(axis)):
        text.check_count(len(axis), declared[0], "the number of pixels", declared[1])
    elif len(markers) == 1:
        if not text.lines[0][1].startswith("Data from"):  # only OceanView writes no end
            raise text.cut_short("the line >>>>>End Spectral Data<<<<<")
        text.check_line_end()
    mode = next((content for _, content in header if content.lower().startswith("xaxis mode")), "wavelength")
    unit = axis_unit(mode) or ("nm" if "wavelength" in mode.lower() else None)
    return [Spectra(values, axis, ids, unit, details={"format": "Ocean text"})]


def _time_series(text: Text, rows: list[Record]) -> tuple[Array, Array, list[str]]:
    """The wavelengths in one row, then a row for each spectrum that starts with its time."""
    axis = text.series(rows[:1])
    text.source.check_size(len(rows), len(axis), rows[0][0])
    width = len(rows[1][1].split("\t"))
    values = np.empty((len(rows) - 1, len(axis)))
    for spectrum, (line, content) in zip(values, rows[1:], strict=True):
        cells = content.split("\t")
        if len(cells) != width or width - len(axis) not in (1, 2):
            message = f"the row has {len(cells)} cells for {len(axis)} wavelengths; it is cut short"
            raise text.source.error(message, line)
        spectrum[:] = [text.number(cell, line) for cell in cells[-len(axis) :]]
    return axis, values, [f"{text.source.name}#{row + 1}" for row in range(len(values))]


def _is_spliced(axis: Array) -> bool:
    """Two spectrometers joined: the header counts the pixels of one, and the step jumps where they meet."""
    step = max(len(axis) // 100, 1)  # over several pixels, since wavelengths are rounded
    spans = np.abs(np.diff(axis[::step]))
    return bool((np.abs(np.diff(spans)) > 0.2 * spans[:-1]).any())
