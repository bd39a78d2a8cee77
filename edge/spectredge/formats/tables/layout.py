"""Find where a table starts, and whether its spectra lie in rows or in columns."""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np

from spectredge.arrays import Array
from spectredge.formats.source import NoSpectraError
from spectredge.formats.tables import cells, headings
from spectredge.formats.tables.headings import Channels, id_rank, is_even, is_monotonic, is_serial
from spectredge.formats.tables.records import Records
from spectredge.formats.units import axis_unit, names_axis

# Fewer bare numbers than this in a row are more likely lab values than a spectrum.
_SHORTEST_BARE_SPECTRUM = 8
_SAMPLED_COLUMNS = 200


@dataclass(frozen=True)
class InRows:
    """A spectrum a row, from record `first` on. Without a header, there are no `channels`."""

    first: int
    header: list[str]
    channels: Channels | None


@dataclass(frozen=True)
class InColumns:
    """A channel a row, from record `first` on, with its position first."""

    first: int
    positions: Array


class Head:
    """The first records of a table, split into cells only when they are looked at."""

    def __init__(self, records: Records) -> None:
        self.records = records
        self.count = len(records.head)
        self.row = cache(self._row)
        probes = [self.row(index) for index in range(self.count // 2, self.count)[:3]]
        self.width = max(map(len, probes), default=0)
        self.margin = min((next((n for n, cell in enumerate(row) if cell), 0) for row in probes), default=0)

    def _row(self, index: int) -> list[str]:
        line, text = self.records.head[index]
        text = re.sub(r"^#\s+|^#(?=[^\W\d])", "", text)  # numpy.savetxt writes its header as a comment
        return self.records.cells((line, text))

    def corner(self, index: int) -> str:
        return "".join(self.row(index)[self.margin : self.margin + 1])

    def first_cell(self, index: int) -> str:
        leading = self.records.split(self.records.head[index], self.margin + 1)
        return "".join(leading[self.margin : self.margin + 1]).strip()

    def numbers(self, first: int) -> Array:
        """The head's cells from record `first` on, right of the first column, with NaN for text."""
        stop = self.margin + _SAMPLED_COLUMNS
        rows = [
            self.records.split(record, stop)[self.margin + 1 : stop] for record in self.records.head[first:]
        ]
        table = np.full((len(rows), max(map(len, rows))), np.nan)
        for values, row in zip(table, rows, strict=True):
            values[: len(row)] = [(headings.position(cell.strip()) or (np.nan,))[0] for cell in row]
        return table


def find_layout(head: Head) -> InRows | InColumns:
    rows = _header_of_positions(head)
    if rows and _is_plain_table(head, rows):
        return rows
    columns = _column_of_positions(head)
    if rows and columns:
        return _choose(head, rows, columns)
    if columns and not _are_sample_numbers(head, columns):
        return columns
    layout = rows or _bare_numbers(head)
    if layout is None:
        line = head.records.head[0][0] if head.count else 1
        message = (
            "found no spectra. A table needs a header with a position for each channel (850, 852, ...), "
            "or those positions down its first column"
        )
        raise NoSpectraError(*head.records.source.error(message, line).args)
    return layout


def _is_plain_table(head: Head, rows: InRows) -> bool:
    """Named columns and then many channels: no table of spectra in columns starts like that."""
    assert rows.channels is not None
    named = rows.channels.start - head.margin
    positions = rows.channels.positions
    bare = not rows.channels.prefix and is_monotonic(positions)
    return bare and 1 < named < len(positions) and not names_axis(head.corner(rows.first - 1))


def _header_of_positions(head: Head) -> InRows | None:
    below_wide_row = False
    for index in range(min(head.count, max(head.count // 2, 1) + 30)):
        row = head.row(index)
        if 2 * sum(map(bool, row)) <= head.width - head.margin and id_rank(head.corner(index)) > 0:
            continue
        runs = headings.channel_runs(row)
        if runs and len(runs[0].positions) >= headings.SHORTEST_AXIS:
            if _is_header(head, index, runs[0], below_wide_row):
                return InRows(index + 1, row, runs[0])
            if not runs[0].prefix and below_wide_row and len(runs[0].positions) + 1 >= len(row):
                return None  # these are data, and no header follows data
        below_wide_row = True
    return None


def _is_header(head: Head, index: int, run: Channels, below_wide_row: bool) -> bool:
    """Data are numbers too, so a row of positions must show that it is none."""
    row, positions = head.row(index), run.positions
    named = row[: run.start] + row[run.stop :]
    if run.prefix or run.unit:
        return 2 * len(positions) > len(named) or len(positions) >= _SHORTEST_BARE_SPECTRUM
    if any(id_rank(heading) < np.inf or names_axis(heading) for heading in named[:3]):
        return True
    if is_even(np.sort(positions)) or (len(positions) > 3 and is_even(positions)):
        return not below_wide_row or len(positions) >= _SHORTEST_BARE_SPECTRUM
    if len(positions) < 3 or index + 1 == head.count or not is_monotonic(positions):
        return False
    below = [
        parsed[0] for cell in head.row(index + 1)[run.start : run.stop] if (parsed := headings.position(cell))
    ]
    unlike_data = not below or not 0.5 < np.median(positions) / (np.median(below) or np.inf) < 2
    if not named:  # 850, 0.7, 0.5 is monotonic too, but leaps from its first number
        steps = np.abs(np.diff(positions))
        return unlike_data and bool(steps.max() < 20 * steps.min())
    return unlike_data and (not below_wide_row or len(positions) >= _SHORTEST_BARE_SPECTRUM)


def axis_position(cell: str) -> float | None:
    """A position down the first column, where a name such as S12 is a sample's."""
    parsed = headings.position(cell)
    if parsed is None or (parsed[1] not in ("", "X") and not axis_unit(parsed[1])):
        return None
    return parsed[0]


def _column_of_positions(head: Head) -> InColumns | None:
    parsed = [axis_position(head.first_cell(index)) for index in range(head.count)]
    numbered = [index for index, position in enumerate(parsed) if position is not None]
    if len(numbered) < 3 or head.width - head.margin < 2:
        return None
    positions = np.array([parsed[index] for index in numbered])
    steps = np.diff(positions)
    if max(np.mean(steps > 0), np.mean(steps < 0)) < (0.9 if len(steps) > 20 else 1) and not is_even(
        positions
    ):
        return None
    return InColumns(numbered[0], positions)


def _choose(head: Head, rows: InRows, columns: InColumns) -> InRows | InColumns:
    """Both the header and the first column count along: one is the axis, the other numbers the samples."""
    assert rows.channels is not None
    header_index, across, down = rows.first - 1, rows.channels.positions, columns.positions
    corner = head.corner(header_index)
    if rows.channels.stop > head.width and len(across) < _SHORTEST_BARE_SPECTRUM:  # "Range, 850, 1048"
        return columns
    if columns.first <= header_index:  # the corner is a number too
        return columns if is_even(down) and (columns.first < header_index or not is_even(across)) else rows
    if rows.channels.unit:
        return rows

    samples_down = is_serial(down)
    samples_across = is_serial(across) or not is_monotonic(across) or rows.channels.start > head.margin + 1
    table = head.numbers(columns.first)
    rough_down, rough_across = _roughness(table), _roughness(table.T)
    clearly_down, clearly_across = 3 * rough_down < rough_across, 3 * rough_across < rough_down
    if names_axis(corner):
        return rows if samples_down and not samples_across and rough_across < rough_down else columns

    lab_rows = columns.first > rows.first
    if is_even(down) and not samples_down and not (across % 1).any():
        finer_down = (down % 1).any() and across.min() < down.min()
        if lab_rows or clearly_down or finer_down or len(across) < 3:
            return columns
        if samples_across:
            return (
                columns
                if rows.channels.only_numbered or not is_even(across) or rough_down < rough_across
                else rows
            )
    # Headings such as s361 name samples, unless they are R's X361 or V361.
    named_across = rows.channels.prefix not in ("", "X", "V") and not names_axis(rows.channels.prefix)
    if named_across and len(across) < 3:
        return columns
    if samples_across and clearly_down and (lab_rows or named_across or id_rank(corner) == np.inf):
        return columns
    if id_rank(corner) < np.inf or clearly_across or ((across % 1).any() and is_even(across)):
        return rows
    if samples_down and not samples_across and (down[0] in (0, 1) or not clearly_down or not is_even(down)):
        return rows
    raise head.records.source.error(
        "the table is ambiguous, as both its first row and its first column could be the axis; "
        "head the first column 'id' for spectra in rows, or 'wavelength' or 'channel' for spectra in columns",
        head.records.head[header_index][0],
    )


def _roughness(table: Array) -> float:
    """The mean second difference down the columns, which is small along a spectrum."""
    bends = np.abs(np.diff(table, 2, axis=0))
    return float(np.nanmean(bends)) if np.isfinite(bends).any() else np.nan


def _are_sample_numbers(head: Head, columns: InColumns) -> bool:
    """Whether the first column numbers samples 1, 2, 3, as in a sheet of lab values."""
    if (
        not columns.first
        or id_rank(head.corner(columns.first - 1)) == np.inf
        or not is_serial(columns.positions)
    ):
        return False
    table = head.numbers(columns.first)
    spread = np.abs(table - table[len(table) // 2])
    smooth = np.isfinite(spread).any() and 2 * _roughness(table) < np.nanmean(spread)
    return not smooth and columns.positions[0] != 0


def _bare_numbers(head: Head) -> InRows | None:
    """Numbers alone: rows of spectra, or one spectrum down a single column."""
    for index in range(head.count):
        row = head.row(index)
        if row and all(map(cells.is_number, row)):
            above = head.row(index - 1) if index else []
            if len(row) == 1:
                fits = head.width == 1 and head.count - index >= _SHORTEST_BARE_SPECTRUM
                fits = fits and len(above) < 2 and not any(map(names_axis, above))
            else:
                fits = len(row) >= _SHORTEST_BARE_SPECTRUM and 2 * len(above) <= len(row)
            return InRows(index, [""] * len(row), None) if fits else None
    return None
