"""Messages that a broker has not yet acknowledged, kept across restarts."""

import logging
import os
import sqlite3
from collections import deque
from contextlib import suppress
from pathlib import Path

from spectredge.errors import InputError
from spectredge.formats.journal import Layout
from spectredge.outputs.ring import Ring

log = logging.getLogger(__name__)

OUTBOX = Layout(
    "MQTT outbox",
    int.from_bytes(b"SPEo", "big"),
    1,
    """
    CREATE TABLE results (row INTEGER PRIMARY KEY AUTOINCREMENT, message TEXT NOT NULL);
    CREATE TABLE progress (last_sequence INTEGER NOT NULL);
    INSERT INTO progress VALUES (0);
    """,
)


def state_folder() -> Path:
    if folders := os.environ.get("STATE_DIRECTORY"):  # from systemd
        return Path(folders.split(":")[0])
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "spectredge"


class Outbox:
    """`in_memory` holds the messages that the disk would not take."""

    def __init__(self, path: Path, max_bytes: int) -> None:
        self.path = path
        self.in_memory: deque[str] = deque()
        self._ring = Ring(path, OUTBOX, max_bytes)
        self._taken_up_to = self._generation = self._trimmed_before = 0

    def open(self) -> None:
        if self.path.parent == state_folder():
            try:
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(
                    f"cannot make {self.path.parent} for the MQTT outbox: {error.strerror}; add ?outbox=FILE"
                ) from None
        self._ring.open()

    def last_sequence(self) -> int:
        return max((row[0] for row in self._ring.query("SELECT last_sequence FROM progress")), default=0)

    @property
    def is_full(self) -> bool:
        """Whether messages have been lost since the broker last took one."""
        return self._ring.trimmed > self._trimmed_before

    def add(self, messages: list[str], last_sequence: int) -> None:
        with self._ring.transaction() as database:
            for message in messages:
                self._ring.insert(database, "INSERT INTO results VALUES (NULL, ?)", [message], len(message))
            database.execute("UPDATE progress SET last_sequence = ?", [last_sequence])

    def take(self, most: int) -> list[tuple[int | None, str]]:
        """The oldest messages that this process has not yet taken, each with its row."""
        if self._generation != self._ring.generation:
            self._generation, self._taken_up_to = self._ring.generation, 0
        query = "SELECT row, message FROM results WHERE row > ? ORDER BY row LIMIT ?"
        taken = self._ring.query(query, self._taken_up_to, most)
        if taken:
            self._taken_up_to = taken[-1][0]
        while self.in_memory and len(taken) < most:
            taken.append((None, self.in_memory.popleft()))
        return taken

    def remove(self, rows: list[int]) -> None:
        if rows:
            self._trimmed_before = self._ring.trimmed
            # At worst they are sent again after a restart.
            with suppress(sqlite3.Error, OSError, InputError), self._ring.transaction() as database:
                database.executemany("DELETE FROM results WHERE row = ?", [[row] for row in rows])

    def close(self) -> None:
        for (waiting,) in self._ring.query("SELECT max(row) - min(row) + 1 FROM results"):
            if waiting:
                log.warning("%d results wait in %s, and go to the broker on the next run", waiting, self.path)
        self._ring.close()
