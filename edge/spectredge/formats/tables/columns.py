"""A table with a spectrum a column, such as the two columns that most instruments export."""

import math
from collections.abc import Iterator

import numpy as np

from spectredge.arrays import Array
from spectredge.formats import limits
from spectredge.formats.tables import cells, headings
from spectredge.formats.tables.body import Body
from spectredge.formats.tables.layout import Head, InColumns, axis_position
from spectredge.formats.tables.records import Record
from spectredge.formats.tables.rows import channel_order, lab_column, unique_headings
from spectredge.formats.units import axis_unit, names_axis, quantity
from spectredge.formats.writing import UNIT_COLUMN
from spectredge.spectra import Spectra


def read_columns(head: Head, layout: InColumns) -> Spectra:
    records, source = head.records, head.records.source
    first_line = records.head[layout.first][0]
    header_index = _header_index(head, layout.first)
    header = [] if header_index is None else head.row(header_index)
    width = max(len(head.row(index)) for index in range(layout.first, min(layout.first + 3, head.count)))
    if records.delimiter != " " and header and len(header) > 1:
        width = len(header) if len(header) > width or len(header) > 2 else width
    if len(header) != width:
        header = [*header[: head.margin + 1], *[""] * width][:width]
    start = layout.axis_column + 1
    if source.line_count > 2 * limits.CHANNELS:
        source.check_size(1, source.line_count, first_line)
    source.check_size(width - start, min(source.line_count, limits.CHANNELS), first_line)

    above = records.head[layout.first if header_index is None else header_index + 1 : layout.first]
    below: list[Record] = []
    body = Body.sampled(records, layout.first, header, start, width)
    positions, blocks = [], []
    for lines, named, values in body.blocks(_channel_rows(head, layout, below)):
        positions += [
            _position(head, row[-1], line, body.mark) for line, row in zip(lines, named, strict=True)
        ]
        blocks.append(values)
    table = np.concatenate(blocks).T
    source.check_size(*table.shape, first_line)

    axis, label, kept = _axis_and_spectra(head, np.array(positions), table, header[start - 1 :], first_line)
    order = channel_order(source, axis, first_line)
    named_by_id = headings.id_rank(label) < math.inf
    is_lone = len(kept) == 1 and not named_by_id
    ids = [
        source.name if is_lone else cells.text(header[start + row]) or f"{source.name}#{row + 1}"
        for row in kept
    ]
    columns = _named_rows(head, above + below, body, kept) if named_by_id or len(kept) > 1 else {}
    unit = _unit(head, layout, label) or next(iter(columns.get(UNIT_COLUMN, [])), None)
    columns.pop(UNIT_COLUMN, None)
    details = {
        "format": "table, a spectrum a column",
        **(quantity(header[start + kept[0]]) if is_lone else {}),
    }
    values = np.ascontiguousarray(table[kept][:, order])
    return Spectra(values, axis[order], ids, unit, columns, details=details)


def _header_index(head: Head, first: int) -> int | None:
    """The row that names the spectra. Titles and settings stand above it, and lab values below."""
    width = len(head.row(first))
    above = range(first - 1, -1, -1)
    full = []
    for index in above:
        if len(head.row(index)) < width and (full or width > head.margin + 2) and not _is_label(head, index):
            if full and len(head.row(index)) > head.margin + 1 and not _is_label(head, full[-1]):
                continue
            if full:
                break
            continue
        full.append(index)
    for fits in (lambda corner: headings.id_rank(corner) < math.inf, names_axis, lambda corner: not corner):
        for index in full:
            if fits(head.corner(index)) and (
                width > head.margin + 2 or index >= first - 2 or head.corner(index) == "id"
            ):
                return index
    if not full:
        return None
    return full[0] if width == head.margin + 2 else full[-1]


def _is_label(head: Head, index: int) -> bool:
    return names_axis(head.corner(index))


def _channel_rows(head: Head, layout: InColumns, below: list[Record]) -> Iterator[Record]:
    """The rows up to the first that starts with a word. What follows, lab values or a footer, goes to `below`."""
    records = head.records
    if layout.first and (before := head.first_cell(layout.first - 1))[:1].isdigit():
        if len(head.row(layout.first - 1)) == len(head.row(layout.first)) and cells.is_number(
            head.row(layout.first - 1)[-1]
        ):
            _position(head, before, records.head[layout.first - 1][0], ".")
    for record in records.after(layout.first):
        if not below and record[1].lstrip(" ")[0] in "0123456789-":
            yield record
            continue
        cell = "".join(records.split(record, head.margin + 1)[head.margin : head.margin + 1]).strip()
        if axis_position(cell) is None and cell and not cell[0].isdigit():
            if not cell.startswith("#"):
                below.append(record)
        elif below:
            raise records.source.error("text interrupts the numbers; a file holds one table", below[0][0])
        else:
            yield record


def _position(head: Head, cell: str, line: int, mark: str | None) -> float:
    position = axis_position(cell.strip())
    if position is None:
        try:
            position = cells.number(cell, mark)
        except ValueError:
            position = math.nan
    if math.isnan(position):
        raise head.records.source.error(f"{cells.shorten(cell)} is not a position on the axis", line)
    return position


def _axis_and_spectra(
    head: Head, first_column: Array, table: Array, header: list[str], line: int
) -> tuple[Array, str, list[int]]:
    """The axis, its heading and the rows of `table` that are spectra. Exports often give the axis twice."""
    axis, label, kept = first_column, header[0], []
    for row, heading in enumerate(header[1:]):
        column = table[row]
        if len(table) > 1 and np.array_equal(column, axis):
            continue
        if len(table) > 1 and names_axis(heading) and is_axis(column):
            if row == 0 and headings.is_serial(axis) and axis_unit(label) in (None, "channel"):
                axis, label = column, heading
                continue
            if row < len(table) - 1 and (heading == label or axis_unit(heading) == axis_unit(label)):
                message = (
                    f"column {row + 2} is a second, different axis; save each spectrum as a file of its own"
                )
                raise head.records.source.error(message, line)
            if not kept:
                continue
        if heading or not np.isnan(column).all():
            kept.append(row)
    if not kept:
        raise head.records.source.error("there is an axis but no spectrum beside it", line)
    return axis, label, kept


def is_axis(column: Array) -> bool:
    return headings.is_monotonic(column[np.isfinite(column)])


def _named_rows(head: Head, rows: list[Record], body: Body, kept: list[int]) -> dict[str, list[str]]:
    source, width = head.records.source, len(body.header)
    full = [(line, row) for line, text in rows if len(row := head.records.split((line, text))) >= width]
    names = unique_headings(source, [row[head.margin] for _, row in full], full[0][0] if full else 1)
    return {
        name: lab_column(source, name, [row[body.start + n] for n in kept], [line] * len(kept), body.mark)
        for name, (line, row) in zip(names, full, strict=True)
        if name
    }


def _unit(head: Head, layout: InColumns, label: str) -> str | None:
    """From the axis's heading, a row of units below it, or the positions themselves."""
    above = head.corner(layout.first - 1) if layout.first else ""
    if label != head.corner(max(layout.first - 1, 0)) and axis_unit(label):
        above = ""
    return axis_unit(label) or axis_unit(above) or axis_unit(head.first_cell(layout.first))
