"""EMSA/MAS (ISO 22029): `#KEYWORD -unit: value` lines, then the data between #SPECTRUM and #ENDOFDATA."""

import re

import numpy as np

from spectredge.arrays import Array
from spectredge.formats.instruments.text import Text, time_columns
from spectredge.formats.source import Source
from spectredge.formats.tables.records import Record
from spectredge.formats.units import axis_unit, quantity
from spectredge.spectra import Spectra

Header = dict[str, tuple[str, int]]


def read(source: Source) -> list[Spectra]:
    text = Text(source)
    header, rows = _split(text)
    words = {keyword: value for keyword, (value, _) in header.items()}

    def number(keyword: str) -> float | None:
        if not words.get(keyword):
            return None
        value, line = header[keyword]
        return text.finite(re.sub(r" +(?=[eE][-+ ]?\d)", "", value).split()[0], line)  # "2.0 E-06" is allowed

    declared, step, offset = number("NPOINTS"), number("XPERCHAN"), number("OFFSET")
    source.check_size(1, int(declared or 0), header.get("NPOINTS", ("", 1))[1])
    values = text.series(rows)
    pairs = words.get("DATATYPE", "Y").upper() == "XY"
    if not len(values) or (pairs and len(values) % 2):
        raise source.error("a value is missing from the data", header["ENDOFDATA"][1])
    axis, values = values.reshape(-1, 2).T if pairs else (None, values)
    if declared is not None:
        if not pairs:
            values = _without_padding(values, int(declared), int(number("NCOLUMNS") or 1))
        # The standard's own example of XY data lists one pair more than it declares.
        text.check_count(
            len(values), declared + (pairs and len(values) == declared + 1), "#NPOINTS", header["NPOINTS"][1]
        )

    unit = axis_unit(words.get("XUNITS", "")) or axis_unit(words.get("XLABEL", ""))
    details = {"format": "EMSA/MSA", **quantity(words.get("YUNITS", ""))}
    if axis is None and step:
        offset = -step * (number("CHOFFSET") or 0) if offset is None else offset
        axis = offset + step * np.arange(len(values))
        details["energy_calibration"] = f"{unit or 'x'} = {offset:.9g} + {step:.9g} * channel"
    elif axis is None:
        axis, unit = np.arange(len(values), dtype=float), "channel"
    times = {
        kind: seconds for kind in ("live", "real") if (seconds := number(f"{kind.upper()}TIME")) is not None
    }
    return [Spectra(values[None], axis, [source.name], unit, time_columns(times), True, details)]


def _split(text: Text) -> tuple[Header, list[Record]]:
    header: Header = {}
    rows = []
    for line, content in text.lines:
        if keyword := re.match(r"# *(#?[A-Za-z]+)", content):
            name = keyword[1].upper()
            if name == "SPECTRUM" and name in header:
                raise text.source.error(
                    "a second #SPECTRUM begins; save each spectrum as a file of its own", line
                )
            header.setdefault(name, (content.partition(":")[2].strip(), line))
        elif "SPECTRUM" in header and "ENDOFDATA" not in header:
            rows.append((line, content.replace(",", " ")))
    for name in ("SPECTRUM", "ENDOFDATA"):
        if name not in header:
            raise text.cut_short(f"#{name}")
    return header, rows


def _without_padding(values: Array, declared: int, columns: int) -> Array:
    """Some programs fill the last row with zeros."""
    padded = len(values) == -(-declared // columns) * columns and not values[declared:].any()
    return values[:declared] if padded else values
