"""Join a sheet of lab values to spectra, by name."""

import logging
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from spectredge.formats.detect import is_workbook
from spectredge.formats.folders import some
from spectredge.formats.names import plain, row_matcher
from spectredge.formats.source import Source
from spectredge.formats.tables import cells
from spectredge.formats.tables.headings import id_rank
from spectredge.formats.tables.records import Records
from spectredge.formats.tables.rows import lab_column, unique_headings
from spectredge.spectra import NUMBER, Spectra, find_heading

log = logging.getLogger(__name__)

_MOST_LISTED = 100
_LONGEST_PREAMBLE = 30


@dataclass(frozen=True)
class Sheet:
    """Each column, a cell for each of `lines`: in `names` as it was typed, and in `values` as lab values."""

    source: Source
    lines: list[int]
    names: dict[str, list[str]]
    values: dict[str, list[str]]


def read_sheets(path: str | Path) -> list[Sheet]:
    source = Source(path)
    if is_workbook(source):
        from spectredge.formats.tables.workbook import sheets

        tables = [records for _, records in sheets(source)]
    elif source.is_text:
        tables = [Records(source, source.lines())]
    else:
        raise source.error("lab values must be a table: CSV, TSV or xlsx", offset=0)
    found = [sheet for records in tables if (sheet := _sheet(records))]
    if not found:
        raise source.error("found no lab values: a header, a column of sample names and columns of values")
    return found


def join_labels(spectra: Spectra, origins: Sequence[Path], sheets: Sequence[Sheet]) -> Spectra:
    """Add the columns of the sheet that names the most spectra. `origins` holds each spectrum's file."""
    rows_in = row_matcher(spectra.ids, origins)
    attempts = [
        (sheet, heading, rows_in(sheet.names[heading]))
        for sheet in sheets
        for heading in _name_columns(sheet)
    ]
    sheet, key, rows = max(attempts, key=lambda attempt: sum(row is not None for row in attempt[2]))
    names = sheet.names[key]
    if all(row is None for row in rows):
        listed, wanted = some(list(filter(None, names)), 3), some(spectra.ids, 3)
        raise sheet.source.error(
            f"none of its names ({listed}) matches a spectrum's ({wanted}); name each file after its sample"
        )
    for other, _, other_rows in attempts:
        if (
            other is not sheet
            and other_rows == rows
            and other.values != sheet.values
            and other.names.keys() == sheet.names.keys()
        ):
            raise other.source.error(
                f"it names the same samples as {sheet.source.label}; hide one of the two"
            )
    _check_repeats(sheet, key, {row for row in rows if row is not None})

    columns = dict(spectra.columns)
    for heading, column in sheet.values.items():
        if id_rank(heading) > 0:
            listed_values = ["" if row is None else column[row] for row in rows]
            if own := find_heading(heading, columns):
                listed_values = _completed(columns.pop(own), listed_values, heading, spectra.ids, sheet)
            columns[heading] = listed_values
    _add_groups(columns, spectra.ids, rows, sheet.names[_sample_column(sheet, key)])
    _report(spectra.ids, rows, names, sheet.source.label)
    return replace(spectra, columns=columns)


def _completed(own: list[str], listed: list[str], heading: str, ids: list[str], sheet: Sheet) -> list[str]:
    """A column that the spectra have already, with its gaps filled from the sheet."""
    for sample, old, new in zip(ids, own, listed, strict=True):
        both_numbers = NUMBER.fullmatch(old) and NUMBER.fullmatch(new)
        if (
            old
            and new
            and not (math.isclose(float(old), float(new), rel_tol=1e-6) if both_numbers else old == new)
        ):
            raise sheet.source.error(
                f"it gives {sample!r} the {heading} {new}, but the spectrum's own file gives {old}; "
                "correct one of them, or rename the samples if they are two"
            )
    return [old or new for old, new in zip(own, listed, strict=True)]


def _sheet(records: Records) -> Sheet | None:
    source = records.source
    rows = [(record[0], records.cells(record)) for record in records.after(0)]
    index = _header_index([row for _, row in rows])
    if index is None:
        return None
    (header_line, header), body = rows[index], rows[index + 1 :]
    for line, row in body:
        if len(row) > len(header) and records.delimiter != "\t":
            raise source.error(f"the row has {len(row)} cells where the header has {len(header)}", line)
    headings = unique_headings(source, header, header_line)
    headings[0] = headings[0] or ("" if find_heading("id", headings) else "id")
    lines = [line for line, _ in body]
    columns = {name: ["".join(row[n : n + 1]) for _, row in body] for n, name in enumerate(headings) if name}
    mark = cells.decimal_mark([], [cell for _, row in body for cell in row], records.delimiter)
    names = {name: list(map(cells.text, column)) for name, column in columns.items()}
    values = {
        name: names[name] if id_rank(name) < math.inf else lab_column(source, name, column, lines, mark)
        for name, column in columns.items()
    }
    return Sheet(source, lines, names, values)


def _header_index(rows: list[list[str]]) -> int | None:
    """Below any title: the first full row with a heading such as "sample", or else the first full row."""
    usual = Counter(map(len, rows[len(rows) // 2 :])).most_common(1)[0][0] if rows else 0
    texts = [
        index
        for index, row in enumerate(rows[:-1][:_LONGEST_PREAMBLE])
        if len(row) > 1 and not any(map(cells.is_number, row[:2]))
    ]

    def doubt(index: int) -> tuple[bool, bool]:
        return len(rows[index]) < usual, all(id_rank(cell) == math.inf for cell in rows[index])

    return min(texts, key=doubt, default=None)


def _name_columns(sheet: Sheet) -> list[str]:
    """The columns that may hold names, the likeliest first. A column of lab values is never one."""
    first = next(iter(sheet.names))
    return [
        heading
        for heading in sorted(sheet.names, key=id_rank)
        if id_rank(heading) < math.inf
        or (heading == first and min(map(id_rank, sheet.names)) == math.inf)
        or not all(cells.is_number(cell) or not cell for cell in sheet.values[heading])
    ]


def _sample_column(sheet: Sheet, key: str) -> str:
    """A sheet with a row for each file may name the sample beside it."""
    samples = (heading for heading in sheet.names if re.match(r"sample[ _]?(id|name)?$", heading.lower()))
    return next(samples, key)


def _check_repeats(sheet: Sheet, key: str, used: set[int]) -> None:
    first_rows: dict[str, int] = {}
    for row, name in enumerate(sheet.names[key]):
        first = first_rows.setdefault(plain(name), row)
        if first in used and any(
            column[row] != column[first] for heading, column in sheet.values.items() if heading != key
        ):
            message = f"{name!r} is also on line {sheet.lines[first]}, with other values; keep one of them"
            raise sheet.source.error(message, sheet.lines[row])


def _add_groups(
    columns: dict[str, list[str]], ids: list[str], rows: list[int | None], samples: list[str]
) -> None:
    groups = [own if row is None else samples[row] or own for own, row in zip(ids, rows, strict=True)]
    if heading := find_heading("group", columns):
        columns[heading] = [given or group for given, group in zip(columns[heading], groups, strict=True)]
    elif len(set(groups)) < len(groups):
        columns["group"] = groups


def _report(ids: list[str], rows: list[int | None], names: list[str], label: str) -> None:
    matched = [(sample, names[row]) for sample, row in zip(ids, rows, strict=True) if row is not None]
    used = {plain(name) for _, name in matched}
    example = next(
        (f" (such as {sample} to {name})" for sample, name in matched if plain(sample) != plain(name)), ""
    )
    log.info("matched %d of the spectra to %d rows of %s%s", len(matched), len(used), label, example)
    for what, unmatched in (
        (
            f"spectra without a row in {label}",
            [sample for sample, row in zip(ids, rows, strict=True) if row is None],
        ),
        (
            f"rows of {label} without a spectrum",
            [name for name in names if name and plain(name) not in used],
        ),
    ):
        if unmatched:
            log.warning("%s: %s", what, some(unmatched, _MOST_LISTED))
