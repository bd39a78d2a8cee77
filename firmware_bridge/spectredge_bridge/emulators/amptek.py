"""An Amptek DP5, as far as timed runs go."""

import random
import re
import socket
import time
from contextlib import suppress

import numpy as np

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge_bridge.emulators.terminal import Terminal
from spectredge_bridge.wire import amptek as wire
from spectredge_bridge.wire.amptek import Ack, Packet, Request, Status


class Device:
    """Each finished run gives the next of `spectra`, padded with empty channels to a DP5's size."""

    def __init__(self, spectra: Array, serial: int = 1, kind: int = 0) -> None:
        if spectra.shape[1] > max(wire.CHANNELS):
            raise InputError(
                f"an Amptek device has at most {max(wire.CHANNELS)} channels, not {spectra.shape[1]}"
            )
        if not np.all((spectra >= 0) & (spectra <= wire.FULL_CHANNEL) & (spectra == np.round(spectra))):
            raise InputError(
                f"an Amptek device sends whole counts from 0 to {wire.FULL_CHANNEL}, and these spectra hold "
                "other values; emulate frames or lines instead"
            )
        self.channels = next(size for size in wire.CHANNELS if size >= spectra.shape[1])
        self._spectra = np.pad(spectra, ((0, 0), (0, self.channels - spectra.shape[1]))).astype(np.uint32)
        self._serial, self._kind = serial, kind
        self._row = 0
        self.reboot()

    def reboot(self) -> None:
        self._preset_s, self._counted_s = np.inf, 0.0
        self._since: float | None = None
        self._rebooted = True

    def answer(self, request: Packet) -> Packet:
        self._count()
        if request.kind == Request.STATUS:
            return Packet(wire.STATUS_ANSWER, self._status().encode())
        if request.kind == Request.SPECTRUM_AND_STATUS:
            return wire.encode_spectrum(self._counts(), self._status())
        if request.kind == Request.CONFIGURE_UNSAVED:
            return self._configure(request.payload.decode("ascii", "replace"))
        if request.kind == Request.CLEAR:
            self._row += self._counted_s >= self._preset_s
            self._counted_s = 0.0
        elif request.kind in (Request.ENABLE, Request.DISABLE):
            self._since = time.monotonic() if request.kind == Request.ENABLE else None
        else:
            return _ack(Ack.UNKNOWN_REQUEST)
        return _ack(Ack.OK)

    def _count(self) -> None:
        if self._since is not None:
            now = time.monotonic()
            self._counted_s = min(self._counted_s + now - self._since, self._preset_s)
            self._since = now if self._counted_s < self._preset_s else None

    def _counts(self) -> Array:
        spectrum: Array = self._spectra[self._row % len(self._spectra)]
        return (spectrum * min(self._counted_s / self._preset_s, 1)).astype(int)

    def _status(self) -> Status:
        events = int(self._counts().sum()) % (1 << 32)
        rebooted, self._rebooted = self._rebooted, False
        return Status(
            fast_counts=events,
            slow_counts=events,
            accumulation_s=self._counted_s,
            live_s=self._counted_s * (self._kind == wire.MCA8000D),
            real_s=self._counted_s,
            serial=self._serial,
            counting=self._since is not None,
            rebooted=rebooted,
            device=self._kind,
        )

    def _configure(self, text: str) -> Packet:
        preset = "PREL" if self._kind == wire.MCA8000D else "PRET"
        for command in filter(None, text.split(";")):
            name, _, value = command.partition("=")
            if name not in ("MCAC", "PRER", "PREC", preset):
                return _ack(Ack.UNKNOWN_COMMAND, f"{command};")
            if not re.fullmatch(str(self.channels) if name == "MCAC" else r"OFF|\d+(\.\d+)?", value):
                return _ack(Ack.BAD_PARAMETER, f"{command};")
            if name == preset:
                self._preset_s = float(value.replace("OFF", "0")) or np.inf
        return _ack(Ack.OK)


def _ack(code: Ack, echo: str = "") -> Packet:
    return Packet(wire.ACKNOWLEDGEMENT + code, echo.encode("ascii", "replace"))


def serve_terminal(device: Device, terminal: Terminal) -> None:
    while True:
        terminal.wait_for_host()
        with suppress(OSError):
            received = b""
            while True:
                chunk = terminal.receive(0.1)
                received = (
                    received + chunk if chunk else b""
                )  # a pause drops half a request, as on the device
                if request := wire.find_packet(received):
                    received = b""
                    terminal.send(device.answer(request).encode())


def serve_udp(device: Device, server: socket.socket) -> None:
    while True:
        received, host = server.recvfrom(1 << 10)
        request = wire.find_packet(received)
        answer = (device.answer(request) if request else _ack(Ack.WRONG_CHECKSUM)).encode()
        size = random.randrange(400, 1025)  # the guide promises no size
        for start in range(0, len(answer), size):
            server.sendto(answer[start : start + size], host)
