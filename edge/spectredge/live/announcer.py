"""Tells the log and systemd when something goes wrong or comes right, once each time."""

import logging
import math
import time
from collections.abc import Iterable, Mapping

from spectredge.live.systemd import Notifier

log = logging.getLogger(__name__)

# A trouble that flickers, or a noisy cable, is mentioned no more often than this.
QUIET_S = 60.0


class Announcer:
    def __init__(self, notifier: Notifier) -> None:
        self._notifier = notifier
        self._told: set[str] = set()
        self._last_told: dict[str, float] = {}
        self._status: str | None = None
        self._faults: dict[str, int] = {}
        self._faults_told = -math.inf

    def troubles(self, current: Iterable[str]) -> None:
        current, now = list(current), time.monotonic()
        self._last_told = {text: told for text, told in self._last_told.items() if now - told < QUIET_S}
        for text in self._told.difference(current):
            log.info("over: %s", text)
        self._told.intersection_update(current)
        for text in current:
            if text not in self._told and text not in self._last_told:
                log.warning("%s", text)
                self._told.add(text)
                self._last_told[text] = now
        status = " ".join("; ".join(current).split()) or "running"
        if status != self._status:
            self._status = status
            self._notifier.send(f"STATUS={status}")

    def faults(self, counts: Mapping[str, int], at_once: bool = False) -> None:
        if counts != self._faults and (at_once or time.monotonic() - self._faults_told > QUIET_S):
            self._faults, self._faults_told = dict(counts), time.monotonic()
            log.warning("dropped so far: %s", ", ".join(f"{count} {kind}" for kind, count in counts.items()))
