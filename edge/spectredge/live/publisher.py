"""Hands each result to the journals, and only then to the other outputs."""

import math
import threading
from collections import deque
from collections.abc import Callable, Sequence

from spectredge.live.record import Health, Record
from spectredge.live.worker import BEHIND_S, Worker
from spectredge.outputs.base import Output


class Publisher:
    """`can_wait` says that the source loses nothing by being read late, as a file does."""

    def __init__(self, outputs: Sequence[Output], can_wait: bool) -> None:
        self._lock = threading.Lock()
        self._held: deque[Record] = deque()
        self._workers = [
            Worker(
                output,
                self.release if output.is_journal else lambda: None,
                patience=math.inf if can_wait and output.is_pipe else BEHIND_S,
            )
            for output in outputs
        ]
        self._journals = [worker for worker in self._workers if worker.output.is_journal]
        self._others = [worker for worker in self._workers if not worker.output.is_journal]
        self._awaited = self._workers if can_wait else self._journals

    def publish(self, record: Record) -> None:
        self._held.append(record)
        if self._journals:
            stamped = _stamped(record, self.troubles())
            for journal in self._journals:
                journal.put(stamped)
        if not self._journals or any(journal.error for journal in self._journals):
            self.release()

    def release(self) -> None:
        """Pass on what every working journal holds. One that has failed is named instead of awaited."""
        with self._lock:
            troubles = self.troubles()
            working = [journal for journal in self._journals if journal not in troubles]
            kept = min((journal.written_up_to for journal in working), default=math.inf)
            while self._held and self._held[0].sequence <= kept:
                record = _stamped(self._held.popleft(), troubles)
                light = record._replace(reading=None)
                for worker in self._others:
                    worker.put(record if worker.output.is_instant else light)

    def troubles(self) -> dict[Worker, str]:
        return {worker: text for worker in self._workers if (text := worker.fault or worker.output.warning)}

    @property
    def is_crowded(self) -> bool:
        """Whether reading should pause for a moment, so that a burst is written whole."""
        return any(worker.is_crowded and not worker.fault for worker in self._awaited)

    @property
    def is_unheard(self) -> bool:
        """Whether the only output was a pipe, and its reader has left."""
        return len(self._workers) == 1 and isinstance(self._workers[0].error, BrokenPipeError)

    def close(self, seconds_left: Callable[[], float]) -> dict[str, int]:
        """Flush and close every output. Returns how many results each failed to keep."""
        # A stuck journal may use up only part of the time, or the other outputs would get none.
        _finish(self._journals, lambda: seconds_left() - 0.7)
        for journal in self._journals:
            journal.patience = 0  # whatever it lacks by now goes out marked
        self.release()
        _finish(self._others, seconds_left)
        _finish(self._journals, seconds_left)
        return {worker.output.name: worker.unwritten for worker in self._workers if worker.unwritten}


def _stamped(record: Record, troubles: dict[Worker, str]) -> Record:
    return record.noting(Health.MAINTENANCE_REQUIRED, "; ".join(troubles.values())) if troubles else record


def _finish(workers: list[Worker], seconds_left: Callable[[], float]) -> None:
    for worker in workers:
        worker.close()
    for worker in workers:
        while not worker.has_ended(0.02) and seconds_left() > 0:
            pass
