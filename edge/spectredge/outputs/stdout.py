"""Standard output: one JSON line a result, or a table on a terminal."""

import os
import select
from collections.abc import Callable

from spectredge.live.record import Record, to_json
from spectredge.model import Model
from spectredge.outputs.base import Output
from spectredge.outputs.table import Table

# A pipe takes this much whole or not at all, so being stopped never leaves half a line in it.
_PIPE_BUF = 4096


class Stdout(Output):
    name = "stdout"
    is_pipe = True

    def __init__(self, descriptor: int = 1) -> None:
        self._descriptor = descriptor
        self._line: Callable[[Record], str] = _json_line
        self._unsent = b""
        self._taken_up_to = 0

    def open(self, model: Model) -> None:
        if os.isatty(self._descriptor):
            self._line = Table(model.manifest).lines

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
