"""A table with a spectrum a row, read a block at a time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from spectredge.arrays import Array
from spectredge.formats.source import Source
from spectredge.formats.tables import cells, headings
from spectredge.formats.tables.body import Body
from spectredge.formats.tables.layout import Head, InRows
from spectredge.formats.units import axis_unit, names_axis
from spectredge.formats.writing import UNIT_COLUMN
from spectredge.spectra import Spectra

_TOTALS = ("total", "totals", "grand total", "sum")


def read_rows(head: Head, layout: InRows) -> Iterator[Spectra]:
    records, source = head.records, head.records.source
    header_line = records.head[max(layout.first - 1, 0)][0]
    if layout.channels and layout.first < head.count and _holds_units(head, layout.first):
        layout = replace(layout, first=layout.first + 1)
    if layout.first == head.count:
        raise source.error("there is a header but no spectra below it", header_line)
    if layout.channels is None:
        yield from _read_bare(head, layout)
        return
    header, channels = _with_row_names(head, layout.first, layout.header, layout.channels)
    _check_unbroken(head, layout.first, header, channels)
    width = len(channels.positions)
    source.check_size(1 if source.streamed else source.line_count, width, header_line)
    order = channel_order(source, channels.positions, header_line)
    axis = None if channels.only_numbered else channels.positions[order]
    names = unique_headings(source, header[: channels.start] + header[channels.stop :], header_line)
    unit = channels.unit or (
        axis_unit(names[0]) if names and names_axis(names[0]) and "/" in names[0] else None
    )

    body = Body.sampled(records, layout.first, header, channels.start, channels.stop)
    id_column = _id_column(names, head, layout.first, channels.start)
    count = 0
    for lines, named, values in body.blocks(records.after(layout.first)):
        ids = [
            (cells.text(row[id_column]) if id_column is not None else "") or f"row {number}"
            for number, row in enumerate(named, count + 1)
        ]
        for line, sample in zip(lines, ids, strict=True):
            if sample.lower() in _TOTALS and line != records.head[layout.first][0]:
                raise source.error(
                    f"the row {sample!r} looks like a total, not a sample; delete or rename it", line
                )
        columns = {
            name: lab_column(source, name, [row[index] for row in named], lines, body.mark)
            for index, name in enumerate(names)
            if name and not (index == id_column and _is_only_id(name))
        }
        units = set(columns.pop(UNIT_COLUMN, [])) - {""} | ({unit} if unit else set())
        if len(units) > 1:
            raise source.error(
                f"the rows are on axes in different units ({', '.join(sorted(units))})", lines[0]
            )
        unit = next(iter(units), None)
        count += len(ids)
        yield Spectra(
            values[:, order], axis, ids, unit, columns, details={"format": "table, a spectrum a row"}
        )


def _holds_units(head: Head, index: int) -> bool:
    """Whether a row gives the columns' units: it names no sample, and has words but no number."""
    unnamed = head.corner(index).strip("[]():- ").lower() in ("", "unit", "units")
    row = head.row(index)
    return unnamed and not any(map(cells.is_number, row)) and not all(map(cells.is_missing, row))


def channel_order(source: Source, positions: Array, line: int) -> slice | Array:
    """Channels stay as they are, unless they were sorted as text or shuffled."""
    if headings.is_monotonic(positions) or headings.count_parts(positions) > 1:
        return slice(None)
    order = np.argsort(positions, kind="stable")
    repeats = np.diff(positions[order]) == 0
    if repeats.any():
        raise source.error(f"the axis lists position {positions[order][repeats.argmax()]:g} twice", line)
    return order


def unique_headings(source: Source, header: Sequence[str], line: int) -> list[str]:
    names = [cells.text(heading) for heading in header]
    seen = set()
    for name in filter(None, names):
        if name in seen:
            raise source.error(f"two columns are headed {cells.shorten(name)}; rename one", line)
        seen.add(name)
    return names


def lab_column(
    source: Source, name: str, column: Sequence[str], lines: Sequence[int], mark: str | None
) -> list[str]:
    values = []
    for line, cell in zip(lines, column, strict=True):
        try:
            values.append(cells.lab_value(cell, mark))
        except ValueError as problem:
            raise source.error(f"in column {name}, {problem}", line) from None
    return values


def _is_only_id(name: str) -> bool:
    """Other headings, such as "sample", also stay as columns: they may be the group or the class."""
    return headings.id_rank(name) == 0 or names_axis(name)


def _id_column(names: list[str], head: Head, first: int, start: int) -> int | None:
    best = min(range(len(names)), key=lambda index: headings.id_rank(names[index]), default=None)
    if best is None or headings.id_rank(names[best]) < math.inf:
        return best
    if head.margin >= start:
        return None
    column = [head.first_cell(index) for index in range(first, head.count)]
    distinct_names = len(set(column)) == len(column) and not all(
        cells.is_number(cell) or not cell for cell in column
    )
    return head.margin if distinct_names or not names[head.margin] or names_axis(names[head.margin]) else None


def _with_row_names(
    head: Head, first: int, header: list[str], channels: headings.Channels
) -> tuple[list[str], headings.Channels]:
    """R's write.table leaves the heading of its quoted row names out."""
    rows = range(first, min(first + 3, head.count))
    if all(head.records.head[row][1][0] == '"' and len(head.row(row)) == len(header) + 1 for row in rows):
        return ["", *header], replace(channels, start=channels.start + 1, stop=channels.stop + 1)
    return header, channels


def _check_unbroken(head: Head, first: int, header: list[str], channels: headings.Channels) -> None:
    """A mistyped heading must not turn part of the spectrum into named columns."""
    row = head.row(first)
    broken = [
        column
        for column in (channels.start - 1, channels.stop)
        if head.margin < column < min(len(header), len(row))
        and (cells.is_broken_position(header[column]) or _continues(header[column], channels.positions))
        and cells.is_number(row[column])
    ]
    for others, neighbour in (
        (header[: channels.start], channels.start - 1),
        (header[channels.stop :], channels.stop),
    ):
        if any(
            (run.prefix, run.unit) == (channels.prefix, channels.unit)
            for run in headings.channel_runs(others)
        ):
            broken.append(neighbour)
    steps = np.abs(np.diff(channels.positions))
    if len(steps) > 8 and headings.is_monotonic(channels.positions[1:-1]):  # a lab column headed 25, say
        ends = {channels.start: steps[0], channels.stop - 1: steps[-1]}
        broken += [column for column, step in ends.items() if step > 50 * steps[1:-1].max()]
    if broken:
        raise head.records.source.error(
            f"column {broken[0] + 1}, headed {cells.shorten(header[broken[0]])}, stands among the channels "
            "but has no position on their axis; correct, rename or move it",
            head.records.head[first - 1][0],
        )


def _continues(heading: str, positions: Array) -> bool:
    """Whether the heading holds the position just before or after the axis, only in another style."""
    parsed = headings.position(heading)
    ends = 2 * positions[[0, -1]] - positions[[1, -2]]
    return parsed is not None and len(positions) > 3 and bool(np.isclose(parsed[0], ends).any())


def _read_bare(head: Head, layout: InRows) -> Iterator[Spectra]:
    records, source, width = head.records, head.records.source, len(layout.header)
    body = Body.sampled(records, layout.first, layout.header, 0, width)
    blocks = (values for *_, values in body.blocks(records.after(layout.first)))
    details = {"format": "numbers without an axis"}
    if width == 1:
        source.check_size(1, source.line_count)
        yield Spectra(np.concatenate(list(blocks)).T, None, [source.name], details=details)
        return
    source.check_size(1 if source.streamed else source.line_count, width)
    count = 0
    for values in blocks:
        ids = [f"row {count + row + 1}" for row in range(len(values))]
        count += len(values)
        yield Spectra(values, None, [source.name] if head.count - layout.first == 1 else ids, details=details)
