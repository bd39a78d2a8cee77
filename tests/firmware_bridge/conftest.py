from contextlib import closing

import pytest

from spectredge_bridge.emulators.terminal import Terminal


@pytest.fixture
def board():
    """The instrument's end of a pty."""
    with closing(Terminal()) as terminal:
        yield terminal


@pytest.fixture
def usb_bus(monkeypatch):
    """The list of what is plugged in. pyusb sees nothing else."""
    from tests.firmware_bridge.fake_usb import Backend

    backend = Backend()
    monkeypatch.setattr("usb.backend.libusb1.get_backend", lambda: backend)
    return backend.plugged
