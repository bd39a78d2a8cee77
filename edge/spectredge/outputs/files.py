"""What the outputs that keep a file open for months share."""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path

from spectredge.errors import InputError


class Claim:
    """Keeps other runs from writing `path`, by a lock that works on every system and dies with its holder."""

    def __init__(self, path: Path, kind: str) -> None:
        self._path = path.with_name(f"{path.name}-lock")
        self._lock = sqlite3.connect(self._path, timeout=0, check_same_thread=False)
        try:
            self._lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            self._lock.close()
            if "locked" not in str(error):
                raise
            raise InputError(f"the {kind} {path} is in use by another run; give each run its own") from None

    def release(self) -> None:
        self._lock.close()
        with suppress(OSError):
            self._path.unlink()


def has_moved(path: Path, opened: os.stat_result) -> bool:
    """Whether the file was renamed or deleted since it was opened, as by log rotation."""
    try:
        return not os.path.samestat(path.stat(), opened)
    except FileNotFoundError:
        return True
