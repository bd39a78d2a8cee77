"""Excel workbooks. Each sheet is read as the tab-separated text that Excel would save, a row a line."""

import re
import warnings
from collections.abc import Iterable, Iterator
from copy import copy
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from spectredge.formats import limits
from spectredge.formats.source import CHUNK_BYTES, NoSpectraError, Source
from spectredge.formats.tables.delimited import read_table
from spectredge.formats.tables.records import Records
from spectredge.spectra import Spectra

_FILLED_CELL = re.compile(rb"""\sr=["']([A-Z]+)(\d+)["'][^>/]*>""")


def read(source: Source) -> Iterable[Spectra]:
    tables, refusal = {}, None
    for name, records in sheets(source):
        try:
            tables[name] = read_table(records)
        except NoSpectraError as error:
            refusal = refusal or error
    if len(tables) > 1:
        raise source.error(
            f"the workbook is ambiguous, as the sheets {', '.join(map(repr, tables))} all hold spectra; "
            "hide the others, or save the one you mean as a file of its own"
        )
    if not tables:
        raise refusal or source.error("the workbook has no visible sheet")
    return tables.popitem()[1]


def sheets(source: Source) -> Iterator[tuple[str, Records]]:
    """The name and records of each visible sheet."""
    if source.head.startswith(b"PK"):
        _check_extent(source)
    try:
        with warnings.catch_warnings(), source.path.open("rb") as stream:
            warnings.simplefilter("ignore", DeprecationWarning)  # about an option that older releases lack
            workbook = CalamineWorkbook.from_filelike(stream)
            visible = [
                workbook.get_sheet_by_name(entry.name)
                for entry in workbook.sheets_metadata
                if entry.typ == SheetTypeEnum.WorkSheet and entry.visible == SheetVisibleEnum.Visible
            ]
    except CalamineError as error:
        raise source.error(f"the workbook is damaged or has a password ({error})", offset=0) from None
    for sheet in visible:
        if sheet.start is not None:
            within = copy(source)
            within.label, within.line_count = f"{source.label}, sheet {sheet.name!r}", sheet.height
            yield sheet.name, Records(within, map(_line, sheet.iter_rows()), "\t")


def _check_extent(source: Source) -> None:
    """The parser takes memory for every cell up to the farthest filled one, however few are filled."""
    cells = 0
    with source.archive() as archive:
        for name in (name for name in archive.namelist() if "sheet" in name.lower()):
            rows = columns = 0
            with archive.open(name) as stream:
                tail = b""
                while chunk := stream.read(CHUNK_BYTES):
                    if found := _FILLED_CELL.findall(tail + chunk):
                        letters, numbers = map(set, zip(*found, strict=True))
                        rows = max(rows, *map(int, numbers))
                        columns = max(columns, *map(_column_number, letters))
                    if cells + rows * columns > limits.SHEET_CELLS:
                        raise source.error(
                            f"a sheet reaches row {rows:,} and column {columns:,}, past the limit of "
                            f"{limits.SHEET_CELLS:,} cells; delete stray cells, or save it as CSV"
                        )
                    tail = chunk[-200:]
            cells += rows * columns


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _line(row: list[Any]) -> str:
    return (
        "\t".join([repr(cell).removesuffix(".0") if type(cell) is float else _text(cell) for cell in row])
        + "\n"
    )


def _text(cell: Any) -> str:
    text = re.sub(r"[\t\r\n]", " ", str(cell))
    return '"' + text.replace('"', '""') + '"' if '"' in text else text
