"""The instrument's end of a pseudo-terminal."""

import os
import select
import time
from contextlib import suppress
from pathlib import Path

from spectredge.errors import InputError


class Terminal:
    """`name` is the port to open. With `link`, it is that symbolic link, which a restart leaves the same."""

    def __init__(self, link: Path | None = None) -> None:
        if os.name != "posix":
            raise InputError("emulating a serial port needs Linux or macOS; use replay:FILE as the source")
        import tty

        if link is not None and os.path.lexists(link) and not _is_spare(link):
            raise InputError(f"{link} exists and would be overwritten; choose another name for the link")
        self._end, port = os.openpty()
        tty.setraw(port)
        self._device = os.ttyname(port)
        os.close(port)
        os.set_blocking(self._end, False)
        self._link = link
        self.name = self._device if link is None else str(link.absolute())
        if link is not None:
            link.unlink(missing_ok=True)
            link.symlink_to(self._device)

    def wait_for_host(self) -> None:
        while self._events(0, 0) & select.POLLHUP:
            time.sleep(0.02)

    def receive(self, wait: float) -> bytes:
        """Like `send`, raises OSError once the host has closed the port."""
        return os.read(self._end, 1 << 16) if self._events(select.POLLIN, wait) else b""

    def send(self, data: bytes) -> None:
        unsent = memoryview(data)
        while unsent:
            if self._events(select.POLLOUT, 1.0) & select.POLLHUP:
                raise BrokenPipeError
            with suppress(BlockingIOError):
                unsent = unsent[os.write(self._end, unsent) :]

    def close(self) -> None:
        if self._link is not None and self._link.is_symlink() and str(self._link.readlink()) == self._device:
            self._link.unlink()
        os.close(self._end)

    def _events(self, wanted: int, wait: float) -> int:
        poll = select.poll()
        poll.register(self._end, wanted)
        return next((events for _, events in poll.poll(1000 * wait)), 0)


def _is_spare(link: Path) -> bool:
    """Whether `link` is what a killed emulator left behind."""
    return link.is_symlink() and str(link.readlink()).startswith(("/dev/pts/", "/dev/ttys"))
