"""The live service's journal: its layout, and reading it as spectra."""

import json
import logging
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spectredge.arrays import Array
from spectredge.axis import alignment
from spectredge.errors import InputError
from spectredge.spectra import Spectra

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Layout:
    """A kind of SQLite file. Its table `results` is keyed by `row`, which rises with time."""

    kind: str
    application_id: int
    version: int
    schema: str

    def check(self, database: sqlite3.Connection, path: Path) -> None:
        if database.execute("PRAGMA application_id").fetchone()[0] != self.application_id:
            raise InputError(f"{path} is an SQLite file but not a spectredge {self.kind}; name another file")
        version = database.execute("PRAGMA user_version").fetchone()[0]
        if version > self.version:
            raise InputError(
                f"the {self.kind} {path} has format version {version}, newer than the {self.version} "
                "that this spectredge reads; upgrade spectredge"
            )


JOURNAL = Layout(
    "journal",
    int.from_bytes(b"SPEj", "big"),
    1,
    """
    CREATE TABLE axes (id INTEGER PRIMARY KEY, unit TEXT, counts INTEGER NOT NULL, positions BLOB);
    CREATE TABLE results (
        row INTEGER PRIMARY KEY, sequence INTEGER NOT NULL, time TEXT NOT NULL, model TEXT NOT NULL, id TEXT,
        answers TEXT NOT NULL, status TEXT NOT NULL, health INTEGER NOT NULL, reason TEXT,
        dropped INTEGER NOT NULL, details TEXT, saturated INTEGER, axis INTEGER NOT NULL, channels INTEGER,
        dtype TEXT, spectrum BLOB
    );
    """,
)

_OWN_COLUMNS = ("sequence", "time", "model", "status", "health")
# Neither file's damage nor a stranger's rows may end in a traceback.
_DAMAGE = (sqlite3.DatabaseError, ValueError, TypeError, KeyError, AttributeError)


@dataclass(frozen=True)
class _Axis:
    unit: str | None
    counts: bool
    positions: bytes | None

    @property
    def array(self) -> Array | None:
        return None if self.positions is None else np.frombuffer(self.positions, "<f8")


def read_journal(path: str | Path) -> Spectra:
    """Every spectrum, oldest first, also while the service writes.

    What the model said stands in columns named `predicted_T`, so that it is never taken for a lab value.
    """
    path = Path(path)
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            database.row_factory = sqlite3.Row
            database.execute("BEGIN")  # one snapshot for all that follows
            JOURNAL.check(database, path)
            return _read(database, path)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"the journal {path} cannot be read: {error}") from None


def _read(database: sqlite3.Connection, path: Path) -> Spectra:
    axes = {row[0]: _Axis(row[1], bool(row[2]), row[3]) for row in database.execute("SELECT * FROM axes")}
    kinds = database.execute(
        "SELECT axis, channels, dtype, count(*) FROM results WHERE channels IS NOT NULL "
        "GROUP BY axis, channels, dtype "
        "ORDER BY max(CASE WHEN status IN ('wrong_length', 'wrong_axis') THEN -1 ELSE row END)"
    ).fetchall()
    if not kinds:
        raise InputError(f"the journal {path} holds no spectra yet")
    # One table has one axis: that of the newest spectrum that the model could take.
    main, channels = axes[kinds[-1]["axis"]], kinds[-1]["channels"]
    if main.array is not None and len(main.array) != channels:
        main = _Axis(None, main.counts, None)
    total = sum(kind[3] for kind in kinds)
    values = np.empty((total, channels), np.result_type(np.float32, *{kind["dtype"] for kind in kinds}))

    ids: list[str] = []
    columns: dict[str, list[str]] = {}
    saturated = moved = 0
    for row in database.execute("SELECT * FROM results WHERE channels IS NOT NULL ORDER BY row"):
        axis = axes[row["axis"]]
        spectrum = _onto(main, channels, axis, np.frombuffer(row["spectrum"], row["dtype"]))
        if spectrum is None:
            continue
        moved += axis.positions != main.positions
        # Once dark or reference is applied, clipping no longer shows, and a model would call the spectrum ok.
        saturated += row["saturated"]
        values[len(ids)] = np.nan if row["saturated"] else spectrum
        cells = json.loads(row["details"] or "{}") | {name: row[name] for name in _OWN_COLUMNS}
        cells |= {f"predicted_{name}": answer for name, answer in json.loads(row["answers"]).items()}
        for name, cell in cells.items():
            column = columns.setdefault(name, [])
            column.extend([""] * (len(ids) - len(column)))
            column.append("" if cell is None else str(cell))
        ids.append(row["id"])
    for column in columns.values():
        column.extend([""] * (len(ids) - len(column)))

    for count, fate in (
        (total - len(ids), "have another length or axis than the newest, and are left out"),
        (moved, "are brought onto the axis of the newest"),
        (saturated, "saturated the detector, and are left empty"),
    ):
        if count:
            log.warning("%s: %d of %d spectra %s", path, count, total, fate)
    return Spectra(values[: len(ids)], main.array, ids, main.unit, columns, counts=main.counts)


def _onto(main: _Axis, channels: int, axis: _Axis, spectrum: Array) -> Array | None:
    if axis == main or (axis.positions is None and main.positions is None):
        return spectrum if len(spectrum) == channels else None
    if axis.array is None or main.array is None or len(axis.array) != len(spectrum):
        return None
    try:
        change = alignment(
            axis.array, main.array, source_unit=axis.unit, target_unit=main.unit, counts=main.counts
        )
    except InputError:
        return None
    return change.apply(spectrum)
