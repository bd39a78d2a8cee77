"""A plain table that grows by a row at a time, and is whole after each."""

import csv
import gzip
import io
import os
from pathlib import Path

from spectredge.errors import InputError
from spectredge.formats.writing import UNIT_COLUMN, TableWriter, original_text, write_table
from spectredge.live.source import Reading
from spectredge.spectra import NUMBER, Spectra


class GrowingTable:
    """A file that exists is added to. Columns put into it meanwhile, such as lab values, stay empty."""

    def __init__(self, path: Path) -> None:
        self.path, self.rows = path, 0
        self.last_number = 0
        """The highest id that is a number, or the count of rows."""
        self._is_compressed = path.suffix.lower() == ".gz"
        self._headings: list[str] = []
        self._first_row: dict[str, str] = {}
        self._separator = self._matching_header = ""
        if path.exists() and path.stat().st_size:
            self._read_existing()

    def append(self, name: str, cells: dict[str, str], reading: Reading) -> None:
        if not self._headings:
            write_table(self.path, _row(name, cells, reading))
            self._read_existing()
            return
        unit = reading.unit if reading.axis is not None else None
        for column, new in {UNIT_COLUMN: unit or "", "quantity": cells.get("quantity", "")}.items():
            if self.rows and (old := self._first_row.get(column, "")) != new:
                raise InputError(
                    f"{self.path} has {column} {old!r} but the source gives {new!r}; record into a new file"
                )
        named = [
            column for column in self._headings[1 : -len(reading.values)] if not NUMBER.fullmatch(column)
        ]
        row = _row(
            name, {column: cells.get(column, "") for column in named if column != UNIT_COLUMN}, reading
        )
        text = io.StringIO()
        TableWriter(text).write(row)
        header, _, line = text.getvalue().partition("\n")
        if header != self._matching_header and _cells(header) != self._headings:
            channels = row.describe().partition(", ")[2]
            raise InputError(
                f"the headings of {self.path} do not end in the source's {channels}, "
                "as record writes them; record into a new file (train reads several)"
            )
        self._write(self._separator + line)
        self._separator, self._matching_header = "", header
        self._count(name)

    def _count(self, name: str) -> None:
        self.rows += 1
        self.last_number = max(self.last_number, self.rows, int(name) if name.isdecimal() else 0)

    def require(self, columns: list[str]) -> None:
        """Refuse, before anything is measured, what the file has no place for."""
        missing = [column for column in columns if self._headings and column not in self._headings]
        if missing:
            raise InputError(f"{self.path} has no column {missing[0]!r}; add it, or record into a new file")

    def _read_existing(self) -> None:
        opener = gzip.open if self._is_compressed else open
        with opener(self.path, "rt", encoding="utf-8-sig", errors="replace", newline="") as stream:
            last = header = stream.readline()
            self._headings, self.rows = _cells(header), 0
            if self._headings[:1] != ["id"]:
                raise InputError(
                    f"{self.path} exists and is no recording to add to, whose first line starts with "
                    "id and a comma; record into a new file (train reads several)"
                )
            for last in stream:
                if last.strip(", \r\n"):
                    self._first_row = self._first_row or dict(zip(self._headings, _cells(last), strict=False))
                    self._count(last.partition(",")[0])
        if last.strip(", \r\n") and len(_cells(last)) < len(self._headings):
            raise InputError(
                f"the last row of {self.path} is cut short; delete it, or record into a new file"
            )
        self._separator = "" if last.endswith("\n") else "\n"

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


def _cells(line: str) -> list[str]:
    try:
        return [original_text(cell) for cell in next(csv.reader([line]), [])]
    except csv.Error:
        return []
