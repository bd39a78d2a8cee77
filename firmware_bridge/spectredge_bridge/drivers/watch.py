"""`watch:FOLDER`: the files that an instrument's own software saves."""

import logging
import math
import os
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from spectredge.errors import InputError
from spectredge.formats import read_spectra
from spectredge.formats.writing import encodable
from spectredge.live.options import Options, as_path
from spectredge.live.source import Reading, Source
from spectredge.spectra import Spectra
from spectredge_bridge.drivers.unfinished import ends_mid_line, is_being_written

log = logging.getLogger(__name__)

_SCAN_S = 0.1
# A file that looks unfinished is left alone for this many times `settle`.
_PATIENCE = 5
_REMEMBERED_FILES = 10
_PASSING_NAMES = (
    ".tmp",
    ".temp",
    ".part",
    ".partial",
    ".crdownload",
    ".lock",
    ".bak",
    "~",
    "thumbs.db",
    ".ini",
)
# inode, size and time of last change
Signature = tuple[int, int, int]


@dataclass(slots=True)
class _File:
    signature: Signature
    due: float
    """When to read it; infinite once that is done."""
    doubted: bool = False
    given: list[int] = field(default_factory=list)
    """A mark of each spectrum that it has given."""


class Watch(Source):
    """Polls, as a network share sends no events. A file is read once it has stopped changing."""

    timeout = math.inf

    def __init__(
        self,
        folder: Path,
        pattern: str = "*",
        settle_s: float = 1.0,
        recursive: bool = False,
        existing: bool = False,
    ) -> None:
        super().__init__()
        self._folder, self._pattern, self._settle_s = folder, pattern.lower(), settle_s
        self._recursive, self._existing = recursive, existing
        self._files: dict[str, _File] = {}
        self._ready: deque[Reading] = deque()
        self._mount: Path | None = None
        self._next_scan = 0.0
        self._usual_channels = 0
        self._usual_suffix: str | None = None
        # An editor may move a file away, and write it again a moment later.
        self._vanished: deque[tuple[str, _File]] = deque(maxlen=_REMEMBERED_FILES)

    def open(self) -> None:
        if self._mount is None and not self._folder.is_dir():
            raise InputError(f"there is no folder {self._folder} to watch; to play a file, use replay:FILE")
        self._scan()

    def read(self, wait: float) -> Reading | None:
        deadline = time.monotonic() + wait
        while not self._ready:
            time.sleep(max(min(self._next_scan, deadline) - time.monotonic(), 0))
            if time.monotonic() >= self._next_scan:
                self._scan()
                self._collect()
            if time.monotonic() >= deadline:
                break
        return self._ready.popleft() if self._ready else None

    def discard(self) -> None:
        self._scan()
        self._ready.clear()
        self._pass_over()

    def reads(self, path: Path) -> bool:
        folder, path = self._folder.resolve(), path.resolve()
        is_inside = folder in path.parents if self._recursive else folder == path.parent
        return is_inside and self._is_wanted(path.name)

    def _is_wanted(self, name: str) -> bool:
        name = name.lower()
        if self._pattern != "*":
            return fnmatchcase(name, self._pattern) and not name.startswith((".", "~"))
        return not name.startswith((".", "~")) and not name.endswith(_PASSING_NAMES)

    def _list(self, folder: str) -> Iterator[tuple[str, Signature]]:
        with os.scandir(folder) as entries:
            for entry in entries:
                with suppress(FileNotFoundError, PermissionError):
                    if entry.is_file() and self._is_wanted(entry.name):
                        facts = entry.stat()
                        yield entry.path, (facts.st_ino, facts.st_size, facts.st_mtime_ns)
                    elif self._recursive and entry.is_dir(follow_symlinks=False) and entry.name[0] != ".":
                        yield from self._list(entry.path)

    def _scan(self) -> None:
        started = time.monotonic()
        # An unmounted share shows as an empty folder, and all its old files would come back as new.
        real = self._folder.resolve()
        mount = next(folder for folder in (real, *real.parents) if os.path.ismount(folder))
        if self._mount is not None and mount in self._mount.parents:
            raise OSError(f"{self._mount} is no longer mounted")
        listed = dict(self._list(str(self._folder)))
        due = time.monotonic() + self._settle_s
        gone = {path: self._files.pop(path) for path in self._files.keys() - listed}
        renamed = {file.signature: file for file in gone.values()}
        self._vanished.extend(gone.items())
        for path, signature in listed.items():
            file = self._files.get(path)
            if file is None or file.signature != signature:
                file = file or dict(self._vanished).get(path)
                self._files[path] = renamed.get(signature) or _File(
                    signature, due, given=file.given if file else []
                )
        # However large the folder grows, watching it takes a tenth of a core at most.
        self._next_scan = started + max(_SCAN_S, 10 * (time.monotonic() - started))
        if mount != self._mount and not self._existing:
            self._pass_over()
        self._mount = mount

    def _pass_over(self) -> None:
        """Take what is there now as given. The newest files are read, as one may be a table that goes on."""
        waiting = [(file.signature[2], path) for path, file in self._files.items() if file.due < math.inf]
        for age, (_, path) in enumerate(sorted(waiting, reverse=True)):
            self._files[path].due = math.inf
            if age < _REMEMBERED_FILES:
                with suppress(Exception):
                    self._files[path].given = _marks(read_spectra(path))

    def _collect(self) -> None:
        now = time.monotonic()
        settled = [(file.signature[2], path) for path, file in self._files.items() if file.due <= now]
        for _, path in sorted(settled):
            self._try(Path(path), self._files[path])
            if time.monotonic() - now > _SCAN_S:
                break

    def _try(self, path: Path, file: _File) -> None:
        try:
            if not file.signature[1] or is_being_written(path):
                return
            spectra = read_spectra(path)
            is_doubtful = spectra.values.shape[1] < self._usual_channels or ends_mid_line(path)
            facts = path.stat()
        except FileNotFoundError:
            return
        except Exception as error:  # whatever is dropped into the folder, the service goes on
            if not self._postpone(file):
                file.due = math.inf
                self.faults["unreadable"] += 1
                log.warning("skipped %s: %s", path.name, error)
                if path.suffix.lower() == self._usual_suffix:  # a measurement, and no stray note
                    self.unreadable = encodable(f"the newest file cannot be read: {error}")
            return
        has_changed = (facts.st_size, facts.st_mtime_ns) != file.signature[1:]
        if not has_changed and not (is_doubtful and self._postpone(file)):
            self._give(path, file, spectra)

    def _postpone(self, file: _File) -> bool:
        """Give a writer that may only have paused more time, once."""
        if file.doubted:
            return False
        file.doubted, file.due = True, time.monotonic() + (_PATIENCE - 1) * self._settle_s
        return True

    def _give(self, path: Path, file: _File, spectra: Spectra) -> None:
        """Only what is new: a file may be saved twice, or gain and lose rows."""
        marks, old = _marks(spectra), Counter(file.given)
        for name, values, mark in zip(spectra.ids, spectra.values, marks, strict=True):
            old[mark] -= 1
            if old[mark] < 0:
                details: dict[str, float | int | str] = {"file": encodable(path.name)}
                self._ready.append(
                    Reading(values, encodable(name), False, spectra.axis, spectra.unit, details)
                )
                self.unreadable = None
        file.given, file.due = marks, math.inf
        self._usual_channels, self._usual_suffix = spectra.values.shape[1], path.suffix.lower()


def _marks(spectra: Spectra) -> list[int]:
    """What tells each spectrum from any other, yet outlasts a spreadsheet's rounding."""
    values, channels = spectra.values.astype(float), spectra.values.shape[1]
    some = values[:, np.linspace(0, channels - 1, 16).astype(int)]
    rows = np.column_stack([some, values.sum(axis=1), values @ np.sqrt(np.arange(channels))])
    return [hash(tuple(f"{number:.6g}" for number in row)) for row in rows.tolist()]


def create(target: str, options: Options) -> Watch:
    return Watch(
        as_path(target),
        options.text("pattern") or "*",
        options.seconds("settle") or 1.0,
        recursive=options.flag("recursive"),
        existing=options.flag("existing"),
    )
