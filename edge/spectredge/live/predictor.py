"""From a reading to a verdict: the axis, the model, the tracking state and the health code."""

import logging
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from spectredge.arrays import Array
from spectredge.conditions import departure
from spectredge.errors import InputError
from spectredge.live.record import Health, Record
from spectredge.live.source import Reading
from spectredge.model import Model

log = logging.getLogger(__name__)

# A status's place here is its number on Modbus, so new ones go at the end.
STATUSES: dict[str, tuple[Health, str | None]] = {
    "ok": (Health.NORMAL, None),
    "non_finite": (Health.FAILURE, "the spectrum holds missing or infinite values"),
    "flat": (Health.FAILURE, "the spectrum is flat"),
    "saturated": (Health.OFF_SPEC, "the detector is saturated"),
    "outlier": (Health.OFF_SPEC, "the spectrum is unlike the calibration set"),
    "out_of_range": (Health.OFF_SPEC, "the value is outside the calibrated range"),
    "wrong_length": (Health.FAILURE, None),
    "wrong_axis": (Health.FAILURE, None),
    "link_lost": (Health.FAILURE, None),
    "silent": (Health.FAILURE, None),
    "starting": (Health.FAILURE, "no spectrum has arrived yet"),
    "model_failed": (Health.FAILURE, None),
    "unreadable": (Health.FAILURE, None),
}


class Verdict(NamedTuple):
    answers: dict[str, Any]
    status: str
    health: Health
    reason: str | None


class Predictor:
    """Serves one model. A new model gets a new predictor, and with it a fresh filter."""

    def __init__(self, model: Model) -> None:
        self.model = model
        columns = model.predict(np.full(model.manifest.channels, np.nan)).columns()
        self._keys = [column for column in columns if column != "status"]
        if taken := {"reason", "dropped", "key"}.intersection(self._keys):
            raise InputError(
                f"results have a key {min(taken)!r} of their own; rename that target and train again"
            )
        self._state: Array | None = None
        self._axis: Array | None = None
        self._unit: str | None = None
        self._note: str | None = None
        self._align: Callable[[Array], Array] = lambda values: values

    def adopt(self, axis: Array | None, unit: str | None) -> None:
        """Expect spectra on `axis` from now on. Raises InputError where the model cannot take them."""
        if axis is self._axis and unit == self._unit:
            return
        channels = self.model.manifest.channels
        if axis is not None and self.model.axis is None and len(axis) != channels:
            raise InputError(f"the spectra have {len(axis)} channels but the model needs {channels}")
        alignment = self.model.alignment(axis, unit)
        if alignment.note and alignment.note != self._note:
            log.warning(alignment.note)
        self._axis, self._unit, self._align, self._note = axis, unit, alignment.apply, alignment.note

    def judge(self, reading: Reading) -> Verdict:
        try:
            self.adopt(reading.axis, reading.unit)
        except InputError as error:
            return self.withhold("wrong_axis", str(error))
        length = self.model.manifest.channels if reading.axis is None else len(reading.axis)
        if reading.values.shape != (length,):
            lengths = f"the spectrum has {reading.values.size} channels where {length} are needed"
            return self.withhold("wrong_length", lengths)
        if reading.saturated:
            return self.withhold("saturated")

        try:
            result = self.model.predict(self._align(reading.values), self._state)
        except Exception as error:  # some operators of a foreign estimator raise on a spectrum they dislike
            return self.withhold("model_failed", f"the model failed: {error}")
        answers = result.rows()[0]
        status = answers.pop("status")
        reason = departure(self.model.manifest.conditions, reading.details)
        if reason and status in ("ok", "outlier", "out_of_range"):
            untracked = {key: None for key in answers if key.endswith("_tracked")}
            return Verdict(answers | untracked, "outlier", Health.OFF_SPEC, reason)
        if self.model.manifest.tracking:
            self._state = result.next_state
        return Verdict(answers, status, *STATUSES[status])

    def withhold(self, status: str, reason: str | None = None) -> Verdict:
        health, usual_reason = STATUSES[status]
        return Verdict(dict.fromkeys(self._keys), status, health, reason or usual_reason)

    def placeholder(self) -> Record:
        """What a server shows until the first result."""
        return Record(0, time.time(), self.model.id, None, *self.withhold("starting"), {}, None)

    def restart_filter(self) -> None:
        self._state = None
