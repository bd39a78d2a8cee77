"""An SQLite file with one writer and a size cap, past which the oldest rows make room.

A committed row survives the death of the process. It reaches the disk itself within `SYNC_S`, from a
thread of its own, because an SD card can take seconds to sync.
"""

import logging
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from spectredge.errors import InputError
from spectredge.formats.journal import Layout
from spectredge.live.options import Options
from spectredge.outputs.files import Claim, has_moved
from spectredge.saving import check_output, replacing

log = logging.getLogger(__name__)

DEFAULT_MB = 1000
SYNC_S = 10.0
BUSY_S = 0.2
_PAGE = 4096
_LARGEST_LOG = 16_000_000
_TRIM_EVERY = 128_000


def size_cap(options: Options) -> int:
    megabytes = options.positive("max_mb", "megabytes") or DEFAULT_MB
    if megabytes < 0.1:
        raise options.refusal("max_mb", "0.1 or more")
    return int(megabytes * 1e6)


class Ring:
    """`generation` rises whenever the file is opened afresh. `trimmed` counts the rows that made room."""

    def __init__(self, path: Path, layout: Layout, max_bytes: int) -> None:
        self.path = path
        self.generation = self.trimmed = 0
        self._layout, self._max_bytes = layout, max_bytes
        self._log_bytes = min(max_bytes // 8, _LARGEST_LOG)  # the write-ahead log's share of the cap
        self._trim_every = min(max_bytes // 32, _TRIM_EVERY)
        self._database: sqlite3.Connection | None = None
        self._claim: Claim | None = None
        self._lock, self._syncing = threading.Lock(), threading.Lock()
        self._sync_due = threading.Event()
        self._untrimmed_bytes = self._untrimmed_rows = self._unsynced_bytes = 0
        self._closed = False

    def open(self) -> None:
        """Refuses a file that is someone else's. A full disk or damage is left for writes to report."""
        check_output(self.path)
        self.path = self.path.resolve()
        if self.path.exists() and (size := self.path.stat().st_size) > 1.05 * self._max_bytes:
            with suppress(sqlite3.Error):
                self._identify()
            raise InputError(
                f"{self.path} holds {size / 1e6:.1f} MB, and a cap of {self._max_bytes / 1e6:g} MB would "
                "delete its older results; add a larger ?max_mb= or name a new file"
            )
        try:
            with suppress(sqlite3.Error, OSError):
                self._connect()
        except InputError:
            self.close()
            raise
        threading.Thread(target=self._sync_in_background, name=f"sync {self.path.name}", daemon=True).start()

    def query(self, statement: str, *parameters: Any) -> list[Any]:
        """The rows, or none while the file is out of reach."""
        with self._lock, suppress(sqlite3.Error):
            if self._database:
                return self._database.execute(statement, parameters).fetchall()
        return []

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            if self._database and has_moved(self.path, self._opened):
                self._disconnect()
            database = self._database or self._connect()
            with database:
                yield database
            self._unsynced_bytes += 2 * _PAGE
            if self._unsynced_bytes > self._log_bytes // 2:
                self._unsynced_bytes = 0
                self._bound_log(database)

    def insert(self, database: sqlite3.Connection, statement: str, row: Sequence[Any], size: int) -> int:
        """Add a row of about `size` bytes, inside a transaction, and return its key."""
        key = database.execute(statement, row).lastrowid
        self._unsynced_bytes += size
        self._untrimmed_bytes += size
        self._untrimmed_rows += 1
        if self._untrimmed_bytes > self._trim_every:
            self._trim(database)
        return key or 0

    def close(self) -> None:
        self._closed = True
        self._sync_due.set()
        with self._lock:
            self._disconnect()
            if self._claim:
                self._claim.release()
                self._claim = None

    def _beside(self, suffix: str) -> Path:
        return self.path.with_name(f"{self.path.name}-{suffix}")

    def _connect(self) -> sqlite3.Connection:
        self._claim = self._claim or Claim(self.path, self._layout.kind)
        if not self.path.exists() or not self.path.stat().st_size:
            self._create()
        self._identify()
        database = sqlite3.connect(self.path, timeout=BUSY_S, check_same_thread=False)
        try:
            if database.execute("PRAGMA journal_mode").fetchone() != ("wal",):
                # By way of OFF, so that a kill here leaves no rollback file that a reader cannot undo.
                database.executescript("PRAGMA journal_mode = OFF; PRAGMA journal_mode = WAL")
            database.executescript(
                "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF; PRAGMA wal_autocheckpoint = 0;"
                f"PRAGMA journal_size_limit = {self._log_bytes * 3 // 4}"
            )
            self._opened = self.path.stat()
        except BaseException:
            database.close()
            raise
        self._database = database
        self.generation += 1
        return database

    def _create(self) -> None:
        layout = self._layout
        for suffix in ("wal", "shm"):  # left by a file that was moved away; SQLite would replay them here
            self._beside(suffix).unlink(missing_ok=True)
        with replacing(self.path) as temporary, closing(sqlite3.connect(temporary)) as database:
            database.executescript(
                f"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA page_size = {_PAGE};"
                f"PRAGMA application_id = {layout.application_id}; PRAGMA user_version = {layout.version};"
                f"{layout.schema}"
            )

    def _identify(self) -> None:
        try:
            with closing(self._second_connection()) as database:
                self._layout.check(database, self.path)
        except sqlite3.DatabaseError as error:
            if "not a database" not in str(error):
                raise
            raise InputError(f"{self.path} is not a {self._layout.kind}; name another file") from None

    def _second_connection(self) -> sqlite3.Connection:
        return sqlite3.connect(f"{self.path.as_uri()}?mode=rw", uri=True, timeout=BUSY_S)

    def _disconnect(self) -> None:
        """Leave one whole file, which can be copied, or read from a folder that is read-only."""
        database, self._database = self._database, None
        if database:
            with self._syncing, closing(database), suppress(sqlite3.Error):
                database.executescript("PRAGMA wal_checkpoint(TRUNCATE); PRAGMA journal_mode = OFF")

    def _trim(self, database: sqlite3.Connection) -> None:
        room = (self._max_bytes - self._log_bytes - 4 * self._trim_every) // _PAGE
        used = "SELECT page_count - freelist_count FROM pragma_page_count, pragma_freelist_count"
        oldest = "DELETE FROM results WHERE row IN (SELECT row FROM results ORDER BY row LIMIT ?)"
        while database.execute(used).fetchone()[0] > room:
            deleted = database.execute(oldest, [self._untrimmed_rows // 2 + 1]).rowcount
            if not deleted:
                break
            if not self.trimmed:
                log.warning(
                    "%s has reached its cap: its oldest results now make room for new ones", self.path
                )
            self.trimmed += deleted
        self._untrimmed_bytes = self._untrimmed_rows = 0

    def _bound_log(self, database: sqlite3.Connection) -> None:
        # The log starts over only if a checkpoint ends between two writes, which in a flood never happens.
        with suppress(sqlite3.Error, OSError):
            if self._beside("wal").stat().st_size > self._log_bytes * 3 // 4:
                with self._syncing:
                    database.execute("PRAGMA wal_checkpoint(PASSIVE)")
            else:
                self._sync_due.set()

    def _sync_in_background(self) -> None:
        while not self._closed:
            self._sync_due.wait(SYNC_S)
            self._sync_due.clear()
            with self._syncing, suppress(sqlite3.Error):
                if self._database and not self._closed and not has_moved(self.path, self._opened):
                    with closing(self._second_connection()) as database:
                        for _ in range(3):  # each pass takes what arrived during the one before
                            database.execute("PRAGMA wal_checkpoint(PASSIVE)")
