"""Timed runs: clear, count until the device's own preset, read.

Reading and clearing in one request would be quicker, but an answer lost on the way would take its counts
with it, and the host's clock would set the exposure.
"""

import math
import time
from collections.abc import Generator

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge.live.source import Reading, Source
from spectredge_bridge.conditioning.saturation import Counts
from spectredge_bridge.drivers.amptek.dialogue import TICK_S, Dialogue, Waiting
from spectredge_bridge.drivers.amptek.transports import Transport
from spectredge_bridge.wire import amptek as wire
from spectredge_bridge.wire.amptek import Request, Status

_OLDEST_FIRMWARE = (6, 8)
# Often enough to see an unplugged device early in a long run, and to keep the hold on a network one.
_POLL_S = 1.0
_COPIES = 5


class Amptek(Source):
    """With `confirm`, each spectrum is read until two copies agree.

    The protocol's checksum is a plain sum, blind to swapped datagrams and to errors that cancel.
    """

    def __init__(
        self,
        transport: Transport,
        exposure_s: float = 1.0,
        channels: int | None = None,
        confirm: bool = True,
        most_dead_time: float = 0.5,
    ) -> None:
        super().__init__()
        self._transport, self._dialogue = transport, Dialogue(transport, self.faults)
        self._exposure_s, self._channels = round(exposure_s, 1), channels
        self._confirm, self._most_dead_time = confirm, most_dead_time
        self._serial: int | None = None
        self._expect(channels or max(wire.CHANNELS), self._exposure_s)

    def open(self) -> None:
        self._transport.open()
        self.discard()

    def read(self, wait: float) -> Reading | None:
        deadline = time.monotonic() + wait
        reading = next(self._steps)
        while reading is None and time.monotonic() < deadline:
            reading = next(self._steps)
        return reading

    def discard(self) -> None:
        self._steps = self._acquire()

    def close(self) -> None:
        self._transport.close()

    def _acquire(self) -> Generator[Reading | None, None, None]:
        while True:
            yield from self._configure()
            while (run := (yield from self._run())) is not None:
                yield self._reading(*run)
            self.faults["interrupted"] += 1
            yield None

    def _configure(self) -> Waiting[None]:
        status = yield from self._status()
        if status.firmware < _OLDEST_FIRMWARE:
            raise InputError(
                "this Amptek device has firmware {}.{:02}, which writes every setting to its flash; "
                "update it to 6.08 or later with Amptek's software".format(*status.firmware)
            )
        if self._serial not in (None, status.serial):
            raise InputError(
                f"Amptek device {status.serial} has taken the place of {self._serial}; start again"
            )
        self._serial = status.serial
        preset = "PREL" if status.device == wire.MCA8000D else "PRET"
        channels = f"MCAC={self._channels};" if self._channels else ""
        yield from self._dialogue.ask(Request.DISABLE)
        settings = f"{channels}{preset}={self._exposure_s:.1f};PRER=OFF;PREC=OFF;"
        yield from self._dialogue.ask(Request.CONFIGURE_UNSAVED, settings)

    def _run(self) -> Waiting[tuple[Array, Status] | None]:
        """None where a reboot or another host has spoilt the run, and the unsaved settings may be gone."""
        slack = max(0.01 * self._exposure_s, 0.01)
        yield from self._dialogue.ask(Request.CLEAR)
        yield from self._dialogue.ask(Request.ENABLE)
        status = Status(counting=True)
        while status.counting:
            due = time.monotonic() + min(max(self._exposure_s - status.exposure_s, 0.005), _POLL_S)
            while (left := due - time.monotonic()) > 0:
                time.sleep(min(left, TICK_S))
                yield
            status = yield from self._status()
            if status.rebooted or status.exposure_s > self._exposure_s + slack:
                return None
        counts, status = yield from self._spectrum()
        if status.rebooted or not math.isclose(status.exposure_s, self._exposure_s, abs_tol=slack):
            return None
        return counts, status

    def _status(self) -> Waiting[Status]:
        return Status.decode((yield from self._dialogue.ask(Request.STATUS)))

    def _spectrum(self) -> Waiting[tuple[Array, Status]]:
        copies: set[bytes] = set()
        for _ in range(_COPIES):
            payload = yield from self._dialogue.ask(Request.SPECTRUM_AND_STATUS)
            counts = payload[: -wire.STATUS_SIZE]
            if counts in copies or not self._confirm:
                if len(copies) > 1:
                    self.faults["damaged"] += len(copies) - 1
                return wire.decode_spectrum(payload)
            copies.add(counts)
        self.faults["damaged"] += _COPIES
        raise OSError(
            f"no two of {_COPIES} copies of a spectrum from the Amptek device agree; check the link"
        )

    def _expect(self, channels: int, counting_s: float) -> None:
        transfer_s = self._transport.transfer_seconds(wire.spectrum_size(channels))
        self.period = max(counting_s, self._exposure_s) + (1 + self._confirm) * transfer_s + 0.1

    def _reading(self, counts: Array, status: Status) -> Counts:
        self._expect(len(counts), status.real_s)
        details: dict[str, float | int | str] = {
            "exposure_s": self._exposure_s,
            "live_time_s" if status.device == wire.MCA8000D else "accumulation_time_s": status.exposure_s,
            "real_time_s": status.real_s,
            "fast_counts": status.fast_counts,
            "slow_counts": status.slow_counts,
            "dead_time_percent": round(100 * status.dead_time, 2),
            "high_voltage_v": status.high_voltage_v,
            "detector_k": status.detector_k,
            "serial": status.serial,
        }
        too_dead = status.dead_time > self._most_dead_time
        caution = f"the dead time is above {self._most_dead_time:.0%}" if too_dead else None
        return Counts(counts, details=details, caution=caution, level=wire.FULL_CHANNEL)
