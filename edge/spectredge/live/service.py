"""The live loop. One thread reads and predicts; the caller's thread watches it, so a hung driver shows."""

import logging
import math
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from spectredge.board.store import Follower, follow
from spectredge.errors import InputError
from spectredge.live.announcer import Announcer
from spectredge.live.link import Link
from spectredge.live.predictor import Predictor, Verdict
from spectredge.live.publisher import Publisher
from spectredge.live.record import Health, Record
from spectredge.live.source import Reading, Source
from spectredge.live.systemd import Notifier
from spectredge.model import Model
from spectredge.outputs.base import Output

log = logging.getLogger(__name__)

TICK_S = 0.1
STOP_S = 1.4
# A driver that has not returned this long after a spectrum was due is left to the watchdog.
HUNG_S = 10.0


class Service:
    """`model` is a `Model`, a model file or a store folder."""

    def __init__(
        self, model: Model | str | Path, source: Source, outputs: Sequence[Output], provider: str = "cpu"
    ) -> None:
        self._model, self._provider = model, provider
        self._source, self._outputs = source, outputs
        self._deadline = math.inf
        self._reading_ended = threading.Event()
        self._error: BaseException | None = None
        self._lock = threading.Lock()
        self._is_closed = False
        self._failing: str | None = None
        self._reported: str | None = None
        self._notifier = Notifier()
        self._announcer = Announcer(self._notifier)

    def stop(self) -> None:
        """Make `run` flush and return within two seconds. Safe in a signal handler and from any thread."""
        self._deadline = min(self._deadline, time.monotonic() + STOP_S)

    @property
    def is_stopped(self) -> bool:
        return self._deadline < math.inf

    def run(self, count: int | None = None) -> dict[str, int]:
        """Serve until `count` spectra, the source's end or `stop`. Returns the results lost, by output."""
        model = self._model
        self._models = Follower(model) if isinstance(model, Model) else follow(model, self._provider)
        with closing(self._models):
            self._predictor = Predictor(self._models.current())
            self._predictor.adopt(self._source.axis, self._source.unit)
            self._open_outputs()
            self._link = Link(self._source)
            self._turned = time.monotonic()
            reader = threading.Thread(target=self._read, args=[count], name="source", daemon=True)
            self._notifier.send("READY=1")
            reader.start()
            try:
                self._supervise()
            finally:
                lost = self._shut_down(reader)
        if self._error:
            raise self._error
        return lost

    def _open_outputs(self) -> None:
        paths = [output.path.resolve() for output in self._outputs if output.path]
        for path in paths:
            if self._source.reads(path):
                raise InputError(f"cannot write {path}: the source reads it; choose another place")
            if paths.count(path) > 1:
                raise InputError(f"two outputs would write {path}; give each its own file")
        with ExitStack() as opened:
            for output in self._outputs:
                output.open(self._predictor.model)
                opened.callback(output.close)
            opened.pop_all()
        self._sequence = max((output.last_sequence for output in self._outputs), default=0)
        is_unpaced = self._source.simulated and self._source.period is None
        self._publisher = Publisher(self._outputs, can_wait=is_unpaced)

    def _supervise(self) -> None:
        link, publisher = self._link, self._publisher
        while not self.is_stopped and not publisher.is_unheard:
            due = link.time_left
            if self._reading_ended.wait(due if 0 < due < TICK_S else TICK_S):
                return
            self._report_failure()
            publisher.release()
            self._announce()
            patience = HUNG_S + (link.timeout if link.timeout < math.inf else 0)
            if time.monotonic() - self._turned < patience:
                self._notifier.feed_watchdog()

    def _shut_down(self, reader: threading.Thread) -> dict[str, int]:
        self._notifier.send("STOPPING=1")
        self._reading_ended.set()
        reader.join(3 * TICK_S)
        with self._lock:
            self._is_closed = True
        lost = self._publisher.close(lambda: self._deadline - time.monotonic())
        reader.join(min(max(self._deadline - time.monotonic(), 0), STOP_S))  # it may be closing the source
        self._announce(at_once=True)
        return {} if self._publisher.is_unheard else lost

    def _announce(self, at_once: bool = False) -> None:
        outputs = [] if self._publisher.is_unheard else self._publisher.troubles().values()
        self._announcer.troubles(filter(None, [self._failing, self._source.maintenance, *outputs]))
        self._announcer.faults(dict(self._source.faults), at_once)

    def _read(self, count: int | None) -> None:
        done = 0
        try:
            while done != count and not self._reading_ended.is_set():
                self._turned = time.monotonic()
                if self._publisher.is_crowded:
                    self._link.excuse_silence()
                    time.sleep(0.002)
                    continue
                reading = self._link.read(TICK_S)
                # An instrument's axis that never fitted is a mistake. A stray file's is only a fault.
                if not done and (reading is None or self._link.timeout < math.inf):
                    self._predictor.adopt(self._source.axis, self._source.unit)
                if reading is None:
                    self._report_failure()
                else:
                    self._serve(reading)
                    done += 1
        except EOFError:
            pass
        except BaseException as error:
            self._error = error
        finally:
            self._reading_ended.set()
            self._link.close()

    def _serve(self, reading: Reading) -> None:
        model = self._models.current()
        if model is not self._predictor.model:
            log.info("now serving model %s", model.id)
            self._predictor = Predictor(model)
        axis, unit = reading.axis, reading.unit
        if axis is None:
            axis, unit = self._source.axis, self._source.unit
        # The outputs keep the spectrum for a while, and a driver may fill the same buffer again.
        reading = replace(reading, values=np.array(reading.values), axis=axis, unit=unit)
        verdict = self._predictor.judge(reading)
        with self._lock:
            self._reported = None
            self._publish(verdict, reading)

    def _report_failure(self) -> None:
        with self._lock:
            failure = self._link.failure
            if failure and failure.status != self._reported:
                self._reported = failure.status
                self._predictor.restart_filter()  # the process has moved on unseen
                self._publish(self._predictor.withhold(failure.status, failure.reason), None)

    def _publish(self, verdict: Verdict, reading: Reading | None) -> None:
        if self._is_closed:  # a driver that returned too late
            return
        self._sequence += 1
        name = (reading.id or str(self._sequence)) if reading else None
        model, source = self._predictor.model.id, self._source
        record = Record(self._sequence, time.time(), model, name, *verdict, dict(source.faults), reading)
        self._failing = record.reason if record.health == Health.FAILURE else None
        for health, reason in (
            (Health.OFF_SPEC, reading and reading.caution),
            (Health.MAINTENANCE_REQUIRED, source.maintenance),
            (Health.MAINTENANCE_REQUIRED, self._models.problem),
            (Health.CHECK_FUNCTION, "the spectra are replayed" if source.simulated else None),
        ):
            if reason:
                record = record.noting(health, reason)
        self._publisher.publish(record)
