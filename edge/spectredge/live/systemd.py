"""The sd_notify protocol: readiness, a status line and the watchdog. Does nothing outside systemd."""

import os
import socket
import time
from contextlib import suppress


class Notifier:
    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = f"\0{address[1:]}" if address.startswith("@") else address
        is_watched = os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        self._interval = is_watched * int(os.environ.get("WATCHDOG_USEC") or 0) / 1e6 / 3
        self._due = 0.0

    def send(self, message: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
                link.setblocking(False)
                link.sendto(message.encode(errors="replace"), self._address)

    def feed_watchdog(self) -> None:
        if self._interval and time.monotonic() >= self._due:
            self._due = time.monotonic() + self._interval
            self.send("WATCHDOG=1")
