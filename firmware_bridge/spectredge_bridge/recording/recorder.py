"""Samples into a table, and dark and reference spectra into their files."""

import logging
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from spectredge.errors import InputError
from spectredge.live.link import Link
from spectredge.live.options import same_file
from spectredge.live.source import Reading
from spectredge.saving import check_output
from spectredge_bridge.conditioning.source import Conditioned
from spectredge_bridge.conditioning.standards import Standard, check_replaceable, save_standard, utc_now
from spectredge_bridge.recording.table import GrowingTable
from spectredge_bridge.url import parse, source_from_url

log = logging.getLogger(__name__)

# Somebody is waiting at the terminal, so an instrument that has never answered is not tried for ever.
_FIRST_CONTACT_S = 2.0


class Recorder:
    """Adds to the table at `path`, with `labels` as columns. `saved` and `left_out` count spectra."""

    def __init__(self, url: str, path: Path, labels: Mapping[str, str] | None = None) -> None:
        self.source = source_from_url(url)
        check_output(path)
        if self.source.reads(path):
            raise InputError(f"{path} is read by the source itself; record into another file or folder")
        self._table, self._labels = GrowingTable(path), dict(labels or {})
        self._table.require(list(self._labels))
        self._link = Link(self.source)
        self._readings = readings(self._link)
        self.saved = self.left_out = 0
        self.has_ended = False

    def __enter__(self) -> "Recorder":
        return self

    def __exit__(self, *_: object) -> None:
        self._link.close()
        self._table.sync()

    def record(self, count: int | None = None, sample: str | None = None) -> Iterator[None]:
        """Take `count` spectra from now on, yielding after each. `sample` is the id of them all."""
        self._link.discard()
        for taken, reading in enumerate(self._readings, 1):
            self._keep(reading, sample or reading.id or str(self._table.last_number + 1))
            yield
            if taken == count:
                self._table.sync()
                return
        self.has_ended = True

    def _keep(self, reading: Reading, name: str) -> None:
        details = {key: str(value) for key, value in reading.details.items() if key != "frame"}
        if reading.saturated:
            self._leave_out(name, "it is saturated; shorten the exposure or dim the light")
            return
        try:
            self._table.append(name, {**self._labels, "time": utc_now(), **details, **self._labels}, reading)
        except InputError as error:
            if not self.saved:
                raise
            self._leave_out(name, str(error))
            return
        self.saved += 1
        if reading.caution:
            log.warning("%s: %s", name, reading.caution)

    def _leave_out(self, name: str, reason: str) -> None:
        self.left_out += 1
        log.warning("left out a spectrum of %s: %s", name, reason)


def take_standard(url: str, kind: str, path: Path | None = None, count: int | None = None) -> Path:
    """Store the mean of `count` raw spectra as the "dark" or "reference", by default where the URL says."""
    instrument, settings = parse(url)
    own, other = (settings.dark, settings.reference)[:: 1 if kind == "dark" else -1]
    path = path or own
    if path is None:
        raise InputError(f"say where the {kind} spectrum goes: -o FILE, or {kind}=FILE in the source's URL")
    raw = replace(settings, dark=None, reference=None, average=count or max(settings.average, 10))
    source = Conditioned(instrument, raw)
    source.guess_clipping = True
    check_output(path)
    if source.reads(path) or (other is not None and same_file(path, other)):
        raise InputError(
            f"{path} is also an input of the source and would be overwritten; choose another name"
        )
    check_replaceable(path)
    with Link(source) as link:
        reading = next(readings(link), None)
    if reading is None:
        raise InputError(f"the source ended before {raw.average} spectra had come; lower --count")
    if reading.saturated:
        raise InputError(f"the {kind} spectrum is saturated and was not stored; shorten the exposure")
    if kind == "reference" and other is not None and other.exists():
        _check_lit(reading, Standard.load("dark", other))
    save_standard(kind, path, reading)
    return path


def _check_lit(reference: Reading, dark: Standard) -> None:
    """A reference with the lamp off must not replace a good one."""
    if len(dark.values) == len(reference.values):
        light = reference.values - dark.values
        noise = 1.4826 * np.median(np.abs(np.diff(light))) / np.sqrt(2)
        if light.mean() <= noise:
            raise InputError(
                f"the reference is no brighter than {dark.path}, and was not stored; is the lamp on?"
            )


def readings(link: Link) -> Iterator[Reading]:
    """Until the source ends. Once it has worked, a lost instrument is reported and waited for."""
    started, has_worked, reported = time.monotonic(), False, None
    while True:
        try:
            reading = link.read()
        except EOFError:
            return
        if reading is not None:
            has_worked, reported = True, None
            yield reading
        elif (failure := link.failure) is None:
            continue
        elif failure.status == "unreadable":
            if failure.reason != reported:
                log.warning("%s", reported := failure.reason)
        elif has_worked and failure.status != reported:
            reported = failure.status
            log.warning("%s; waiting for it", failure.reason)
        elif not has_worked and time.monotonic() - started > _FIRST_CONTACT_S:
            damaged = link.source.faults["damaged"]
            advice = (
                "check the kind of source and its baud rate"
                if damaged
                else "if it is just slow, add timeout=TIME"
            )
            raise InputError(f"{failure.reason}; {advice}" if failure.status == "silent" else failure.reason)
