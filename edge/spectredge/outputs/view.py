"""What the live page shows: the recent results and the last spectrum."""

import os
import time
from collections import deque
from typing import Any

import numpy as np

from spectredge.arrays import Array
from spectredge.live.predictor import Predictor
from spectredge.live.record import Record
from spectredge.live.source import Reading
from spectredge.model import Model

HISTORY = 600
# More than a screen can draw. Writing numbers as text holds up the loop, so no more are sent.
MOST_POINTS = 1200


class View:
    """One thread adds while others read."""

    def __init__(self, model: Model) -> None:
        self._manifest = model.manifest
        self._run = os.urandom(4).hex()
        self._history: deque[Record] = deque(maxlen=HISTORY)
        self._latest = Predictor(model).placeholder(), time.monotonic()
        self._reading: Reading | None = None

    def add(self, record: Record) -> None:
        self._reading = record.reading or self._reading
        self._history.append(record._replace(reading=None))
        self._latest = record, time.monotonic()

    def latest(self) -> dict[str, Any]:
        record, arrived = self._latest
        return {**record.fields(), "age_s": round(time.monotonic() - arrived, 3), "faults": record.faults}

    def state(self, after: str) -> dict[str, Any]:
        """`after` is the `cursor` of the page's last state. What it has already is not sent again."""
        latest, manifest = self.latest(), self._manifest
        run, _, number = after.partition("-")
        seen = int(number) if run == self._run and number.isdecimal() and len(number) < 20 else -1
        fresh = [record for record in self._history.copy() if seen < record.sequence <= latest["sequence"]]
        return {
            "cursor": f"{self._run}-{latest['sequence']}",
            "is_whole": seen < 0,
            "kept": HISTORY,
            "task": manifest.task,
            "targets": [
                {"name": target, "unit": manifest.units.get(target, "")} for target in manifest.targets
            ],
            "latest": latest,
            "history": [{**record.answers, "time": record.time, "status": record.status} for record in fresh],
            "spectrum": self._spectrum() if fresh else None,
        }

    def _spectrum(self) -> dict[str, Any] | None:
        reading = self._reading
        if reading is None or reading.values.ndim != 1:
            return None
        values = reading.values.astype(float)
        shown = _extremes(values)
        axis, unit = reading.axis, reading.unit
        if axis is None or len(axis) != len(values) or self._manifest.parts:
            axis, unit = np.arange(len(values)), "channel"
        return {"x": _plain(np.asarray(axis, float)[shown]), "y": _plain(values[shown]), "unit": unit}


def _extremes(values: Array) -> Array:
    """The channels to draw: the lowest and highest of each stretch, so that no narrow peak is lost."""
    if len(values) <= MOST_POINTS:
        return np.arange(len(values))
    width = -(-2 * len(values) // MOST_POINTS)
    stretches = np.pad(values, (0, -len(values) % width), "edge").reshape(-1, width)
    starts = np.arange(0, len(values), width)
    return np.union1d(starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1))


def _plain(numbers: Array) -> list[float | None]:
    plain: list[float | None] = np.where(
        np.isfinite(numbers), numbers.astype(object), np.array(None)
    ).tolist()
    return plain
