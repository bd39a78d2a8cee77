"""JCAMP-DX 4.24 and 5: single and compound files, with XYDATA, XYPOINTS, peak tables or NTUPLES pages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from spectredge.arrays import Array
from spectredge.formats.instruments import asdf
from spectredge.formats.instruments.text import Text
from spectredge.formats.source import Source
from spectredge.formats.tables.records import Record
from spectredge.formats.units import axis_unit, quantity
from spectredge.spectra import Spectra

_TABLES = ("XYDATA", "XYPOINTS", "PEAKTABLE", "DATATABLE")
# Writers round each line's abscissa and FIRSTY freely, so these checks catch only a header of other data.
_ABSCISSA_SLACK, _FIRST_Y_SLACK = 0.005, 0.02

Labels = dict[str, tuple[str, int]]


@dataclass
class Table:
    """`form` is the variable list, such as (X++(Y..Y)). `labels` are its block's, with each one's line."""

    kind: str
    form: str
    line: int
    labels: Labels
    rows: list[Record] = field(default_factory=list)


def read(source: Source) -> list[Spectra]:
    text = Text(source)
    tables = [_as_plain_block(table) for table in _tables(text) if "(I..I)" not in table.form]
    tables = [table for table in tables if table.kind != "PEAKTABLE"] or tables
    if not tables:
        raise source.error(
            "the file holds no spectrum: no ##XYDATA, ##XYPOINTS or ##PEAK TABLE", text.last_line
        )
    counts = [int(_number(text, table, "NPOINTS") or 0) for table in tables]
    longest = tables[counts.index(max(counts))]
    source.check_size(len(tables), max(counts), longest.labels.get("NPOINTS", ("", longest.line))[1])
    blocks = [_spectrum(text, table) for table in tables]
    if len(blocks) == 1:
        return blocks
    return [
        replace(block, ids=[f"{source.name}#{number}"], columns={"title": [_word(table, "TITLE")]})
        for number, (block, table) in enumerate(zip(blocks, tables, strict=True), 1)
    ]


def _tables(text: Text) -> Iterator[Table]:
    blocks: list[Labels] = []
    table, closed, declared = None, 0, None
    for line, content in text.lines:
        content = content.partition("$$")[0].strip()
        if not content.startswith("##"):
            if table and content:
                table.rows.append((line, content))
            continue
        name, _, value = content[2:].partition("=")
        label, value = re.sub(r"[ /_-]", "", name).upper(), value.strip()
        if not label:
            continue
        if table:
            yield table
            table = None
        if label == "END":
            closed += bool(blocks and "BLOCKS" not in blocks.pop())
            continue
        if label == "TITLE" or not blocks:
            if blocks and "TITLE" not in blocks[-1]:
                blocks[-1][label] = value, line
            else:
                blocks.append({})
        blocks[-1][label] = value, line
        if label == "BLOCKS" and value.isdigit():
            declared = int(value), line
        if label in _TABLES:
            # A page keeps the labels as they stand; a plain block's may also follow its table.
            labels = dict(blocks[-1]) if label == "DATATABLE" else blocks[-1]
            table = Table(label, value.upper().replace(" ", ""), line, labels)
    if table or any("BLOCKS" not in block for block in blocks) or (blocks and not declared):
        raise text.cut_short("##END=")
    # Some programs count the link block itself.
    if declared and closed < declared[0] - (not blocks):
        raise text.source.error(
            f"##BLOCKS gives {declared[0]} blocks, but the file holds {closed}; it is cut short", declared[1]
        )


def _as_plain_block(table: Table) -> Table:
    """NTUPLES list each attribute for all variables at once; pick out this page's x and y."""
    if table.kind != "DATATABLE":
        return table
    symbols = _word(table, "SYMBOL").upper().replace(" ", "").split(",")
    used = re.match(r"\((\w+)\+\+\((\w+)\.\.|\((\w)(\w)\.\.", table.form)
    x, y = filter(None, used.groups()) if used else ("X", "Y")
    labels = dict(table.labels)
    for label, attribute, symbol in (
        *(("FIRSTX", "FIRST", x), ("LASTX", "LAST", x), ("XFACTOR", "FACTOR", x), ("XUNITS", "UNITS", x)),
        *(("YFACTOR", "FACTOR", y), ("YUNITS", "UNITS", y), ("NPOINTS", "VARDIM", y)),
    ):
        entries = _word(table, attribute).split(",")
        if attribute in labels and symbol in symbols[: len(entries)]:
            labels.setdefault(label, (entries[symbols.index(symbol)].strip(), labels[attribute][1]))
    return replace(table, kind="PEAKTABLE" if "PEAKS" in table.form else "DATATABLE", labels=labels)


def _spectrum(text: Text, table: Table) -> Spectra:
    declared = _number(text, table, "NPOINTS")
    axis, values = _evenly_spaced(text, table) if "++" in table.form else _pairs(text, table)
    if declared is not None:
        text.check_count(len(values), declared, "##NPOINTS", table.labels["NPOINTS"][1])
    if not len(values):
        raise text.source.error("the table is empty", table.line)
    factor = _number(text, table, "YFACTOR") or 1
    if "++" in table.form:
        _check_first_y(text, table, values, factor)
    units = _word(table, "XUNITS")
    details = {"format": "JCAMP-DX", "title": _word(table, "TITLE"), **quantity(_word(table, "YUNITS"))}
    unit = axis_unit(units) or (units.lower() if units.upper() in ("HZ", "PPM", "M/Z", "SECONDS") else None)
    return Spectra(values[None] * factor, axis, [text.source.name], unit, details=details)


def _check_first_y(text: Text, table: Table, values: Array, factor: float) -> None:
    stated = _number(text, table, "FIRSTY")
    if not stated or stated == values[0] or np.isnan(values[0]):  # some programs leave it 0, or unscaled
        return
    if abs(stated - values[0] * factor) > abs(factor) * (_FIRST_Y_SLACK * np.nanmax(np.abs(values)) + 1):
        message = f"##FIRSTY is {stated:g}, but the data times ##YFACTOR begin at {values[0] * factor:g}"
        raise text.source.error(message, table.labels["FIRSTY"][1])


def _evenly_spaced(text: Text, table: Table) -> tuple[Array, Array]:
    first, last, declared = (_number(text, table, label) for label in ("FIRSTX", "LASTX", "NPOINTS"))
    if first is None or last is None or not declared:
        raise text.source.error("the table needs ##FIRSTX, ##LASTX and ##NPOINTS", table.line)
    values, starts = asdf.decode(text.source, table.rows, int(declared))
    text.check_count(len(values), declared, "##NPOINTS", table.labels["NPOINTS"][1])
    step = (last - first) / max(len(values) - 1, 1)
    factor = _number(text, table, "XFACTOR") or 1
    slack = _ABSCISSA_SLACK * abs(last - first) + 2 * abs(step) + abs(factor)
    for line, abscissa, index in starts if table.kind == "XYDATA" else []:
        expected = first + index * step
        if min(abs(abscissa * factor - expected), abs(abscissa - expected)) > slack:
            message = f"x is {abscissa * factor:g} here, but by ##FIRSTX and ##LASTX it is {expected:g}"
            raise text.source.error(message, line)
    return np.linspace(first, last, len(values)), values


def _pairs(text: Text, table: Table) -> tuple[Array, Array]:
    """(XY..XY), or (XYW..XYW) with a width that is left out."""
    group = re.match(r"\((\w+)", table.form)
    size = max(len(group[1]) if group else 2, 2)
    # In a locale with decimal commas, some programs write "176,36, 0,512".
    decimal_commas = all(
        re.fullmatch(r"-?\d+,\d+(?:E-?\d+)?[,;]?\s+-?\d+(?:,\d+(?:E-?\d+)?)?", content)
        for _, content in table.rows
    )
    separators = r"[,;]?\s+" if decimal_commas else r"[\s,;()]+"
    points = []
    for line, content in table.rows:
        cells = [cell for cell in re.split(separators, content) if cell]
        if len(cells) % size:
            raise text.source.error(f"the line has {len(cells)} numbers, which make no whole points", line)
        for x, y in zip(cells[::size], cells[1::size], strict=True):
            points.append((text.finite(x, line), np.nan if y == "?" else text.number(y, line)))
    text.source.check_size(1, len(points), table.line)
    axis, values = np.array(points).reshape(-1, 2).T
    return axis * (_number(text, table, "XFACTOR") or 1), values


def _word(table: Table, label: str) -> str:
    return table.labels.get(label, ("", 0))[0]


def _number(text: Text, table: Table, label: str) -> float | None:
    value = re.sub(r" +(?=[eE][-+]?\d)", "", _word(table, label))
    return text.finite(value.split()[0], table.labels[label][1]) if value else None
