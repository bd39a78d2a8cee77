"""A serial port."""

import errno
import os
import select
from pathlib import Path

import serial
from serial.tools.list_ports import comports

from spectredge.errors import InputError
from spectredge.live.options import Options

_ADVICE = {
    errno.EACCES: "may not be opened by this user; on Linux, join the group dialout and log in again",
    errno.EAGAIN: "is in use by another program",
    errno.EBUSY: "is in use by another program",
}


class SerialPort:
    """8 data bits, no parity, 1 stop bit, no flow control. Any method raises OSError once it is unplugged."""

    def __init__(self, name: str, baud: int = 115200) -> None:
        self.name, self.baud = name, baud
        self._serial = serial.Serial(baudrate=baud, exclusive=True, write_timeout=1)

    @classmethod
    def from_url(cls, target: str, options: Options) -> "SerialPort":
        name = os.path.expanduser(target.removeprefix("//"))  # noqa: PTH111 (Path would spoil \\.\COM10)
        return cls(name, options.integer("baud", least=50) or 115200)

    def open(self) -> None:
        if os.name == "posix" and Path(self.name).exists() and not Path(self.name).is_char_device():
            raise InputError(f"{self.name} is no serial port; to play a file of spectra, use replay:FILE")
        self._serial.port = self.name
        try:
            self._serial.open()
        except ValueError as error:
            raise InputError(f"{self.name} cannot run at {self.baud} baud: {error}") from None
        except serial.SerialException as error:
            if error.errno == errno.ENOENT:
                ports = ", ".join(sorted(port.device for port in comports())) or "none"
                raise OSError(f"there is no port {self.name}; the serial ports here are: {ports}") from None
            raise OSError(f"{self.name} {_ADVICE.get(error.errno or 0, f'does not open: {error}')}") from None

    def receive(self, wait: float) -> bytes:
        """Whatever has arrived, waiting up to `wait` seconds for the first byte."""
        if os.name != "posix":
            self._serial.timeout = wait
            return self._serial.read(self._serial.in_waiting or 1)
        # pyserial takes five system calls for these two, and each may hand the interpreter to another thread.
        port = self._serial.fileno()
        if not select.select([port], [], [], wait)[0]:
            return b""
        if chunk := os.read(port, 1 << 16):
            return chunk
        raise OSError(f"{self.name} has been unplugged")

    def send(self, data: bytes) -> None:
        self._serial.write(data)

    def drain(self) -> None:
        """Drop what has arrived."""
        while self.receive(0):
            pass

    def transfer_seconds(self, size: int) -> float:
        return 10 * size / self.baud

    def close(self) -> None:
        self._serial.close()
