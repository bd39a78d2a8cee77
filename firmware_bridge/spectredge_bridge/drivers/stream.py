"""What the instruments that write to a serial port unasked have in common."""

import time
from collections import deque
from collections.abc import Sequence
from typing import Protocol

from spectredge.live.source import Reading, Source
from spectredge_bridge.port import SerialPort

# A line that stays quiet for this long is between two spectra. USB adapters hold bytes back for 16 ms.
_QUIET_S = 0.05


class Parser(Protocol):
    def restart(self, mid_stream: bool) -> None:
        """Forget any half spectrum. `mid_stream` says that the next bytes may be the rest of one."""

    def feed(self, chunk: bytes) -> Sequence[Reading]:
        """The spectra that `chunk` completes."""


class Stream(Source):
    parser: Parser

    def __init__(self, port: SerialPort) -> None:
        super().__init__()
        self.port = port
        self._ready: deque[Reading] = deque()
        self._stale = 0

    def open(self) -> None:
        self.port.open()
        self._join()

    def read(self, wait: float) -> Reading | None:
        deadline = time.monotonic() + wait
        while not self._ready:
            if wait < 0:
                return None
            self._take(self.port.receive(wait))
            wait = deadline - time.monotonic()
        return self._ready.popleft()

    def discard(self) -> None:
        self.port.drain()
        self._join(stale=1)  # the next whole spectrum may have been exposed already

    def close(self) -> None:
        self.port.close()

    def _join(self, stale: int = 0) -> None:
        self._ready.clear()
        self._stale = stale
        chunk = self.port.receive(_QUIET_S)
        self.parser.restart(mid_stream=bool(chunk))
        self._take(chunk)

    def _take(self, chunk: bytes) -> None:
        readings = self.parser.feed(chunk)
        self._ready.extend(readings[self._stale :])
        self._stale = max(self._stale - len(readings), 0)
