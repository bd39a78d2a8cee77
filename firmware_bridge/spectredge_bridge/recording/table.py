"""A plain table that grows by a row at a time, and is whole after each."""

import csv
import gzip
import io
import os
from collections.abc import Iterable
from pathlib import Path

from spectredge.errors import InputError
from spectredge.formats.writing import UNIT_COLUMN, TableWriter, original_text, write_table
from spectredge.live.source import Reading
from spectredge.spectra import Spectra


class GrowingTable:
    """A file that exists is added to. Columns that were put into it meanwhile, such as lab values, stay empty."""

    def __init__(self, path: Path) -> None:
        self.path, self.rows = path, 0
        self._is_compressed = path.suffix.lower() == ".gz"
        self._headings: list[str] = []
        self._separator = ""
        if path.exists() and path.stat().st_size:
            self._read_existing()

    def append(self, name: str, cells: dict[str, str], reading: Reading) -> None:
        if not self._headings:
            write_table(self.path, _row(name, cells, reading))
            self._read_existing()
            return
        named = self._headings[1 : -len(reading.values)]
        columns = {heading: cells.get(heading, "") for heading in named if heading != UNIT_COLUMN}
        text = io.StringIO()
        TableWriter(text).write(row := _row(name, columns, reading))
        text.seek(0)
        if _headings(text) != self._headings:
            raise InputError(
                f"{self.path} is no plain table of {row.describe().partition(', ')[2]}, so nothing can be "
                "added to it; record into a new file"
            )
        self._write(self._separator + text.read())
        self.rows, self._separator = self.rows + 1, ""

    def require(self, columns: list[str]) -> None:
        """Refuse, before anything is measured, what the file has no place for."""
        missing = [column for column in columns if self._headings and column not in self._headings]
        if missing:
            raise InputError(f"{self.path} has no column {missing[0]!r}; add it, or record into a new file")

    def _read_existing(self) -> None:
        opener = gzip.open if self._is_compressed else open
        with opener(self.path, "rt", encoding="utf-8-sig", errors="replace", newline="") as stream:
            try:
                self._headings = _headings(stream)
            except csv.Error:
                self._headings = []
            if self._headings[:1] != ["id"]:
                raise InputError(f"{self.path} exists and is no recording to add to; choose another name")
            self.rows, line = 0, "\n"
            for line in stream:
                self.rows += bool(line.strip())
        self._separator = "" if line.endswith("\n") else "\n"

    def _write(self, text: str) -> None:
        data = gzip.compress(text.encode(), 4) if self._is_compressed else text.encode()
        with self.path.open("ab", buffering=0) as stream:
            size = stream.tell()
            if stream.write(data) != len(data):
                stream.truncate(size)
                raise OSError(f"the disk is full; {self.path} keeps its {self.rows} whole spectra")

    def sync(self) -> None:
        if self._headings:
            with self.path.open("ab") as stream:
                os.fsync(stream.fileno())


def _row(name: str, cells: dict[str, str], reading: Reading) -> Spectra:
    columns = {heading: [cell] for heading, cell in cells.items()}
    return Spectra(reading.values[None], reading.axis, [name], reading.unit, columns)


def _headings(stream: Iterable[str]) -> list[str]:
    return [original_text(cell) for cell in next(csv.reader(stream), [])]
