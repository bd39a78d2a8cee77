"""Any instrument, with its spectra judged, averaged and corrected."""

import logging
import time
from pathlib import Path

import numpy as np

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge.formats.names import has_scan_number, without_scan_number
from spectredge.live.options import same_file
from spectredge.live.source import Reading, Source
from spectredge_bridge.conditioning.optics import Optics
from spectredge_bridge.conditioning.saturation import Counts, looks_clipped
from spectredge_bridge.conditioning.settings import Conditioning

log = logging.getLogger(__name__)


class Conditioned(Source):
    def __init__(self, instrument: Source, settings: Conditioning) -> None:
        super().__init__()
        self.instrument, self._settings = instrument, settings
        self._optics = Optics(settings)
        self.faults, self.simulated = instrument.faults, instrument.simulated
        # The model finds a flat top by itself, as long as nothing has been done to it.
        self.guess_clipping = settings.average > 1 or bool(self._optics.standards)
        self._block = _Block()
        self._last_block_s = 0.0
        self._misfit: str | None = None
        self._describe()

    def open(self) -> None:
        self._block = _Block()
        self.instrument.open()
        self._describe()

    def read(self, wait: float) -> Reading | None:
        deadline = time.monotonic() + wait
        whole = None
        while (reading := self.instrument.read(wait)) is not None:
            whole = self._condition_or_skip(reading)
            wait = deadline - time.monotonic()
            if whole is not None or wait < 0:
                break
        self.unreadable = self.instrument.unreadable or self._misfit
        if self.instrument.period:  # some learn it only once they have been asked
            self.period = self.instrument.period * self._settings.average
        return whole

    def discard(self) -> None:
        self._block = _Block()
        self.instrument.discard()

    def reads(self, path: Path) -> bool:
        return self.instrument.reads(path) or any(same_file(path, file) for file in self._settings.files)

    def close(self) -> None:
        self.instrument.close()

    def _describe(self) -> None:
        instrument, settings = self.instrument, self._settings
        if instrument.axis is not None:
            self._optics.fit(len(instrument.axis), instrument.axis, instrument.unit)
        self.axis, self.unit = self._optics.axis, self._optics.unit
        self.period = instrument.period and instrument.period * settings.average
        self.timeout = settings.timeout or (instrument.timeout and instrument.timeout * settings.average)

    def _condition_or_skip(self, reading: Reading) -> Reading | None:
        """One file that does not suit the options is a fault of that file, and not of the source."""
        self._misfit = None
        try:
            return self._condition(reading)
        except InputError as error:
            if "file" not in reading.details:
                raise
            self._misfit = f"{reading.details['file']} does not suit the source's options: {error}"
            self.faults["unreadable"] += 1
            return None

    def _condition(self, reading: Reading) -> Reading | None:
        optics, instrument = self._optics, self.instrument
        values = np.asarray(reading.values)
        native = instrument if reading.axis is None else reading
        optics.fit(len(values), native.axis, native.unit)
        exposure_s = reading.details.get("exposure_s")
        if exposure_s:
            for standard in optics.standards.values():
                standard.check_exposure(float(exposure_s))
        values = values[optics.kept]
        saturated, details, caution = self._is_saturated(reading, values), reading.details, reading.caution
        if self._settings.average > 1:
            block = self._add_to_block(values, exposure_s, _sample(reading), saturated, caution)
            if block.count < self._settings.average:
                return None
            values, saturated, caution = block.total / block.count, block.saturated, block.caution
            details = {**details, "averaged": block.count}
        if optics.quantity:
            details = {**details, "quantity": optics.quantity}
        self.axis, self.unit = optics.axis, optics.unit
        self.maintenance = instrument.maintenance or self._overdue()
        return Reading(
            optics.apply(values), reading.id, saturated, optics.axis, optics.unit, details, caution
        )

    def _is_saturated(self, reading: Reading, raw: Array) -> bool:
        level = self._settings.saturation
        if isinstance(reading, Counts):
            level = level or reading.level
            raw = raw if reading.raw is None else reading.raw[self._optics.kept]
        if level is not None:
            return reading.saturated or bool(raw.max() >= level)
        return reading.saturated or (self.guess_clipping and looks_clipped(raw))

    def _add_to_block(
        self, values: Array, exposure_s: object, sample: str | None, saturated: bool, caution: str | None
    ) -> "_Block":
        block, average = self._block, self._settings.average
        alike = (exposure_s, sample, len(values), id(self._optics.axis))
        if block.count in (0, average) or block.alike != alike:
            if sample and 0 < block.count < average:
                log.warning("left out %d scans before %s: too few for an average", block.count, sample)
            block = self._block = _Block(alike)
        block.total = block.total + values.astype(float)
        block.count += 1
        block.saturated |= saturated
        block.caution = block.caution or caution
        if block.count > 1 and not self.instrument.period:
            # The loop cannot time spectra that it is not shown, and would take a long average for silence.
            projected = (time.monotonic() - block.started) * average / (block.count - 1)
            self.period = max(projected, self._last_block_s)
            if block.count == average:
                self._last_block_s = projected
        return block

    def _overdue(self) -> str | None:
        if (limit := self._settings.max_age) is not None:
            for kind, standard in self._optics.standards.items():
                if time.time() - standard.taken > limit:
                    return f"the {kind} spectrum {standard.path} is older than max_age; take it again"
        return None


def _sample(reading: Reading) -> str | None:
    """The sample of a file that is named like S1_2."""
    name = reading.id if "file" in reading.details else None
    return without_scan_number(name) if name and has_scan_number(name) else None


class _Block:
    """The spectra of one average so far, all `alike` in exposure, sample and axis."""

    def __init__(self, alike: object = None) -> None:
        self.alike, self.started = alike, time.monotonic()
        self.total: Array = np.zeros(1)
        self.count = 0
        self.saturated = False
        self.caution: str | None = None
