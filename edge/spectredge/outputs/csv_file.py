"""`csv:FILE`: one row a result, added to what earlier runs wrote."""

import csv
import io
import os
import sqlite3
from contextlib import suppress
from pathlib import Path

from spectredge.errors import InputError
from spectredge.formats.writing import RowWriter, original_text
from spectredge.live.options import Options, as_path
from spectredge.live.predictor import Predictor
from spectredge.live.record import Record
from spectredge.model import Model
from spectredge.outputs.base import Output
from spectredge.outputs.files import Claim, has_moved
from spectredge.saving import check_output

_LONGEST_ROW = 65536


class CsvFile(Output):
    def __init__(self, path: str | Path) -> None:
        self.path = self._path = Path(path)
        self.name = f"csv:{path}"
        self._file: io.FileIO | None = None
        self._headings: list[str] = []
        self._is_new = True
        self._claim: Claim | None = None

    def open(self, model: Model) -> None:
        path = self._path
        if path.suffix.lower() in (".gz", ".xlsx", ".xls", ".ods"):
            raise InputError(f"cannot write {path}: rows are added as plain CSV, so end its name in .csv")
        if path.is_fifo() or path.is_char_device():
            return
        check_output(path)
        if path.is_file():
            self._resume(list(Predictor(model).placeholder().fields()))
        with suppress(sqlite3.OperationalError):  # a full disk is for the writes to report
            self._claim = Claim(path.resolve(), "table")

    def write(self, records: list[Record]) -> None:
        rows = [record.fields() for record in records]
        if self._file and has_moved(self._path, os.fstat(self._file.fileno())):
            self._close_file()
        if not self._file:
            self._file = self._reopen(list(rows[-1]))
        size = os.fstat(self._file.fileno()).st_size
        is_new = self._is_new or (not size and self._file.seekable())
        if is_new:
            self._headings = list(rows[-1])
        text = io.StringIO()
        RowWriter(text, header=is_new).write(
            {name: [row.get(name) for row in rows] for name in self._headings}
        )
        self._append(self._file, text.getvalue().encode(errors="replace"), size)
        self._is_new = False
        missing = ", ".join(name for name in rows[-1] if name not in self._headings)
        self.warning = f"{self.name} has no column for {missing}; move the file away" if missing else None

    def close(self) -> None:
        self._close_file()
        claim, self._claim = self._claim, None
        if claim:
            claim.release()

    def _close_file(self) -> None:
        file, self._file = self._file, None
        if file:
            with file, suppress(OSError):  # a pipe cannot be synced
                os.fsync(file.fileno())

    def _reopen(self, keys: list[str]) -> io.FileIO:
        is_cut = self._path.is_file() and self._resume(keys)
        file = io.FileIO(self._path, "a")
        self._is_new = not os.fstat(file.fileno()).st_size
        if is_cut:
            file.write(b"\n")
        return file

    def _resume(self, keys: list[str]) -> bool:
        """Take up the file's columns and numbering. Returns whether its last line lacks an end."""
        with self._path.open("rb") as file:
            first = file.readline(_LONGEST_ROW).decode("utf-8-sig", errors="replace")
            file.seek(max(file.seek(0, os.SEEK_END) - _LONGEST_ROW, 0))
            tail = file.read()
        if not tail:
            return False
        self._headings = [
            original_text(cell) for cell in next(csv.reader(first.replace("\0", "").splitlines()), [])
        ]
        if _untracked(self._headings) != _untracked(keys):
            raise InputError(
                f"{self._path} has other columns than this run writes ({', '.join(keys)}); name a new file"
            )
        numbers = (line.partition(b",") for line in reversed(tail.splitlines()))
        self.last_sequence = next(
            (int(number) for number, comma, _ in numbers if comma and number.isdigit()), 0
        )
        return not tail.endswith(b"\n")

    @staticmethod
    def _append(file: io.FileIO, content: bytes, size: int) -> None:
        try:
            while content:
                content = content[file.write(content) :]
        except OSError:
            with suppress(OSError):
                file.truncate(size)  # half a number would read as a whole one
            raise


def _untracked(headings: list[str]) -> list[str]:
    """A store's next model may track where this one does not."""
    return [heading for heading in headings if not heading.endswith("_tracked")]


def create(target: str, options: Options) -> CsvFile:
    return CsvFile(as_path(target))
