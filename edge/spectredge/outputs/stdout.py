"""Standard output: one JSON line a result, or a table on a terminal."""

import os
import select
import shutil
from collections.abc import Callable
from typing import Any

from spectredge.live.record import Health, Record, to_json
from spectredge.outputs.base import Output

# A pipe takes this much whole or not at all, so being stopped never leaves half a line in it.
_PIPE_BUF = 4096
_COLOURS = {
    Health.FAILURE: 31,
    Health.CHECK_FUNCTION: 36,
    Health.OFF_SPEC: 33,
    Health.MAINTENANCE_REQUIRED: 34,
}


class Stdout(Output):
    name = "stdout"
    is_pipe = True

    def __init__(self, descriptor: int = 1) -> None:
        self._descriptor = descriptor
        self._line: Callable[[Record], str] = Table().line if os.isatty(descriptor) else _json_line
        self._unsent = b""
        self._taken_up_to = 0

    def write(self, records: list[Record]) -> None:
        self._flush()  # what a failed write left is finished, not repeated
        fresh = [record for record in records if record.sequence > self._taken_up_to]
        self._unsent = "".join(map(self._line, fresh)).encode(errors="replace")
        self._taken_up_to = records[-1].sequence
        self._flush()

    def _flush(self) -> None:
        # Not sys.stdout: a thread that is stuck holding its lock would keep the process from ending.
        while self._unsent:
            end = self._unsent.rfind(b"\n", 0, _PIPE_BUF) + 1 or None
            try:
                self._unsent = self._unsent[os.write(self._descriptor, self._unsent[:end]) :]
            except BlockingIOError:  # some parents hand down a pipe that does not block
                select.select([], [self._descriptor], [])


def _json_line(record: Record) -> str:
    return f"{to_json(record.fields())}\n"


class Table:
    """Rows that scroll, with the heading again on every screenful and whenever the model changes."""

    def __init__(self) -> None:
        self._model: str | None = None
        self._rows_left = 0
        self._reason: str | None = None
        self._has_colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"

    def line(self, record: Record) -> str:
        widths = [max(len(key), 9) for key in record.answers]
        lines = []
        if record.model != self._model:
            self._model, self._rows_left = record.model, 0
            lines.append(f"model {record.model}")
        if self._rows_left <= 0:
            self._rows_left = max(shutil.get_terminal_size().lines - 2, 10)
            heading = _row("sequence", "time (UTC)", "id", list(record.answers), widths, "status")
            lines.append(self._styled(f"{heading} health", 1))
        self._rows_left -= 1
        answers = [_text(answer) for answer in record.answers.values()]
        row = _row(str(record.sequence), record.utc[11:21], record.id or "", answers, widths, record.status)
        health = f"{record.health:d} {record.health.name.lower().replace('_', ' ')}"
        lines.append(f"{row} {self._styled(health, _COLOURS.get(record.health, 32))}")
        if record.reason and record.reason != self._reason:
            lines.append(self._styled(f"{'':10}{_printable(record.reason)}", 2))
            self._rows_left -= 1
        self._reason = record.reason
        return "".join(f"{line}\n" for line in lines)

    def _styled(self, text: str, code: int) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if self._has_colour else text


def _row(sequence: str, time: str, name: str, answers: list[str], widths: list[int], status: str) -> str:
    cells = " ".join(f"{answer:>{width}}" for answer, width in zip(answers, widths, strict=True))
    name = name if len(name) <= 12 else f"…{name[-11:]}"
    return _printable(f"{sequence:>8}  {time:10}  {name:12} {cells}  {status:12}")


def _text(answer: Any) -> str:
    if isinstance(answer, float):
        return f"{answer:.0f}" if 1e4 <= abs(answer) < 1e8 else f"{answer:#.5g}"
    return "-" if answer is None else str(answer)


def _printable(text: str) -> str:
    """A file's name must not be able to steer the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)
