"""The three links that carry the same packets."""

import select
import socket
from typing import Any, Protocol

from spectredge.errors import InputError

UDP_PORT = 10001
USB_VENDOR, USB_PRODUCT = 0x10C4, 0x842A
_USB_OUT, _USB_IN = 0x02, 0x81


class Transport(Protocol):
    def open(self) -> None: ...

    def send(self, data: bytes) -> None: ...

    def receive(self, wait: float) -> bytes:
        """Whatever has arrived, waiting up to `wait` seconds for it."""

    def drain(self) -> None:
        """Drop what has arrived."""

    def transfer_seconds(self, size: int) -> float: ...

    def close(self) -> None: ...


class Udp:
    def __init__(self, host: str, port: int = UDP_PORT) -> None:
        self._address = host, port
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)

    def __del__(self) -> None:
        self._socket.close()

    def open(self) -> None:
        # Connected, the socket hears nobody else, and cannot be given a broadcast address.
        try:
            self._socket.connect(self._address)
        except OSError as error:
            raise OSError(f"cannot reach {self._address[0]}: {error.strerror}") from None

    def send(self, data: bytes) -> None:
        self._socket.send(data)

    def receive(self, wait: float) -> bytes:
        return self._socket.recv(1 << 16) if select.select([self._socket], [], [], wait)[0] else b""

    def drain(self) -> None:
        while self.receive(0):
            pass

    def transfer_seconds(self, size: int) -> float:
        return size * 11e-6  # guide 3: 263 ms for 8192 channels

    def close(self) -> None:
        """The socket stays: for 15 s the device answers only the source port that it heard first."""


class Usb:
    def __init__(self) -> None:
        import usb.core
        import usb.util

        self._usb = usb
        self._device: Any = None

    def open(self) -> None:
        try:
            devices = list(self._usb.core.find(find_all=True, idVendor=USB_VENDOR, idProduct=USB_PRODUCT))
        except self._usb.core.NoBackendError:
            raise InputError("amptek:usb needs the system's libusb: apt install libusb-1.0-0") from None
        if not devices:
            raise OSError("no Amptek device is plugged into USB")
        if len(devices) > 1:
            raise InputError(f"{len(devices)} Amptek devices are on USB; leave one, or use their other links")
        self._device = devices[0]
        try:
            self._device.set_configuration()
        except OSError as error:
            raise OSError(
                f"the Amptek device does not open: {error.strerror}; is its udev rule there?"
            ) from None

    def send(self, data: bytes) -> None:
        self._device.write(_USB_OUT, data, timeout=1000)

    def receive(self, wait: float) -> bytes:
        """Whatever `wait` is, a transfer gets time to finish: one that is cut off may lose its bytes."""
        return self._read(500)

    def drain(self) -> None:
        while self._read(1):
            pass

    def transfer_seconds(self, size: int) -> float:
        return size * 1e-6

    def close(self) -> None:
        device, self._device = self._device, None
        if device is not None:
            self._usb.util.dispose_resources(device)

    def _read(self, timeout_ms: int) -> bytes:
        try:
            return bytes(self._device.read(_USB_IN, 1 << 15, timeout=timeout_ms))
        except self._usb.core.USBTimeoutError:
            return b""
