"""Text exports of Avantes's AvaSoft 6 to 8 (.ttt, .trt, .tat, .txt)."""

import re

from spectredge.formats.instruments.text import Text
from spectredge.formats.source import Source
from spectredge.formats.units import axis_unit, quantity
from spectredge.spectra import Spectra


def read(source: Source) -> list[Spectra]:
    text = Text(source)
    start = next(
        (index for index, (_, content) in enumerate(text.lines) if re.match(r"Wave\w*\s*[;\t]", content)),
        None,
    )
    if start is None or start + 2 >= len(text.lines):
        raise text.cut_short("the columns Wave;... and their values")
    (_, header), (_, units), *rows = text.lines[start:]
    if not units.startswith("["):
        rows, units = text.lines[start + 1 :], "nm"
    delimiter = ";" if ";" in header else "\t"
    names = [name.strip() for name in header.rstrip(";").split(delimiter)]
    table = text.table(rows, len(names), delimiter)
    text.check_line_end()
    # The result comes last, after the sample, dark and reference counts that it is computed from.
    column = max(index for index, name in enumerate(names) if not re.match(r"(?i)dark|ref(erence)?$", name))
    if column == 0:
        column = len(names) - 1
    details = {"format": "Avantes text", **quantity(names[column])}
    unit = axis_unit(units.split(delimiter)[0])
    return [Spectra(table[None, :, column], table[:, 0], [source.name], unit, details=details)]
