"""`sqlite:FILE`: every result with its spectrum."""

import json
import sqlite3
from pathlib import Path
from typing import Any

import numpy as np

from spectredge.arrays import Array
from spectredge.formats.journal import JOURNAL
from spectredge.formats.writing import encodable
from spectredge.live.options import Options, as_path
from spectredge.live.record import Record, to_json
from spectredge.model import Model
from spectredge.outputs.base import Output
from spectredge.outputs.ring import DEFAULT_MB, Ring, size_cap

_INSERT = f"INSERT INTO results VALUES (NULL{', ?' * 15})"
_ROW_BYTES = 200


class Journal(Output):
    is_journal = True

    def __init__(self, path: str | Path, max_bytes: int = DEFAULT_MB * 10**6) -> None:
        self.path, self.name = Path(path), f"sqlite:{path}"
        self._ring = Ring(self.path, JOURNAL, max_bytes)
        self._axis: Array | None = None
        self._unit: str | None = None
        # The row of `axes` that holds them, and the opening of the file that it belongs to.
        self._axis_id = self._generation = 0

    def open(self, model: Model) -> None:
        self._counts = model.manifest.counts
        self._ring.open()
        for (sequence,) in self._ring.query("SELECT sequence FROM results ORDER BY row DESC LIMIT 1"):
            self.last_sequence = sequence

    def write(self, records: list[Record]) -> None:
        try:
            with self._ring.transaction() as database:
                for record in records:
                    self._note_axis(database, record)
                    row = self._row(record)
                    self._ring.insert(database, _INSERT, row, _ROW_BYTES + len(row[4]) + len(row[-1] or b""))
        except BaseException:
            self._generation = 0  # a new axis may have been rolled back
            raise

    def close(self) -> None:
        self._ring.close()

    def _row(self, record: Record) -> tuple[Any, ...]:
        result = (
            record.sequence,
            record.utc,
            record.model,
            record.id and encodable(record.id),  # a row that SQLite refuses would hold up all later ones
            to_json(record.answers),
            record.status,
        )
        health = (int(record.health), record.reason and encodable(record.reason), record.dropped)
        if not (reading := record.reading):
            return (*result, *health, None, None, self._axis_id, None, None, None)
        values = reading.values
        details = json.dumps(reading.details, default=str) if reading.details else None
        spectrum = (values.size, values.dtype.str, values.tobytes())
        return (*result, *health, details, int(reading.saturated), self._axis_id, *spectrum)

    def _note_axis(self, database: sqlite3.Connection, record: Record) -> None:
        axis, unit = (
            (record.reading.axis, record.reading.unit) if record.reading else (self._axis, self._unit)
        )
        if self._generation == self._ring.generation and unit == self._unit and _same(axis, self._axis):
            return
        database.execute("DELETE FROM axes WHERE id < (SELECT axis FROM results ORDER BY row LIMIT 1)")
        positions = None if axis is None else np.asarray(axis, "<f8").tobytes()
        row = (unit, self._counts, positions)
        self._axis_id = self._ring.insert(
            database, "INSERT INTO axes VALUES (NULL, ?, ?, ?)", row, len(positions or b"")
        )
        self._axis, self._unit, self._generation = axis, unit, self._ring.generation


def _same(one: Array | None, other: Array | None) -> bool:
    return one is other or (one is not None and other is not None and np.array_equal(one, other))


def create(target: str, options: Options) -> Journal:
    return Journal(as_path(target), size_cap(options))
