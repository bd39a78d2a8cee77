"""Write the plain table and tables of results, as CSV that a spreadsheet cannot mistake for formulas."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge.saving import replacing
from spectredge.spectra import NUMBER, Spectra

UNIT_COLUMN = "axis_unit"

_FORMULA = re.compile(r"['\s]*[-=+@]|'*[\t\r]")
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]|^#')


def spreadsheet_safe(text: str) -> str:
    """`text`, with an apostrophe before it if a spreadsheet would run it as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not NUMBER.fullmatch(text) else text


def encodable(text: str) -> str:
    """With "?" for what UTF-8 cannot hold, as in the name of a file from another code page."""
    return text.encode(errors="replace").decode()


def original_text(cell: str) -> str:
    """Undo `spreadsheet_safe`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


@contextmanager
def csv_output(path: str | Path) -> Iterator[IO[str]]:
    """A text stream that replaces `path` if the block succeeds. A name ending in .gz is compressed."""
    suffix = Path(path).suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods", ".npz", ".onnx", ".fit"):
        raise InputError(f"cannot write {path}: the output is CSV, so end its name in .csv or .csv.gz")
    with replacing(path) as temporary, _create(temporary, compressed=suffix == ".gz") as stream:
        yield stream


def _create(path: Path, compressed: bool) -> IO[str]:
    if compressed:
        import gzip

        return gzip.open(path, "wt", compresslevel=4, encoding="utf-8", errors="replace", newline="")
    return path.open("w", encoding="utf-8", errors="replace", newline="")


def write_table(path: str | Path, spectra: Spectra) -> None:
    """Save as the plain table, with every digit."""
    with csv_output(path) as stream:
        TableWriter(stream).write(spectra)


class RowWriter:
    """Appends rows to a text stream as they come, after a header unless the stream has one already."""

    def __init__(self, stream: IO[str], header: bool = True) -> None:
        self._stream = stream
        self._header = header

    def write(self, columns: Mapping[str, Sequence[Any]]) -> None:
        """`columns` is {heading: cells}. None is an empty cell."""
        self.write_lines(_line(columns), map(_line, zip(*columns.values(), strict=True)))

    def write_lines(self, header: str, lines: Iterable[str]) -> None:
        if self._header:
            self._stream.write(f"{header}\n")
            self._header = False
        self._stream.writelines(f"{line}\n" for line in lines)
        self._stream.flush()


class TableWriter:
    """Appends spectra to a text stream as rows of the plain table. All must have the same header."""

    def __init__(self, stream: IO[str], header: bool = True) -> None:
        self._rows = RowWriter(stream, header)
        self._first_header: str | None = None

    def write(self, spectra: Spectra) -> None:
        named = {"id": spectra.ids, **spectra.columns}
        if spectra.unit and spectra.axis is not None:
            named[UNIT_COLUMN] = [spectra.unit] * len(spectra)
        header = f"{_line(named)},{_channel_headings(spectra)}"
        self._first_header = self._first_header or header
        if header != self._first_header:
            raise InputError(f"cannot add {spectra.describe()} to a table with another axis or other columns")
        rows = zip(*named.values(), spectra.values, strict=True)
        self._rows.write_lines(header, (f"{_line(cells)},{_numbers(values)}" for *cells, values in rows))


def _channel_headings(spectra: Spectra) -> str:
    if spectra.axis is None:  # R's names for unnamed columns, which read back as no axis
        return ",".join(f"V{channel + 1}" for channel in range(spectra.values.shape[1]))
    if spectra.axis.dtype == np.float32:
        return _numbers(spectra.axis)
    return ",".join(f"{position:.12g}" for position in spectra.axis.tolist())


def _numbers(values: Array) -> str:
    """The shortest text that reads back as the same values."""
    if np.all(np.abs(values) < 2**53) and np.all(values == np.rint(values)):
        return ",".join(map(str, values.astype(np.int64).tolist()))
    return ",".join(map(str, values if values.dtype == np.float32 else values.tolist()))


def _line(cells: Iterable[Any]) -> str:
    return ",".join(map(_cell, cells))


def _cell(value: Any) -> str:
    if not isinstance(value, str):
        return "" if value is None else str(value)
    # Semicolons and tabs are quoted too: a spreadsheet in another locale splits on them.
    text = spreadsheet_safe(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
