"""A table with a spectrum a column, such as the two columns that most instruments export."""

from collections.abc import Iterator

import numpy as np

from spectredge.arrays import Array
from spectredge.errors import InputError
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
    width = max(len(head.row(index)) for index in range(layout.first, min(layout.first + 3, head.count)))
    header_index = _header_index(head, layout.first, width)
    header = _header(head, header_index, width)
    start = head.margin + 1
    _check_row_above(head, layout.first, header_index, header)
    if source.line_count > 2 * limits.CHANNELS:  # every other line may be blank
        source.check_size(1, source.line_count, first_line)
    source.check_size(len(header) - start, min(source.line_count, limits.CHANNELS), first_line)

    body = Body.sampled(records, layout.first, header, start, len(header))
    below: list[Record] = []
    positions, blocks = [], []
    for lines, named, values in body.blocks(_channel_rows(head, layout.first, below)):
        positions.append(_positions(head, [row[-1] for row in named], lines))
        blocks.append(values)
    table = np.concatenate(blocks).T
    del blocks
    source.check_size(len(table), table.shape[1], first_line)
    axis, label, kept = _axis_and_spectra(
        head, np.concatenate(positions), table, header[start - 1 :], first_line
    )
    order = channel_order(source, axis, first_line)

    details = {"format": "table, a spectrum a column"}
    if len(kept) == 1 and label.lower() != "id":
        ids, columns = [source.name], {}
        details |= quantity(header[start + kept[0]])
    else:
        ids = [cells.text(header[start + row]) or f"{source.name}#{row + 1}" for row in kept]
        above = [] if header_index is None else _lab_rows_above(head, header_index, layout.first, len(header))
        columns = _named_rows(head, above + below, body, kept)
    row_above = head.corner(layout.first - 1) if header_index not in (None, layout.first - 1) else ""
    labels = [
        *columns.pop(UNIT_COLUMN, [])[:1],
        label,
        head.first_cell(layout.first),
        row_above.strip("[]()"),
    ]
    unit = next(filter(None, map(axis_unit, labels)), None)
    return Spectra(table[kept][:, order], axis[order], ids, unit, columns, details=details)


def _header_index(head: Head, first: int, width: int) -> int | None:
    """The row that names the spectra. Titles and settings stand above it; units or lab values, below."""
    full = [index for index in range(first) if len(head.row(index)) >= width]
    if width == head.margin + 2:  # settings have two cells too, so only the nearest rows count
        full = [index for index in full if index >= first - 2 or head.corner(index).lower() == "id"]
    named = [index for index in full if headings.id_rank(head.corner(index)) == 0]
    labelled = [index for index in full if names_axis(head.corner(index))]
    if named or labelled or (full and width > head.margin + 2):
        return (named or labelled or full)[0]
    return first - 1 if first and (first - 1 in full or names_axis(head.corner(first - 1))) else None


def _header(head: Head, index: int | None, width: int) -> list[str]:
    """A heading for each column. Between spaces, words cannot be told from columns unless they count up."""
    header = [] if index is None else head.row(index)
    if len(header) == width or (len(header) > width and head.records.delimiter != " "):
        return header
    return [*header[: head.margin + 1], *[""] * width][:width]


def _check_row_above(head: Head, first: int, header_index: int | None, header: list[str]) -> None:
    """A first channel with a mistyped position must not pass for a heading or a row of lab values."""
    if not first or not all(map(cells.is_number, head.row(first - 1)[head.margin + 1 :] or [""])):
        return
    corner, is_header = head.corner(first - 1), header_index == first - 1
    lone_spectrum = len(header) == head.margin + 2 and header[head.margin].lower() != "id"
    if (cells.is_broken_position(corner) and (corner or not is_header)) or (
        lone_spectrum and header_index is not None and not is_header
    ):
        raise _no_position(head, corner, head.records.head[first - 1][0])


def _lab_rows_above(head: Head, header_index: int, first: int, width: int) -> list[Record]:
    return [
        head.records.head[index]
        for index in range(first)
        if index > header_index or (index < header_index and len(head.row(index)) == width > head.margin + 2)
    ]


def _channel_rows(head: Head, first: int, below: list[Record]) -> Iterator[Record]:
    """The rows up to the first that starts with a word. The rest, lab values or a footer, goes to `below`."""
    records = head.records
    for record in records.after(first):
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


def _positions(head: Head, column: list[str], lines: list[int]) -> Array:
    try:
        positions = np.array(column, float)
    except ValueError:  # with units or decimal commas; None becomes NaN
        positions = np.array([axis_position(cell.strip()) for cell in column], float)
    for row in np.flatnonzero(~np.isfinite(positions)):
        raise _no_position(head, column[row], lines[row])
    return positions


def _no_position(head: Head, cell: str, line: int) -> InputError:
    return head.records.source.error(f"{cells.shorten(cell)} is not a position on the axis", line)


def _axis_and_spectra(
    head: Head, first_column: Array, table: Array, header: list[str], line: int
) -> tuple[Array, str, list[int]]:
    """The axis, its heading and the rows of `table` that are spectra. Exports often give the axis twice."""
    axis, label = first_column, header[0]
    kept: list[int] = []
    for row, heading in enumerate(header[1:]):
        column = table[row]
        if len(table) == 1 and label and not names_axis(label) and axis_unit(heading) and _is_axis(column):
            raise head.records.source.error(f"the axis, {heading!r}, must be the first column", line)
        if len(table) > 1 and np.array_equal(column, axis):
            continue
        if len(table) > 1 and names_axis(heading) and _is_axis(column):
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


def _is_axis(column: Array) -> bool:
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
