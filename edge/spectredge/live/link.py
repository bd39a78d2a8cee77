"""Keeps a source open, and says when it has failed."""

import logging
import math
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass

from spectredge.errors import InputError
from spectredge.live.source import Reading, Source

log = logging.getLogger(__name__)

SILENT_PERIODS = 3
# Below this, a pause of the operating system or of USB would raise a plant alarm.
SHORTEST_TIMEOUT_S = 0.5
TIMEOUT_WITHOUT_PERIOD_S = 10.0
RETRY_S = 0.5
# Opening a port resets many boards, so a silent one is given this long, and twice as long each time.
FIRST_REOPEN_S, LAST_REOPEN_S = 10.0, 300.0


@dataclass(frozen=True)
class Failure:
    """`status` is "link_lost", "silent" or "unreadable"."""

    status: str
    reason: str


class Link:
    """Call `read` in a loop. `failure` may be asked from any thread, also while a driver hangs in `read`."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.is_open = False
        self._lost: Failure | None = None
        self._heard = self._opened = self._retry = time.monotonic()
        self._reopen_after = FIRST_REOPEN_S
        self._gaps: deque[float] = deque(maxlen=16)
        self._has_read = False

    def __enter__(self) -> "Link":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def timeout(self) -> float:
        """Seconds of silence that mean failure."""
        if self.source.timeout is not None:
            return self.source.timeout
        period = self.source.period
        if period is None:
            gaps = sorted(self._gaps.copy())
            if len(gaps) < 2:
                return max([TIMEOUT_WITHOUT_PERIOD_S, *(SILENT_PERIODS * gap for gap in gaps)])
            period = gaps[-2]  # spectra that come in bursts set it; one outage does not
        return max(SILENT_PERIODS * period, SHORTEST_TIMEOUT_S)

    @property
    def time_left(self) -> float:
        """Seconds until silence becomes failure."""
        timeout = self.timeout
        if not self._has_read and self.source.timeout is None:
            timeout = max(timeout, TIMEOUT_WITHOUT_PERIOD_S)  # the instrument may still be starting
        return self._heard + timeout - time.monotonic()

    @property
    def failure(self) -> Failure | None:
        """Why no spectra come. It stands until the next one does."""
        if self._lost is None and (reason := self.source.unreadable):
            return Failure("unreadable", reason)
        if self._lost is None and self.time_left <= 0:
            return Failure("silent", f"the instrument has sent no spectrum for {self.timeout:.3g} s")
        return self._lost

    def read(self, wait: float = 0.1) -> Reading | None:
        """The next spectrum, or None after about `wait` seconds, or as soon as the source has been opened.

        EOFError ends the stream. InputError is raised only before the first spectrum: what has worked
        once is tried for ever.
        """
        try:
            if not self.is_open:
                self._open(wait)
                return None
            reading = self.source.read(wait)
        except EOFError:
            raise
        except Exception as error:
            if isinstance(error, InputError | ImportError) and not self._has_read:
                raise
            self._lost = Failure("link_lost", f"no link to the instrument: {str(error) or repr(error)}")
            self.close()
            return None
        if reading is None:
            self._reopen_if_silent()
        else:
            self._note_arrival()
        return reading

    def discard(self) -> None:
        """Forget what was measured until now, and do not count the pause as silence."""
        try:
            if self.is_open:
                self.source.discard()
        except OSError:
            self.close()
        self.excuse_silence()

    def excuse_silence(self) -> None:
        """Nobody was listening, so the time since the last spectrum says nothing of the instrument."""
        self._heard = self._opened = time.monotonic()

    def close(self) -> None:
        self.is_open = False
        self._retry = time.monotonic() + RETRY_S
        with suppress(OSError):
            self.source.close()

    def _open(self, wait: float) -> None:
        if (pause := self._retry - time.monotonic()) > 0:
            time.sleep(min(pause, wait))
            return
        self.source.open()
        self.is_open, self._opened = True, time.monotonic()
        if self.timeout == math.inf:  # no spectrum is due, so being open is all that can be asked
            self._lost = None

    def _note_arrival(self) -> None:
        now = time.monotonic()
        if self._has_read and self._heard > self._opened:
            self._gaps.append(now - self._heard)
            self._reopen_after = FIRST_REOPEN_S  # not sooner, or a slow instrument's period is never learnt
        self._heard, self._lost, self._has_read = now, None, True

    def _reopen_if_silent(self) -> None:
        if time.monotonic() - max(self._heard, self._opened) > self.timeout + self._reopen_after:
            log.debug("opening the silent instrument again")
            self._reopen_after = min(2 * self._reopen_after, LAST_REOPEN_S)
            self.close()
