"""CSV, TSV and other delimited text."""

from collections.abc import Iterable

from spectredge.formats.source import Source
from spectredge.formats.tables.layout import Head, InRows, find_layout
from spectredge.formats.tables.records import Records
from spectredge.formats.tables.rows import read_rows
from spectredge.spectra import Spectra


def read(source: Source) -> Iterable[Spectra]:
    return read_table(Records(source, source.lines()))


def read_table(records: Records) -> Iterable[Spectra]:
    head = Head(records)
    layout = find_layout(head)
    if isinstance(layout, InRows):
        return read_rows(head, layout)
    from spectredge.formats.tables.columns import read_columns

    return [read_columns(head, layout)]
