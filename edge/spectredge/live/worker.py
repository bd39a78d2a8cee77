"""Feeds one output from a thread of its own, so that a slow or dead output holds nothing else up."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from itertools import islice

from spectredge.live.record import Record
from spectredge.outputs.base import Output

log = logging.getLogger(__name__)

BEHIND_S = 1.0
RETRY_S = 0.5
GIVE_UP_S = 5.0
BATCH = 128
# A pause after each write. In a flood, results then share their wakings and commits.
GATHER_S = 0.002
# How many results wait in memory for an output that is away. Beyond that the oldest are lost.
CAPACITY, CAPACITY_WITH_SPECTRA = 10_000, 2_000
CROWDED = 1_000


class Worker:
    """An output is behind once a result has waited `patience` seconds for it."""

    def __init__(self, output: Output, on_progress: Callable[[], None], patience: float = BEHIND_S) -> None:
        self.output = output
        self.error: Exception | None = None
        self.written_up_to = 0
        self.unwritten = 0
        self._on_progress = on_progress
        self.patience = patience
        self._waiting: deque[tuple[float, Record]] = deque()
        self._capacity = CAPACITY_WITH_SPECTRA if output.is_journal else CAPACITY
        self._changed = threading.Condition(threading.Lock())
        self._closing = False
        self._losses_told = 0
        self._progressed = time.monotonic()
        self._thread = threading.Thread(target=self._work, name=output.name, daemon=True)
        self._thread.start()

    def put(self, record: Record) -> None:
        if self.output.is_instant:
            self.output.write([record])
            return
        with self._changed:
            self.unwritten += 1
            if len(self._waiting) == self._capacity:
                self._waiting.popleft()
            self._waiting.append((time.monotonic(), record))
            self._changed.notify()

    @property
    def is_crowded(self) -> bool:
        return len(self._waiting) >= CROWDED

    @property
    def fault(self) -> str | None:
        """Why results are not being written just now."""
        if error := self.error:
            return f"{self.output.name} is not keeping results: {getattr(error, 'strerror', None) or error}"
        with self._changed:
            is_behind = self._waiting and time.monotonic() - self._waiting[0][0] > self.patience
        return f"{self.output.name} is not keeping up with the results" if is_behind else None

    def close(self) -> None:
        """Write what is waiting, then close the output. Does not wait for either."""
        with self._changed:
            if not self._closing:
                self._closing, self._progressed = True, time.monotonic()
                self._changed.notify()

    def has_ended(self, wait: float) -> bool:
        """Whether the output has closed within `wait` seconds, or has stopped taking anything."""
        self._thread.join(wait)
        is_stuck = self._waiting and time.monotonic() - self._progressed > max(self.patience, GIVE_UP_S)
        return bool(is_stuck) or not self._thread.is_alive()

    def _work(self) -> None:
        while batch := self._next_batch():
            is_last_try = self._closing
            self._write(batch)
            self._on_progress()
            if self.error:
                if is_last_try:
                    break
                with self._changed:
                    self._changed.wait_for(lambda: self._closing, RETRY_S)
            elif len(batch) < BATCH:
                time.sleep(GATHER_S)
        try:
            self.output.close()
        except Exception as error:
            log.warning("%s did not close cleanly: %s", self.output.name, error)

    def _next_batch(self) -> list[Record]:
        with self._changed:
            while not self._waiting and not self._closing:
                self._changed.wait()
            return [record for _, record in islice(self._waiting, BATCH)]

    def _write(self, batch: list[Record]) -> None:
        try:
            self.output.write(batch)
        except Exception as error:  # whatever befalls one output, the others go on
            self.error = error
            return
        with self._changed:
            self.written_up_to = batch[-1].sequence
            while self._waiting and self._waiting[0][1].sequence <= self.written_up_to:
                self._waiting.popleft()
            self.unwritten -= len(batch)
            self.error, self._progressed = None, time.monotonic()
            lost = 0 if self._waiting or self._closing else self.unwritten - self._losses_told
        if lost:
            self._losses_told += lost
            log.warning("%s has caught up, but %d results could not wait for it", self.output.name, lost)
