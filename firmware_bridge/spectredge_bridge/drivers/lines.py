"""`lines:PORT`: firmware that prints a spectrum a line, unasked or on request."""

import math
import time

from spectredge.errors import InputError
from spectredge.live.options import Options
from spectredge.live.source import Reading
from spectredge_bridge.drivers.stream import Stream
from spectredge_bridge.pacing import Metronome
from spectredge_bridge.port import SerialPort
from spectredge_bridge.wire.lines import LineParser

# A board that is still starting misses a request, and nothing else tells that from a long exposure.
_FIRST_PATIENCE_S = 2.0


class Lines(Stream):
    def __init__(self, port: SerialPort, channels: int | None = None, prefix: str = "") -> None:
        super().__init__(port)
        self.parser = self._lines = LineParser(self.faults, channels, prefix)


class RequestedLines(Lines):
    """Sends `request` for each spectrum, at most `rate` times a second."""

    def __init__(
        self,
        port: SerialPort,
        request: str,
        rate: float | None = None,
        channels: int | None = None,
        prefix: str = "",
    ) -> None:
        super().__init__(port, channels, prefix)
        self._request = request.encode() + b"\n"
        self._interval = 1 / rate if rate else 0.0
        # Where the board sets the pace, the loop measures it.
        self.period = self._interval if self._interval > _FIRST_PATIENCE_S else None

    def open(self) -> None:
        super().open()
        # Until the count of channels is confirmed, the next spectrum is asked for at once.
        self._beat = Metronome(self._interval, first=0.0 if self._lines.channels else self._interval)
        self._asked, self._answers, self._patience = -math.inf, self._lines.answers, _FIRST_PATIENCE_S
        self._is_waiting = False

    def read(self, wait: float) -> Reading | None:
        waited = time.monotonic() - self._asked
        if self._is_waiting and self._lines.answers > self._answers:
            self._is_waiting, self._patience = False, max(3 * waited, _FIRST_PATIENCE_S)
        if self._is_waiting and waited > self._patience:
            self._patience *= 2
            self._ask()
        elif not self._is_waiting and not self._ready:
            if self._lines.channels and not self._beat.wait(wait):
                return super().read(0)
            self._ask()
        return super().read(wait)

    def discard(self) -> None:
        self._ready.clear()
        self._stale = int(self._is_waiting and self._lines.answers == self._answers)

    def _ask(self) -> None:
        self.port.send(self._request)
        self._is_waiting, self._asked, self._answers = True, time.monotonic(), self._lines.answers


def create(target: str, options: Options) -> Lines:
    port = SerialPort.from_url(target, options)
    channels, prefix = options.integer("channels", least=2), options.text("prefix") or ""
    setup, request, rate = (
        options.text("setup"),
        options.text("request"),
        options.positive("rate", "spectra a second"),
    )
    if request:
        # The set-up goes with every request, so that a board that restarts unseen keeps its exposure.
        return RequestedLines(port, f"{setup}\n{request}" if setup else request, rate, channels, prefix)
    if setup or rate:
        raise InputError(
            "setup and rate in a lines URL need request=TEXT, the command that asks for a spectrum"
        )
    return Lines(port, channels, prefix)
