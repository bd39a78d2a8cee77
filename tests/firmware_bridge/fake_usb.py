"""A pyusb backend with made-up devices, so that the real pyusb and seabreeze run above it."""

import errno
import struct
import time
from collections import defaultdict, deque
from types import SimpleNamespace

import numpy as np
import usb.backend
import usb.core

from spectredge_bridge.wire.amptek import find_packet


class Descriptor(SimpleNamespace):
    def __getattr__(self, name):
        return 0


class Gadget:
    """`replies` holds what waits on each IN endpoint."""

    def __init__(self):
        self.replies = defaultdict(deque)
        self.written = []
        self.resets = 0
        self.is_busy = False


class Backend(usb.backend.IBackend):
    def __init__(self):
        self.plugged = []

    def enumerate_devices(self):
        return list(self.plugged)

    def get_device_descriptor(self, dev):
        return Descriptor(
            idVendor=dev.vendor, idProduct=dev.product, bNumConfigurations=1, bus=1, address=id(dev)
        )

    def get_configuration_descriptor(self, dev, config):
        return Descriptor(bNumInterfaces=1, bConfigurationValue=1)

    def get_interface_descriptor(self, dev, intf, alt, config):
        if intf or alt:
            raise IndexError
        return Descriptor(bNumEndpoints=len(dev.endpoints))

    def get_endpoint_descriptor(self, dev, ep, intf, alt, config):
        return Descriptor(bEndpointAddress=dev.endpoints[ep], bmAttributes=2, wMaxPacketSize=512)

    def open_device(self, dev):
        return self._present(dev)

    def reset_device(self, dev):
        dev.resets += 1
        dev.replies.clear()

    def set_configuration(self, dev, value):
        if dev.is_busy:
            raise usb.core.USBError("Resource busy", errno=errno.EBUSY)

    def get_configuration(self, dev):
        return 1

    def is_kernel_driver_active(self, dev, intf):
        return False

    def _nothing(self, *_):
        pass

    close_device = claim_interface = release_interface = _nothing

    def bulk_write(self, dev, ep, intf, data, timeout):
        assert ep == dev.endpoints[0]
        self._present(dev).written.append(bytes(data))
        dev.handle(bytes(data))
        return len(data)

    def bulk_read(self, dev, ep, intf, buff, timeout):
        if not self._present(dev).replies[ep]:
            time.sleep(min(timeout / 1000, 0.02))
            raise usb.core.USBTimeoutError("Operation timed out", errno=errno.ETIMEDOUT)
        reply = dev.replies[ep].popleft()
        memoryview(buff)[: len(reply)] = reply
        return len(reply)

    def _present(self, dev):
        if dev not in self.plugged:
            raise usb.core.USBError("No such device", errno=errno.ENODEV)
        return dev


class Dp5(Gadget):
    vendor, product, endpoints = 0x10C4, 0x842A, (0x02, 0x81)

    def __init__(self, device):
        super().__init__()
        self._device = device

    def handle(self, data):
        self.replies[0x81].append(self._device.answer(find_packet(data)).encode())


class Flame(Gadget):
    """Its first spectrum after a change still has the old exposure, and it clips at 65535."""

    vendor, product, endpoints = 0x2457, 0x101E, (0x01, 0x81, 0x82)
    WAVELENGTHS = (340.1, 0.38, -1.6e-5, -2e-9)

    def __init__(self, serial="FLMS01234"):
        super().__init__()
        self._slots = {0: serial, **dict(enumerate(self.WAVELENGTHS, 1)), 6: 0.9, 7: 3e-6, 14: 1}
        self.counts_per_ms = 1000 * np.exp(-0.5 * ((np.arange(2048) - 900) / 150) ** 2)
        self.exposed_us = self._exposure_us = 1000
        self.delay_s = 0.0
        self.size = 4097

    def counts(self, exposure_us):
        return np.minimum(1500 + self.counts_per_ms * exposure_us / 1000, 65535).astype("<u2")

    def handle(self, data):
        if data[0] == 0x6B:
            self.replies[0x81].append(b"\x04\x00\x30")
        elif data[0] == 0xFE:
            self.replies[0x81].append(bytes(14) + b"\x80\x00")
        elif data[0] == 0x05:
            self.replies[0x81].append(data + str(self._slots.get(data[1], "")).encode().ljust(15, b"\0"))
        elif data[0] == 0x02:
            (self._exposure_us,) = struct.unpack("<I", data[1:])
        elif data[0] == 0x09:
            time.sleep(self.delay_s)
            self.replies[0x82].append((self.counts(self.exposed_us).tobytes() + b"\x69")[: self.size])
            self.exposed_us = self._exposure_us
