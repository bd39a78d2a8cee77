"""Results as a table that scrolls on a terminal."""

import math
import os
import shutil
from collections.abc import Iterator
from typing import Any

from spectredge.live.record import Health, Record
from spectredge.manifest import Manifest

_BOLD, _DIM = 1, 2
_COLOURS = {
    Health.NORMAL: 32,
    Health.FAILURE: 31,
    Health.CHECK_FUNCTION: 36,
    Health.OFF_SPEC: 33,
    Health.MAINTENANCE_REQUIRED: 34,
}


class Table:
    """The heading comes again on every screenful, and whenever the model changes."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._model: str | None = None
        self._reason: str | None = None
        self._rows_left = 0
        self._has_colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"

    def lines(self, record: Record) -> str:
        headings, cells = [], []
        for heading, cell, width in self._answers(record.answers):
            headings.append(heading.rjust(width))
            cells.append((cell or "-").rjust(max(width, len(heading))))
        lines = []
        if record.model != self._model:
            self._model, self._rows_left = record.model, 0
            lines.append(f"model {record.model}")
        if self._rows_left <= 0:
            self._rows_left = max(shutil.get_terminal_size().lines - 2, 10)
            lines.append(
                self._styled(f"{_row('result', 'time, UTC', 'id', headings, 'status')} health", _BOLD)
            )
        row = _row(str(record.sequence), record.utc[11:21], record.id or "", cells, record.status)
        health = f"{record.health:d} {record.health.name.lower().removesuffix('_required').replace('_', ' ')}"
        lines.append(f"{row} {self._styled(health, _COLOURS[record.health])}")
        if record.reason and record.reason != self._reason:
            lines.append(self._styled(f"{'':8}{_printable(record.reason)}", _DIM))
        self._reason = record.reason
        self._rows_left -= len(lines)
        return "".join(f"{line}\n" for line in lines)

    def _answers(self, answers: dict[str, Any]) -> Iterator[tuple[str, str | None, int]]:
        """Each column's heading, cell and width."""
        manifest = self._manifest
        if manifest.task == "elements":
            present = " ".join(target for target in manifest.targets if answers[target]) or "none"
            yield "present", None if answers[manifest.targets[0]] is None else present, 18
            return
        for target in manifest.targets:
            value = answers[target]
            if manifest.task == "classes":
                cell = value and f"{value} {answers[f'{target}_probability']:6.1%}"
                yield target, cell, max(map(len, manifest.classes)) + 7
                continue
            low, high = answers[f"{target}_low"], answers[f"{target}_high"]
            error = None if low is None else max(value - low, high - value)
            cell = _rounded(value, error) + (f" ± {_rounded(error, error)}" if error else "")
            yield ", ".join(filter(None, [target, manifest.units.get(target)])), cell, 15
            if f"{target}_tracked" in answers:
                yield "tracked", _rounded(answers[f"{target}_tracked"], error), 8

    def _styled(self, text: str, code: int) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if self._has_colour else text


def _row(sequence: str, time: str, name: str, answers: list[str], status: str) -> str:
    name = name if len(name) <= 12 else f"…{name[-11:]}"
    return _printable(f"{sequence:>6}  {time:10}  {name:12} {' '.join(answers)}  {status:12}")


def _rounded(number: float | None, error: float | None) -> str:
    """With as many decimals as give `error` two digits."""
    if number is None:
        return ""
    if not error or not 1e-5 < error < 1e7:
        return f"{number:.5g}"
    return f"{number:.{max(1 - math.floor(math.log10(error)), 0)}f}"


def _printable(text: str) -> str:
    """A file's name must not be able to steer the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)
